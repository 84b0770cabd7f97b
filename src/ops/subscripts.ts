/** Subscripts. Integers, slices and new axes make a view; what is left are masks and index tensors into that view. */

import { formatList, IndexError } from "../core/errors.ts";
import { numelOf, range, requireRank, sameList, wrapIndex } from "../core/shape.ts";
import { resolveSlice, Slice } from "../core/slice.ts";
import { View } from "../core/view.ts";
import type { Stored } from "../devices/device.ts";
import { tuning } from "../devices/tuning.ts";
import { broadcastPosition, dimsOf, type Placement } from "./addressing.ts";
import { assign } from "./copies.ts";
import { requireShapeOf } from "./destination.ts";
import { foreseenPositions, type Partner, type Positions } from "./foreseen.ts";
import { readAdvanced, type Write, writeAdvanced } from "./indexing.ts";
import { assignMasked, flatNonzero, maskedFill, maskedSelect } from "./masks.ts";
import { allocateView } from "./temporaries.ts";

/** `null` adds a dimension. `undefined` leaves one as it is. */
export type Item = number | Slice | "..." | null | undefined | Stored;

/** A subscript, taken apart. */
export interface Resolved {
  readonly view: Stored;
  readonly indices: readonly Stored[];
  readonly placements: readonly Placement[];
}

export const isMask = ({ dtype }: Stored): boolean => dtype === "bool" || dtype === "uint8";

function dimsTakenBy(item: Item): number {
  if (item instanceof View) return isMask(item) ? item.rank : 1;
  return item === null || item === "..." ? 0 : 1;
}

/** Whether an item changes the view, as opposed to only passing over or indexing its dimensions. */
function restrides(item: Item): boolean {
  if (item instanceof Slice) return !item.isWhole;
  return item === null || typeof item === "number" || (item instanceof View && item.rank === 0 && isMask(item));
}

/** Applies integers, slices and new dimensions. `spare` dimensions go to the ellipsis, or else come last. */
function restride(input: Stored, items: readonly Item[], spare: number): Stored {
  const shape: number[] = [];
  const strides: number[] = [];
  let { offset } = input;
  let dim = 0;
  for (let i = 0; i <= items.length; i++) {
    const item = i < items.length ? items[i] : "...";
    if (typeof item === "number") offset += wrapIndex(item, dim, input.shape[dim]) * input.strides[dim++];
    else if (item instanceof Slice) {
      const { start, length, step } = resolveSlice(item, input.shape[dim]);
      if (length > 0) offset += start * input.strides[dim];
      shape.push(length);
      strides.push(input.strides[dim++] * step || 0);
    } else if (restrides(item)) {
      shape.push(1);
      strides.push(dim < input.rank ? input.shape[dim] * input.strides[dim] || 0 : 1);
    } else {
      for (const end = Math.min(dim + (item === "..." ? spare : dimsTakenBy(item)), input.rank); dim < end; dim++) {
        shape.push(input.shape[dim]);
        strides.push(input.strides[dim]);
      }
    }
  }
  return input.restride(shape, strides, offset);
}

export function tooManyIndices(count: number, { shape }: Stored): IndexError {
  return new IndexError(`too many indices: ${count} for a tensor of shape ${formatList(shape)}`);
}

const NONE: readonly never[] = [];

export function resolve(input: Stored, items: readonly Item[]): Resolved {
  let spare = input.rank;
  let indexCount = 0;
  let ellipses = 0;
  let changesView = false;
  for (let i = 0; i < items.length; i++) {
    const item = items[i];
    spare -= dimsTakenBy(item);
    changesView ||= restrides(item);
    if (item instanceof View) indexCount++;
    else if (item === "...") ellipses++;
  }
  if (ellipses > 1) throw new IndexError('a subscript can have only one "..."');
  if (spare < 0) throw tooManyIndices(input.rank - spare, input);
  const view = changesView ? restride(input, items, spare) : input;
  if (indexCount === 0) {
    requireRank(view.rank);
    return { view, indices: NONE, placements: NONE };
  }

  const indices = new Array<Stored>(indexCount);
  const placements = new Array<Placement>(indexCount);
  for (let i = 0, found = 0, dim = 0, viewDim = 0; found < indexCount; i++) {
    const item = items[i];
    const taken = item === "..." ? spare : dimsTakenBy(item);
    // A new dimension, and a 0-d mask, which chooses all or nothing of one, take none but leave one.
    const left = typeof item === "number" ? 0 : item === "..." ? taken : Math.max(taken, 1);
    if (item instanceof View) {
      if (isMask(item)) requireMaskFits(item, input, dim);
      indices[found] = item;
      placements[found++] = [viewDim, left, i, dim];
    }
    dim += taken;
    viewDim += left;
  }
  return { view, indices, placements };
}

function requireMaskFits({ shape }: Stored, input: Stored, dim: number): void {
  for (let i = 0; i < shape.length; i++) {
    if (shape[i] === input.shape[dim + i]) continue;
    const where = `${formatList(input.shape)} from dimension ${dim} on`;
    throw new IndexError(`a mask of shape ${formatList(shape)} does not match the tensor's shape ${where}`);
  }
}

