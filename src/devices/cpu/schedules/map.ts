/** The map primitive: a formula applied to every element. */
import { type Loop, planLoops } from "../../../core/loops.ts";
import type { Launch, MapTask } from "../../device.ts";
import { Job } from "../job.ts";
import type { Schedule } from "../kernels.ts";
import type { Runtime } from "../runtime.ts";
import { chooseBlocks, isRegular, type Stream, streamingNanos, streamOf, stridesOf } from "../tiling.ts";
import { tuning } from "../tuning.ts";
import { placesAlong, repeatPlaces } from "./lanes.ts";
import { cover, enterNest, type LoopForm, nestForm, vectorForm, walk } from "./nest.ts";
import { type Elementwise, elementwise, lanesPerRegister, writeRow, writeVector } from "./row.ts";

interface Variant {
  readonly work: Elementwise;
  readonly nest: readonly LoopForm[];
  /** How many short rows make one vector, if they are packed at all. */
  readonly packedRows: number | undefined;
}

const schedule: Schedule<Variant> = {
  name: "map",
  write(k, { work, nest, packedRows }) {
    const { origin, spans } = enterNest(
      k,
      nest,
      work.dtypes.map((_, i) => (i === 0 ? "output" : "input")),
    );
    const row = spans[spans.length - 1];
    if (packedRows === undefined) {
      walk(k, spans.slice(0, -1), origin, (pointers) => writeRow(k, work, row, pointers));
      return;
    }
    const rows = spans[spans.length - 2];
    walk(k, spans.slice(0, -2), origin, (plane) => {
      cover(k, rows, plane, [packedRows, 1], (pointers, count) => {
        writeVector(k, work, (i) => {
          return repeatPlaces(
            placesAlong(pointers[i], row.strides[i], Number(row.count.literal)),
            rows.strides[i],
            count,
          );
        });
      });
    });
  },
};

/** Whether short rows lie close enough in every stream for several to be loaded together and shuffled. */
function canPack([rows, row]: readonly Loop[], streams: readonly Stream[]): boolean {
  if (row === undefined || row.size > tuning.shortRow || Math.abs(rows.strides[0]) !== row.size * streams[0].width)
    return false;
  return streams.every(
    ({ width }, i) => isRegular(row.strides[i], width) && Math.abs(rows.strides[i]) <= (row.size + 1) * width,
  );
}

/** The outer loop along which a stream runs through memory, if the innermost one makes it jump. */
function crossingLoop(loops: readonly Loop[], streams: readonly Stream[]): Loop | undefined {
  const row = loops[loops.length - 1];
  const jumping = streams.findIndex((_, i) => Math.abs(row.strides[i]) >= 64);
  const strideOf = ({ strides }: Loop): number => Math.abs(strides[jumping]) || Infinity;
  const finest = loops.reduce((best, loop) => (strideOf(loop) < strideOf(best) ? loop : best), row);
  return finest === row ? undefined : finest;
}

export function prepareMap(runtime: Runtime, { output, inputs, formula }: MapTask): Launch {
  const operands = [output, ...inputs];
  const streams = operands.map(streamOf);
  let loops = planLoops(output.shape, stridesOf(streams), () => "free");
  const row = loops[loops.length - 1];
  const crossing = crossingLoop(loops, streams);
  if (crossing) loops = [...loops.filter((loop) => loop !== crossing && loop !== row), crossing, row];

  const work = elementwise(
    operands.map(({ dtype }) => dtype),
    formula,
    false,
    row,
  );
  const rowForm = vectorForm(row, streams, loops.length > 1 ? tuning.shortRow : 0);
  const isPacked = canPack(loops.slice(-2), streams);
  const register = lanesPerRegister(work.dtypes);
  const kernel = runtime.kernels.get(schedule, {
    work,
    nest: isPacked
      ? nestForm(loops, { size: undefined, strides: loops[loops.length - 2].strides }, rowForm)
      : nestForm(loops, rowForm),
    packedRows: isPacked
      ? Math.max(register / (row.size & -row.size), 1) * (row.size % 2 === 0 && row.size < 8 ? 2 : 1)
      : undefined,
  });

  const nanos = streamingNanos(streams, loops);
  const isWhole = (loop: Loop): boolean => loop === row && rowForm.size !== undefined;
  const blocks = chooseBlocks(loops, { nanos, isWhole, columns: crossing && tuning.transposedColumns });
  const job = new Job(runtime, kernel, { streams, loops, blocks }, nanos);
  return (frame) => job.launch(frame);
}
