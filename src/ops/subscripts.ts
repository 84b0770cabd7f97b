/** Subscripts. Integers, slices and new axes make a view; what is left are masks and index tensors into that view. */
import { formatList, IndexError } from "../core/errors.ts";
import { range, requireRank, sameList, wrapIndex } from "../core/shape.ts";
import { resolveSlice, Slice } from "../core/slice.ts";
import { View } from "../core/view.ts";
import type { Stored } from "../devices/device.ts";
import { broadcastPosition, type Placement } from "./addressing.ts";
import { assign } from "./copies.ts";
import { requireShapeOf } from "./destination.ts";
import { readAdvanced, type Write, writeAdvanced } from "./indexing.ts";
import { assignMasked, flatNonzero, maskedFill, maskedSelect } from "./masks.ts";

/** `null` adds a dimension. `undefined` leaves one as it is. */
export type Item = number | Slice | "..." | null | undefined | Stored;

/** A subscript, taken apart. */
export interface Resolved {
  readonly view: Stored;
  readonly indices: readonly Stored[];
  readonly placements: readonly Placement[];
}

const isMask = ({ dtype }: Stored): boolean => dtype === "bool" || dtype === "uint8";

function dimsTakenBy(item: Item): number {
  if (item instanceof View) return isMask(item) ? item.rank : 1;
  return item === null || item === "..." ? 0 : 1;
}

export function resolve(input: Stored, items: readonly Item[]): Resolved {
  let taken = 0;
  for (const item of items) taken += dimsTakenBy(item);
  if (taken > input.rank)
    throw new IndexError(`too many indices: ${taken} for a tensor of shape ${formatList(input.shape)}`);

  const shape: number[] = [];
  const strides: number[] = [];
  const indices: Stored[] = [];
  const placements: Placement[] = [];
  let { offset } = input;
  let dim = 0;
  const keep = (count: number): void => {
    for (const end = dim + count; dim < end; dim++) {
      shape.push(input.shape[dim]);
      strides.push(input.strides[dim]);
    }
  };
  const addDim = (): void => {
    shape.push(1);
    strides.push(dim < input.rank ? input.shape[dim] * input.strides[dim] || 0 : 1);
  };

  for (let i = 0; i < items.length; i++) {
    const item = items[i];
    if (typeof item === "number") offset += wrapIndex(item, dim, input.shape[dim]) * input.strides[dim++];
    else if (item instanceof Slice) {
      const { start, length, step } = resolveSlice(item, input.shape[dim]);
      if (length > 0) offset += start * input.strides[dim];
      shape.push(length);
      strides.push(input.strides[dim++] * step || 0);
    } else if (item instanceof View) {
      const span = dimsTakenBy(item);
      if (isMask(item)) requireMaskFits(item, input, dim);
      // A 0-d mask chooses all or nothing of a dimension that it adds.
      placements.push([shape.length, Math.max(span, 1), i, dim]);
      indices.push(item);
      if (span === 0) addDim();
      keep(span);
    } else if (item === "...") {
      if (items.indexOf(item) < i) throw new IndexError('a subscript can have only one "..."');
      keep(input.rank - taken);
    } else if (item === null) addDim();
    else keep(1);
  }
  keep(input.rank - dim);
  if (indices.length === 0) requireRank(shape.length);
  return { view: input.restride(shape, strides, offset), indices, placements };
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

/** The index tensors, with each mask replaced by the positions at which it is set. */
export function positionsOf({ indices }: Resolved): readonly Stored[] {
  return indices.some(isMask) ? indices.map((index) => (isMask(index) ? flatNonzero(index) : index)) : indices;
}

/** The mask, if it is the only index. */
function soleMask({ indices }: Resolved): Stored | undefined {
  return indices.length === 1 && isMask(indices[0]) ? indices[0].retype("bool") : undefined;
}

/** Always a copy. */
export function read(resolved: Resolved, isSubscript: boolean, out?: Stored): Stored {
  const { view, placements } = resolved;
  const mask = soleMask(resolved);
  if (mask?.rank === view.rank) return maskedSelect(out, view, mask);
  return readAdvanced(out, view, positionsOf(resolved), placements, isSubscript);
}

/** `x[items] = source`. */
export function assignTo(resolved: Resolved, source: Stored): void {
  const { view, indices, placements } = resolved;
  const mask = soleMask(resolved);
  if (indices.length === 0) assign(view, source);
  else if (mask && source.numel === 1) {
    const trailing = range(view.rank - placements[0][0] - mask.rank).map(() => 1);
    const spread = mask.restride([...mask.shape, ...trailing], [...mask.strides, ...trailing]);
    maskedFill(view, view, spread, source.restride([], []), "copy");
  } else if (mask && source.rank === 1 && sameList(mask.shape, view.shape)) assignMasked(view, mask, source);
  else writeAdvanced(view, view, source, "tensor", "assign", true, undefined, positionsOf(resolved), placements, true);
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
  const { view, placements } = resolved;
  if (out !== undefined && view.rank > input.rank) requireShapeOf("the destination", out.shape, input.shape);
  // Only 0-d masks make the resolved view differ from the input, and then by dimensions of size 1.
  const destination = view.rank > input.rank ? out?.reshape(view.shape) : out;
  const result = writeAdvanced(
    destination,
    view,
    source,
    "tensor",
    write,
    true,
    undefined,
    positionsOf(resolved),
    placements,
    false,
  );
  return view.rank > input.rank ? (result.reshape(input.shape) as Stored) : result;
}