/**
 * The view for a subscript whose only indices are plain booleans.
 * Together they add one dimension, placed as broadcast indices are, and empty unless all are true.
 */
export function resolveBooleans({ view, placements }: Resolved, allTrue: boolean): Stored {
  const added = placements.map(([dim]) => dim);
  const remaining = range(view.rank).filter((dim) => !added.includes(dim));
  const position = broadcastPosition(added, remaining);
  requireRank(remaining.length + 1);
  return view.permute(remaining).unsqueeze(position).narrow(position, 0, Number(allTrue));
}

/**
 * The index tensors, with each mask replaced by the positions at which it is set. `partner` is what those positions will
 * meet, from which a device that cannot be waited for learns how many to expect.
 */
export function positionsOf(
  { view, indices, placements }: Resolved,
  isSubscript: boolean,
  partner?: Partner,
): Positions {
  const masks = indices.filter(isMask);
  if (masks.length === 0) return [indices, placements, isSubscript];
  if (partner && !view.storage.device.canWait)
    return foreseenPositions(view.rank, indices, masks, placements, isSubscript, partner);
  return [indices.map((index) => (isMask(index) ? flatNonzero(undefined, index) : index)), placements, isSubscript];
}

/** The mask, if it is the only index. */
function soleMask({ indices }: Resolved): Stored | undefined {
  return indices.length === 1 && isMask(indices[0]) ? indices[0].retype("bool") : undefined;
}

/** Always a copy. */
export function read(resolved: Resolved, isSubscript: boolean, out?: Stored): Stored {
  const { view } = resolved;
  const mask = soleMask(resolved);
  if (mask?.rank === view.rank) return maskedSelect(out, view, mask);
  return readAdvanced(out, view, ...positionsOf(resolved, isSubscript, out && { shape: out.shape, broadcasts: false }));
}

/** The same for a subscript whose masks have been counted. */
export function readCounted(resolved: Resolved, counts: readonly number[]): Stored {
  const { view, indices } = resolved;
  const [left, { device }] = [[...counts], view.storage];
  if (soleMask(resolved)?.rank === view.rank) return read(resolved, true, allocateView(device, view.dtype, counts));
  const positions = indices.map((index) =>
    isMask(index) ? flatNonzero(allocateView(device, "int64", left.splice(0, 1)), index) : index,
  );
  return read({ ...resolved, indices: positions }, true);
}

/**
 * Whether to rewrite every row, and not first find the chosen ones, for which a GPU must be waited for. A row is what
 * lies in memory between two steps along the mask's `dims`.
 */
function fillsInOnePass({ storage, shape, strides }: Stored, dims: readonly number[]): boolean {
  if (storage.device.isGpu) return true;
  const step = Math.min(...dims.filter((dim) => shape[dim] > 1).map((dim) => Math.abs(strides[dim])));
  return numelOf(shape.filter((_, dim) => Math.abs(strides[dim]) < step)) < tuning.maskedRow;
}

/** `x[items] = source`. */
export function assignTo(resolved: Resolved, source: Stored): void {
  const { view, indices, placements } = resolved;
  const mask = soleMask(resolved);
  if (indices.length === 0) assign(view, source);
  else if (mask && source.numel === 1 && fillsInOnePass(view, dimsOf(placements[0]))) {
    const trailing = range(view.rank - placements[0][0] - mask.rank).map(() => 1);
    const spread = mask.restride([...mask.shape, ...trailing], [...mask.strides, ...trailing]);
    maskedFill(view, view, spread, source.restride([], []), "copy");
  } else if (mask && source.rank === 1 && sameList(mask.shape, view.shape)) assignMasked(view, mask, source);
  else
    writeAdvanced(
      view,
      view,
      source,
      "tensor",
      "assign",
      true,
      undefined,
      ...positionsOf(resolved, true, { shape: source.shape, broadcasts: true }),
    );
}

/** `indexPut`. To work in place, pass the input as `out`. */
export function putIndexed(
  out: Stored | undefined,
  input: Stored,
  items: readonly Item[],
  source: Stored,
  write: Write,
): Stored {
  const resolved = resolve(input, items);
  const { view } = resolved;
  if (out !== undefined && view.rank > input.rank) requireShapeOf("the destination", out.shape, input.shape);
  // Only 0-d masks make the resolved view differ from the input, and then by dimensions of size 1.
  const destination = view.rank > input.rank ? out?.reshape(view.shape) : out;
  // As in PyTorch, one value assigned through one mask may have any number of dimensions.
  const values = write === "copy" && source.numel === 1 && soleMask(resolved) ? source.restride([], []) : source;
  const result = writeAdvanced(
    destination,
    view,
    values,
    "tensor",
    write,
    true,
    undefined,
    ...positionsOf(resolved, false, { shape: values.shape, broadcasts: true }),
  );
  return view.rank > input.rank ? (result.reshape(input.shape) as Stored) : result;
}
