/** The gather and scatter primitives: which loops to run, and how threads divide them without meeting. */

import { widthOf } from "../../../core/dtype.ts";
import { type Loop, planLoops, type Role, singleStep } from "../../../core/loops.ts";
import { powerBelow } from "../../../core/shape.ts";
import { type Formula, identity } from "../../../kernel/formulas.ts";
import type { Frame, GatherTask, Indexed, Launch, Operand, ScatterTask, Workspace } from "../../device.ts";
import { type Stream, stepsOf, streamOf, stridesOf } from "../../streams.ts";
import { tuning } from "../../tuning.ts";
import { Job } from "../job.ts";
import type { Schedule } from "../kernels.ts";
import type { Runtime } from "../runtime.ts";
import {
  chooseBlocks,
  crosses,
  isRegular,
  LINE_BYTES,
  requireCountable,
  sharedColumns,
  streamingNanos,
  type Tiling,
  tileCount,
} from "../tiling.ts";
import { bandSchedule, bandsOf } from "./bands.ts";
import { throwFirstFault } from "./check.ts";
import { gatherSchedule, type IndexedVariant, scatterSchedule } from "./indexed-kernel.ts";
import { nestForm, vectorForm } from "./nest.ts";
import { preparePartition } from "./partition.ts";
import { elementwise } from "./row.ts";

const PAGE_BYTES = 4096;

/** A gather or a scatter with its loops chosen. */
class IndexedNest {
  readonly streams: readonly Stream[];
  readonly loops: readonly Loop[];
  /** The innermost loop, if the indices stand still along it. */
  readonly row: Loop | undefined;
  readonly nanos: number;

  /** `operands` has the written one first, and the indexed one's base at `moved`. */
  constructor(
    private readonly runtime: Runtime,
    private readonly indexed: Indexed,
    private readonly operands: readonly Operand[],
    private readonly moved: number,
    roleOf: (dim: number) => Role,
  ) {
    const { base, lookups } = indexed;
    for (const { check } of lookups) requireCountable(check.size);
    this.streams = [...operands, ...lookups.map(({ index }) => index)].map(streamOf);
    // For choosing the order, the indexed operand steps as far as its indices can take it.
    const reach = base.strides.map((stride, dim) => {
      const jumps = lookups
        .filter(({ index }) => index.strides[dim] !== 0)
        .map(({ axes }) => Math.abs(axes[0]?.stride ?? 0));
      return Math.abs(stride) || Math.max(0, ...jumps);
    });
    const loops = planLoops(
      base.shape,
      stridesOf(this.streams),
      roleOf,
      moved === 0 ? [...lookups.map(({ index }) => index.strides), reach] : [],
    );
    const inner = loops[loops.length - 1];
    const standStill = inner.strides.slice(operands.length).every((stride) => stride === 0);
    this.row = standStill && inner.strides[0] !== 0 && inner.size > 1 ? inner : undefined;

    this.loops = this.row && loops.length === 1 ? [singleStep(this.streams.length), inner] : loops;
    const perLookup = (tuning.stepNanos * lookups.length) / (this.row?.size ?? 1);
    this.nanos = perLookup + streamingNanos(this.streams, loops);
  }

  /** The bytes over which the lookups range. */
  get indexedBytes(): number {
    const { base, lookups } = this.indexed;
    return widthOf(base.dtype) * lookups.reduce((count, { check }) => count * check.size, this.row?.size ?? 1);
  }

  tile(isWhole: (loop: Loop) => boolean, columns?: number): Tiling {
    const { streams, loops, nanos } = this;
    const blocks = chooseBlocks(loops, {
      nanos,
      columns,
      isWhole: (loop) => loop === this.#shortLoop || isWhole(loop),
    });
    return { streams, loops, blocks };
  }

