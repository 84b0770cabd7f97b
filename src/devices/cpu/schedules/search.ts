/** The search primitive. */
import { type DType, widthOf } from "../../../core/dtype.ts";
import { planLoops } from "../../../core/loops.ts";
import { range } from "../../../core/shape.ts";
import { pack, type Value } from "../../../kernel/ir.ts";
import { search } from "../../../kernel/ordering.ts";
import type { Launch, SearchTask } from "../../device.ts";
import { streamOf, stridesOf } from "../../streams.ts";
import { tuning } from "../../tuning.ts";
import { Job } from "../job.ts";
import type { Schedule } from "../kernels.ts";
import type { Runtime } from "../runtime.ts";
import { chooseBlocks, requireCountable } from "../tiling.ts";
import { placeAt, placesAlong, readElement, writeElement } from "./lanes.ts";
import { cover, enterNest, type LoopForm, nestForm, walk } from "./nest.ts";

/** Enough searches at once to hide the time that each waits for a load. */
const SIDE_BY_SIDE = [16, 4, 1];

const schedule: Schedule<{ readonly dtype: DType; readonly isRight: boolean; readonly nest: readonly LoopForm[] }> = {
  name: "search",
  write(k, { dtype, isRight, nest }) {
    const { origin, spans, extra } = enterNest(k, nest, ["output", "value", "sorted"]);
    const [length, stride] = ["length", "stride"].map(extra);
    walk(k, spans.slice(0, -1), origin, (start) => {
      const row = spans[spans.length - 1];
      cover(k, row, start, SIDE_BY_SIDE, (pointers, lanes) => {
        const [outputs, sought] = [0, 1].map((i) => placesAlong(pointers[i], row.strides[i], lanes));
        const lines = k.let("lines", pack(range(lanes).map((lane) => pointers[2].add(row.strides[2].mul(lane)))));
        const elementAt = (_: number, place: Value): Value => {
          const addresses = k.let("addresses", lines.add(place.mul(stride)));
          return readElement(
            dtype,
            range(lanes).flatMap((lane) => placeAt(addresses.lane(lane))),
          )[0];
        };
        const places = search(k, k.variables("value", readElement(dtype, sought)), length, elementAt, isRight);
        k.storeAll(writeElement("int64", outputs, places));
      });
    });
  },
};

export function prepareSearch(runtime: Runtime, { output, values, starts, line, isRight }: SearchTask): Launch {
  requireCountable(line.size);
  const streams = [output, values, starts].map(streamOf);
  const planned = planLoops(output.shape, stridesOf(streams), () => "free");
  // The innermost loop supplies the searches that run side by side.
  const short = planned.slice(-1).find(({ size }) => size < SIDE_BY_SIDE[0]);
  const loops = short ? planned.toSorted((a, b) => a.size - b.size) : planned;
  const nanos = 2 * tuning.stepNanos * Math.log2(2 * line.size);
  const kernel = runtime.kernels.get(schedule, { dtype: values.dtype, isRight, nest: nestForm(loops) });
  const extras = [line.size, line.stride * widthOf(values.dtype)];
  const blocks = chooseBlocks(loops, { nanos, isWhole: (loop) => loop === short });
  const job = new Job(runtime, kernel, { streams, loops, blocks }, nanos, extras);
  return (frame) => job.launch(frame);
}
