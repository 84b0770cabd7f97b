/** Checks indices: quickly and in any order, and only if one is bad, again in order to find the first. */
import { type DType, widthOf } from "../../../core/dtype.ts";
import { planLoops } from "../../../core/loops.ts";
import { contiguousStrides } from "../../../core/shape.ts";
import { faultBits, wrappedPlace } from "../../../kernel/bounds.ts";
import { constant, integerType, load, sizeOf } from "../../../kernel/ir.ts";
import type { CheckTask, Frame, Launch } from "../../device.ts";
import { counterOf, streamOf, stridesOf } from "../../streams.ts";
import { tuning } from "../../tuning.ts";
import { Job } from "../job.ts";
import type { CachedKernel, Schedule } from "../kernels.ts";
import { FAULT } from "../memory/map.ts";
import type { Runtime } from "../runtime.ts";
import { chooseBlocks, requireCountable, streamingNanos } from "../tiling.ts";
import { foldLanes, placeAt, placesAlong, readElement } from "./lanes.ts";
import { cover, enterNest, type LoopForm, nestForm, u32, vectorForm, walk } from "./nest.ts";

/** Where the ordered pass leaves what it found. */
const FAULT_POSITION = FAULT + 4;
const FAULT_VALUE = FAULT + 8;

interface Variant {
  readonly dtype: DType;
  readonly nest: readonly LoopForm[];
}

/**
 * Faults unless contiguous indices are all valid and count from the start, as most do. That takes one instruction for
 * each vector: the greatest of their 32-bit words, with the high words of 64-bit ones kept apart.
 */
const anyButPlain: Schedule<Variant> = {
  name: "check",
  write(k, { dtype, nest }) {
    const { origin, spans, extra } = enterNest(k, nest, ["index"]);
    const width = widthOf(dtype);
    const word = integerType(Math.min(width, 4), false);
    const words = width / sizeOf(word);
    const lengths = [64 / width, 1];
    const greatest = lengths.map((lanes) => k.variable("greatest", constant(word, 0, lanes * words)));
    walk(k, spans.slice(0, -1), origin, (start) => {
      cover(k, spans[spans.length - 1], start, lengths, ([at], lanes) => {
        const found = greatest[lengths.indexOf(lanes)];
        k.set(found, found.max(load(word, at, found.lanes)));
      });
    });
    const most = k.let("most", foldLanes([greatest[0]], words, ([a], [b]) => [a.max(b)])[0].max(greatest[1]));
    const isLarge = most.lane(0).to("u32").ge(extra("size", 0));
    k.if(words === 1 ? isLarge : isLarge.or(most.lane(1).ne(0)), () => k.store(u32(FAULT), u32(1)));
  },
};

const anyFault: Schedule<Variant & { readonly type: "u32" | "u64" }> = {
  name: "checkWrapped",
  write(k, { dtype, nest, type }) {
    const { origin, spans, extra } = enterNest(k, nest, ["index"]);
    const row = spans[spans.length - 1];
    const size = extra("size", 0).to(type);

    const lengths = [row.strides[0].literal === undefined ? 4 : 64 / sizeOf(type), 1];
    const sizes = lengths.map((lanes) => k.let("sizes", size.splat(lanes)));
    const faults = lengths.map((lanes) => k.variable("faults", constant(type, 0, lanes)));
    walk(k, spans.slice(0, -1), origin, (start) => {
      cover(k, row, start, lengths, ([at], lanes) => {
        const [index] = readElement(dtype, placesAlong(at, row.strides[0], lanes));
        const which = lengths.indexOf(lanes);
        k.set(faults[which], faults[which].or(faultBits(index, sizes[which])));
      });
    });
    const signs = faults.map((bits) =>
      bits
        .bitcast(integerType(sizeOf(type), true))
        .lt(0)
        .bitmask(),
    );
    k.if(signs[0].or(signs[1]).ne(0), () => k.store(u32(FAULT), u32(1)));
  },
};

const firstFault: Schedule<Variant> = {
  name: "findBadIndex",
  write(k, { dtype, nest }) {
    const { origin, spans, extra } = enterNest(k, nest, ["index", "position"]);
    const size = extra("size", 0).to("u64");
    k.if(load("u32", u32(FAULT)).ne(0), () => k.return());
    walk(k, spans, origin, ([at, position]) => {
      const index = k.let("index", readElement(dtype, placeAt(at))[0]);
      k.if(wrappedPlace(index, size).ge(size), () => {
        k.store(u32(FAULT), u32(1));
        k.store(u32(FAULT_POSITION), position);
        k.store(u32(FAULT_VALUE), index.to("i64"));
        k.return();
      });
    });
  },
};

/** Throws the task's error if any index is bad. */
export function throwFirstFault(runtime: Runtime, { index, size, fault }: CheckTask, frame: Frame): void {
  const streams = [streamOf(index), counterOf(contiguousStrides(index.shape))];
  const loops = planLoops(index.shape, stridesOf(streams), () => "ordered");
  const kernel = runtime.kernels.get(firstFault, { dtype: index.dtype, nest: nestForm(loops) });
  const job = new Job(
    runtime,
    kernel,
    { streams, loops, blocks: chooseBlocks(loops, { nanos: tuning.stepNanos }) },
    0,
    [size],
  );
  job.bind(frame);
  job.runInOrder();
  if (!job.hasFaulted) return;
  const found = new DataView(runtime.arena.words.buffer);
  const value = index.dtype === "uint64" ? found.getBigUint64(FAULT_VALUE, true) : found.getBigInt64(FAULT_VALUE, true);
  throw fault(value, found.getUint32(FAULT_POSITION, true));
}

export function prepareCheck(runtime: Runtime, task: CheckTask): Launch {
  const { index, size } = task;
  requireCountable(size);
  const streams = [streamOf(index)];
  const loops = planLoops(index.shape, stridesOf(streams), () => "free");
  const row = loops[loops.length - 1];
  const nanos = streamingNanos(streams, loops);
  const tiling = { streams, loops, blocks: chooseBlocks(loops, { nanos }) };
  const variant = { dtype: index.dtype, nest: nestForm(loops, vectorForm(row, streams)) };
  const type = widthOf(index.dtype) === 8 || size >= 2 ** 30 ? "u64" : "u32";
  const jobOf = (kernel: CachedKernel): Job => new Job(runtime, kernel, tiling, nanos, [size]);
  const passes = (job: Job, frame: Frame): boolean => {
    job.launch(frame);
    return !job.hasFaulted;
  };

  let quick = row.strides[0] === widthOf(index.dtype) ? jobOf(runtime.kernels.get(anyButPlain, variant)) : undefined;
  let exact: Job | undefined;
  return (frame) => {
    if (quick && passes(quick, frame)) return;
    exact ??= jobOf(runtime.kernels.get(anyFault, { ...variant, type }));
    if (!passes(exact, frame)) throwFirstFault(runtime, task, frame);
    // These indices count from the end, and so will the next ones from the same caller.
    quick = undefined;
  };
}