  /** The steps of the streams that the innermost loop reads across. Indices count for the one that they move. */
  get #crossings(): number[] {
    const { streams, loops, moved } = this;
    const jumps = this.indexed.lookups.flatMap(({ axes }) => axes.map(({ stride }) => Math.abs(stride)));
    return streams.flatMap(({ width }, i) => {
      const steps = loops.map(({ strides }) => Math.abs(strides[i]) || (i === moved ? width * Math.min(...jumps) : 0));
      const inner = steps[steps.length - 1];
      return crosses(inner, steps) ? [inner] : [];
    });
  }

  /** Tiles that each take a few columns through all the outer picks, where the cache then keeps what they reach. */
  get strips(): Tiling | undefined {
    const { streams, loops, moved, indexedBytes } = this;
    const inner = loops[loops.length - 1];
    const stripsOf = (columns: number): Tiling =>
      this.tile((loop) => loop !== inner && loop.strides[moved] === 0, columns);
    const wide = Math.ceil(tuning.leastColumnBytes / streams[moved].width);
    if (inner.role === "ordered" || inner.size < wide * this.runtime.pool.threads) return undefined;
    if (this.row || inner.strides[moved] === 0) {
      const thrashes = (step: number): boolean =>
        step % tuning.aliasedStep === 0 || (step >= PAGE_BYTES && inner.size >= tuning.crossedPages);
      return this.#crossings.some(thrashes) ? stripsOf(tuning.crossedColumns) : undefined;
    }
    // Each column has places of its own.
    const gains = this.#crossings.length > 0 || indexedBytes * inner.size >= tuning.strippedBytes;
    return gains && indexedBytes * wide <= tuning.stripBytes ? stripsOf(wide) : undefined;
  }

  /** The innermost loop, if it is built into the kernel. */
  get #shortLoop(): Loop | undefined {
    const inner = this.loops[this.loops.length - 1];
    const bytes = inner.size * this.streams[0].width;
    const isWholeLines =
      inner === this.row &&
      bytes % LINE_BYTES === 0 &&
      bytes <= tuning.unrolledRowBytes &&
      inner.strides.every((stride, i) => isRegular(stride, this.streams[i].width));
    return this.loops.length > 1 && (inner.size <= tuning.shortRow || isWholeLines) ? inner : undefined;
  }

  describe(update: Formula | undefined, tiling: Tiling): { variant: IndexedVariant; extras: number[] } {
    const { streams, row, moved } = this;
    const width = widthOf(this.indexed.base.dtype);
    const extras: number[] = [];
    const lookups = this.indexed.lookups.map(({ index, axes, check }) => {
      const strides = axes.map(({ stride }) => stride * width);
      extras.push(
        check.size,
        ...axes.slice(1).map(({ size }) => size),
        ...strides.filter((stride) => stride !== width),
      );
      return { dtype: index.dtype, strides: strides.map((stride) => (stride === width ? stride : undefined)) };
    });
    const inner = vectorForm(this.loops[this.loops.length - 1], streams, this.#shortLoop?.size);
    const variant = {
      work: elementwise(
        this.operands.map(({ dtype }) => dtype),
        update ?? identity,
        update !== undefined,
        row,
      ),
      moved,
      lookups,
      nest: nestForm(tiling.loops, inner),
      hasRows: row !== undefined,
      isOwned: tiling.loops.length > this.loops.length,
    };
    return { variant, extras };
  }

  job(schedule: Schedule<IndexedVariant>, update: Formula | undefined, tiling: Tiling): Job {
    const { variant, extras } = this.describe(update, tiling);
    // Owners divide the rows among them, though each steps through them all.
    const nanos = (this.nanos * stepsOf(this.loops)) / stepsOf(tiling.loops);
    return new Job(this.runtime, this.runtime.kernels.get(schedule, variant), tiling, nanos, extras);
  }

  /** A job that takes the rows in bands, where that gains. */
  inBands(update: Formula | undefined): Job | undefined {
    const { runtime, streams, moved, nanos } = this;
    const bands = bandsOf(this.loops, streams.slice(0, this.operands.length), moved);
    if (bands === undefined) return undefined;
    const { columns, rows, height, bandRows, tileRows } = bands;
    const outer = this.loops.filter((loop) => loop !== columns && loop !== rows);
    const loops = [...outer, columns, rows];
    const forms = [vectorForm(columns, streams, tuning.shortRow), vectorForm(rows, streams)];
    const isWhole = (loop: Loop): boolean =>
      loop.role === "ordered" || (loop === columns && forms[0].size !== undefined);
    const tiling = { streams, loops, blocks: chooseBlocks(loops, { nanos, isWhole, columns: tileRows }) };
    const { variant, extras } = this.describe(update, tiling);
    const kernel = runtime.kernels.get(bandSchedule, { ...variant, nest: nestForm(loops, ...forms), height });
    return new Job(runtime, kernel, tiling, nanos, [bandRows, ...extras]);
  }

  readonly onFault = (frame: Frame): void => {
    for (const { check } of this.indexed.lookups) throwFirstFault(this.runtime, check, frame);
  };

  launch(job: Job, frame: Frame): void {
    job.launch(frame);
    if (job.hasFaulted) this.onFault(frame);
  }
}

