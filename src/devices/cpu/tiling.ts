/** Cuts a nest of loops into tiles. A tile is a box: one block of each loop. */

import { withoutHalves } from "../../core/dtype.ts";
import { OutOfMemoryError } from "../../core/errors.ts";
import type { Loop } from "../../core/loops.ts";
import { numelOf, powerBelow } from "../../core/shape.ts";
import { type Stream, stepsOf } from "../streams.ts";
import { tuning } from "../tuning.ts";

/** Kernels count in 32 bits. Only broadcasting can get this far within the memory's limit. */
export function requireCountable(count: number): void {
  if (count >= 2 ** 32) {
    throw new OutOfMemoryError(`needs to count ${count} elements, but one call on the CPU takes fewer than 2^32`);
  }
}

/** Whether vectors can cover a stream along a loop: it stands still, or takes every element or every other one. */
export function isRegular(stride: number, width: number): boolean {
  return stride === 0 || Math.abs(stride) === width || stride === 2 * width;
}

export const LINE_BYTES = 64;

/** Whether a stream takes a new cache line at each step of one loop, and would not along one of the others. */
export function crosses(stride: number, others: readonly number[]): boolean {
  return Math.abs(stride) >= LINE_BYTES && others.some((other) => other !== 0 && Math.abs(other) < LINE_BYTES);
}

/** A rough time for one step of the innermost loop, from which tiles are sized. */
export function streamingNanos(streams: readonly Stream[], loops: readonly Loop[]): number {
  const { size, strides } = loops.at(-1) as Loop;
  const nanosOf = ({ width, dtype }: Stream, i: number): number =>
    (isRegular(strides[i], width) ? Math.abs(strides[i]) * tuning.byteNanos : tuning.stepNanos) +
    (strides[i] !== 0 && withoutHalves(dtype) !== dtype ? tuning.halfNanos : 0);
  return streams.map(nanosOf).reduce((a, b) => a + b, tuning.stepNanos / size + tuning.byteNanos);
}

export interface Tiling {
  readonly streams: readonly Stream[];
  readonly loops: readonly Loop[];
  readonly blocks: readonly number[];
}

export interface BlockRules {
  readonly nanos: number;
  /** The loops that a tile must take whole. */
  readonly isWhole?: (loop: Loop) => boolean;
  /** A block for the innermost loop, in place of as long a run as fits. */
  readonly columns?: number | undefined;
}

/** Blocks of the innermost loop are multiples of this, so that only the last has a ragged end. */
const RUN_ALIGNMENT = 64;

/** Fills a tile from the innermost loop outwards. With no rule but `nanos`, tiles follow in the loops' own order. */
export function chooseBlocks(loops: readonly Loop[], { nanos, isWhole, columns }: BlockRules): number[] {
  const steps = stepsOf(loops);
  requireCountable(steps);
  const tiles = Math.min(Math.ceil((steps * nanos) / tuning.tileNanos), tuning.mostTiles);
  // A few tiles are made an even number, or one thread of two would have half as much again to do.
  const budget = steps / (tiles > 1 ? tiles + (tiles % 2) : 1);
  let taken = stepsOf(loops.filter((loop) => isWhole?.(loop)));
  const blocks = loops.map(({ size }) => size);
  for (let i = loops.length - 1; i >= 0; i--) {
    const { size } = loops[i];
    if (isWhole?.(loops[i])) continue;
    const isInnermost = i === loops.length - 1;
    const wanted = isInnermost && columns !== undefined ? Math.max(columns, (budget * size) / steps) : budget / taken;
    const even = size / Math.ceil(size / Math.max(Math.ceil(wanted), 1));
    const alignment = isInnermost ? Math.min(RUN_ALIGNMENT, powerBelow(wanted)) : 1;
    blocks[i] = Math.min(size, Math.ceil(even / alignment) * alignment);
    // Rounding must not widen an outer block once an inner loop is cut, or the tiles would leave the loops' order.
    taken = blocks[i] < size && columns === undefined ? Infinity : taken * blocks[i];
  }
  return blocks;
}

/** The block of an innermost loop that lies inside whole ones: as long as leaves every thread a tile or two. */
export function sharedColumns(size: number, width: number, otherPieces: number, threads: number): number {
  const pieces = threads === 1 || otherPieces >= 4 * threads ? 1 : threads;
  return Math.max(Math.ceil(size / pieces), tuning.leastColumnBytes / width);
}

export function tileCount({ loops, blocks }: Tiling): number {
  return numelOf(loops.map(({ size }, i) => Math.ceil(size / blocks[i])));
}
