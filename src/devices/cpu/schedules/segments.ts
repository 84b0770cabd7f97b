/** The primitive that reduces segments of a line. One thread takes each whole, so its bits depend on no other. */
import { type Loop, planLoops, singleStep } from "../../../core/loops.ts";
import { load } from "../../../kernel/ir.ts";
import type { Launch, SegmentsTask } from "../../device.ts";
import { streamOf, stridesOf } from "../../streams.ts";
import { tuning } from "../../tuning.ts";
import { Job } from "../job.ts";
import type { Schedule } from "../kernels.ts";
import type { Runtime } from "../runtime.ts";
import { chooseBlocks, isRegular, requireCountable, streamingNanos } from "../tiling.ts";
import { cover, enterNest, type LoopForm, nestForm, u32, vectorForm, walk } from "./nest.ts";
import { type Pace, type ScanWork, splat, stripLengths, sweepAcross, sweepAlong, writeState } from "./sweep.ts";

const STREAMS = ["output", "input", "start", "end"];

/** The innermost loop is the columns, which share their segments. The extra is the line's stride. */
interface Variant {
  readonly work: ScanWork;
  readonly nest: readonly LoopForm[];
  /** In bytes, if it is built in. */
  readonly stride: number | undefined;
  /** Set if there are no columns. */
  readonly pace: Pace | undefined;
}

const schedule: Schedule<Variant> = {
  name: "segments",
  write(k, { work, nest, stride, pace }) {
    const { origin, spans, extra } = enterNest(k, nest, STREAMS);
    const step = stride === undefined ? extra("step", 0) : u32(stride);
    const columns = { ...spans[spans.length - 1], strides: spans[spans.length - 1].strides.slice(0, 2) };
    const lengths = stripLengths(work.combiner, nest[nest.length - 1]);
    walk(k, spans.slice(0, -1), origin, ([output, input, ...bounds]) => {
      // The low half of a little-endian int64 holds all of a position.
      const [start, end] = bounds.map((address) => k.let("bound", load("u32", address)));
      const line = { start, count: k.let("length", end.sub(start)), strides: [u32(0), step] };
      cover(k, columns, [output, k.let("first", input.add(start.mul(step)))], lengths, (pointers, lanes) => {
        const strip = { pointers, strides: columns.strides, lanes };
        const running = k.variables("running", splat(work.combiner.identity, lanes));
        if (pace) sweepAlong(k, work, line, pointers, pace, running, undefined);
        else sweepAcross(k, work, line, strip, 1, running, undefined);
        writeState(k, work, strip, running);
      });
    });
  },
};

/** The loop whose elements lie closest together, if they share their segments and are closer than the line's own. */
function columnsAmong(loops: readonly Loop[], lineStride: number): Loop | undefined {
  const distance = ({ strides }: Loop): number => Math.abs(strides[1]);
  return loops
    .filter((loop) => loop.size > 1 && loop.strides[2] === 0 && distance(loop) < Math.abs(lineStride))
    .sort((a, b) => distance(a) - distance(b))[0];
}

export function prepareSegments(
  runtime: Runtime,
  { output, firsts, line, starts, ends, combiner }: SegmentsTask,
): Launch {
  requireCountable(line.size);
  const streams = [output, firsts, starts, ends].map(streamOf);
  const [, input] = streams;
  const stride = line.stride * input.width;
  const planned = planLoops(output.shape, stridesOf(streams), () => "free");
  const columns = columnsAmong(planned, stride);
  const inner = columns ?? singleStep(streams.length);
  const loops = [...planned.filter((loop) => loop !== inner), inner];

  const form = vectorForm(inner, streams, tuning.shortRow);
  const kernel = runtime.kernels.get(schedule, {
    work: { combiner, outputs: [output.dtype], inputs: [firsts.dtype] },
    nest: nestForm(loops, form),
    stride: !columns && isRegular(stride, input.width) ? stride : undefined,
    pace: columns ? undefined : combiner.commutes ? "unordered" : "single",
  });

  const reading: Loop = { size: line.size, strides: [columns ? columns.strides[1] : stride], role: "kept" };
  const nanos = tuning.segmentNanos / inner.size + (streamingNanos([input], [reading]) * line.size) / line.segments;
  const blocks = chooseBlocks(loops, {
    nanos,
    isWhole: (loop) => loop === inner && form.size !== undefined,
    columns: tuning.leastColumnBytes / input.width,
  });
  const job = new Job(runtime, kernel, { streams, loops, blocks }, nanos, [stride]);
  return (frame) => job.launch(frame);
}