export function prepareGather(runtime: Runtime, { output, source }: GatherTask): Launch {
  const nest = new IndexedNest(runtime, source, [output, source.base], 1, () => "free");
  const job = nest.inBands(undefined) ?? nest.job(gatherSchedule, undefined, nest.strips ?? nest.tile(() => false));
  return (frame) => nest.launch(job, frame);
}

/**
 * Elements can meet only along dimensions where the target stands still. A tile takes those whole, so each place has
 * one writer, who goes in order. If that leaves too few tiles, threads divide the target among themselves instead.
 */
export function prepareScatter(
  runtime: Runtime,
  { target, inputs, update }: ScatterTask,
  workspace: Workspace,
): Launch {
  const { base } = target;
  const nest = new IndexedNest(runtime, target, [base, ...inputs], 0, (dim) =>
    base.strides[dim] === 0 ? "ordered" : "free",
  );
  const banded = nest.inBands(update);
  if (banded) return (frame) => nest.launch(banded, frame);

  const { loops, streams, row, strips } = nest;
  const { threads } = runtime.pool;
  const width = widthOf(base.dtype);

  const isOrdered = ({ role }: Loop): boolean => role === "ordered";
  const inner = loops[loops.length - 1];
  const pieces = stepsOf(loops.slice(0, -1).filter((loop) => !isOrdered(loop)));
  const tiling =
    strips ??
    nest.tile(isOrdered, loops.some(isOrdered) ? sharedColumns(inner.size, width, pieces, threads) : undefined);
  const owners = Math.min(powerBelow(threads), tuning.mostOwners);
  const targetBytes = nest.indexedBytes * stepsOf(loops.filter((loop) => loop === inner && !isOrdered(loop)));
  const isThin = !(row || strips) && inputs.length === 1 && width <= 8 && threads > 1;
  if (isThin && targetBytes >= tuning.partitionedBytes && stepsOf(loops) >= tuning.partitionedUpdates) {
    const inOrder = {
      streams,
      loops,
      blocks: chooseBlocks(loops, { nanos: tuning.tileNanos / tuning.partitionTileUpdates }),
    };
    const partition = { ...nest.describe(update, inOrder), tiling: inOrder, targetBytes, onFault: nest.onFault };
    return preparePartition(runtime, partition, workspace);
  }

  const isWorthOwning = row !== undefined && row.size * width >= tuning.ownedRowBytes;
  const isLarge = nest.nanos * stepsOf(loops) >= 2 * tuning.threadedNanos;
  const job = nest.job(scatterSchedule, update, tiling);
  if (tileCount(tiling) >= owners || !isWorthOwning || !isLarge) return (frame) => nest.launch(job, frame);

  const ownerLoop: Loop = { ...singleStep(streams.length), size: owners };
  const owned = nest.job(scatterSchedule, update, {
    streams,
    loops: [ownerLoop, ...loops],
    blocks: [1, ...tiling.blocks],
  });
  job.standInFor(owned);
  return (frame) => {
    owned.setPhase(owners - 1);
    nest.launch(owned.isShared ? owned : job, frame);
  };
}
