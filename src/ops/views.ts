/** The checks that stand between a caller's arguments and a view. Nothing here touches an element. */
import { type DType, requireUnquantized, widthOf } from "../core/dtype.ts";
import { formatList, IndexError, OutOfMemoryError, ShapeError } from "../core/errors.ts";
import {
  numelOf,
  range,
  requireRank,
  requireShape,
  type Shape,
  type Strides,
  wrapDim,
  wrapDims,
  wrapIndex,
} from "../core/shape.ts";
import { View } from "../core/view.ts";
import type { Stored } from "../devices/device.ts";

export function asStrided(input: Stored, shape: Shape, strides: Strides, offset: number): Stored {
  requireShape(shape);
  if (strides.length !== shape.length) {
    throw new ShapeError(`shape ${formatList(shape)} and strides ${formatList(strides)} differ in length`);
  }
  const view = input.restride(shape, strides, offset);
  const size = Math.floor(input.storage.bytes / widthOf(input.dtype));
  const [low, high] = view.numel === 0 ? [offset, -1] : view.span;
  if (low < 0 || high >= size) {
    throw new IndexError(`the view reaches element ${low < 0 ? low : high} of a storage of ${size} elements`);
  }
  return view;
}

/** Works out the one size that may be given as -1, and checks that the shape holds `numel` elements. */
export function inferShape(given: Shape, numel: number): Shape {
  const unknown = given.indexOf(-1);
  const known = unknown < 0 ? given : given.with(unknown, 1);
  requireShape(known);
  const size = numel / numelOf(known);
  if (unknown < 0 ? numelOf(known) !== numel : !Number.isInteger(size)) {
    throw new ShapeError(`shape ${formatList(given)} does not fit ${numel} elements`);
  }
  return unknown < 0 ? given : given.with(unknown, size);
}

export function viewShape(input: Stored, shape: Shape): Stored {
  const view = input.reshape(inferShape(shape, input.numel));
  if (view) return view;
  const layout = `shape ${formatList(input.shape)} with strides ${formatList(input.strides)}`;
  throw new ShapeError(`${layout} cannot be viewed as ${formatList(shape)}; use reshape(), which copies if it must`);
}

/** Between dtypes of different widths, the last dimension grows or shrinks. */
export function viewDType(input: Stored, dtype: DType): Stored {
  for (const each of [input.dtype, dtype]) requireUnquantized(each);
  const ratio = widthOf(input.dtype) / widthOf(dtype);
  if (ratio === 1) return input.retype(dtype);
  const last = input.rank - 1;
  const shape = input.shape.map((size, dim) => (dim === last ? size * ratio : size));
  const strides = input.strides.map((stride, dim) => (dim === last ? stride : stride * ratio));
  const offset = input.offset * ratio;
  if (strides[last] !== 1 || ![...shape, ...strides, offset].every(Number.isInteger)) {
    const rule =
      "a last dimension of stride 1, whose length, like the other strides and the offset, is a whole number of";
    throw new ShapeError(`viewing ${input.dtype} as ${dtype} needs ${rule} ${dtype} elements`);
  }
  return new View(input.storage, dtype, shape, strides, offset);
}

export function flattenedShape({ shape, rank }: Stored, startDim: number, endDim: number): Shape {
  const [first, last] = [wrapDim(startDim, rank), wrapDim(endDim, rank)];
  if (first > last) throw new IndexError(`startDim ${startDim} comes after endDim ${endDim}`);
  return shape.toSpliced(first, last - first + 1, numelOf(shape.slice(first, last + 1)));
}

/** A size of -1 keeps the input's. */
export function expand(input: Stored, given: Shape): Stored {
  const shape = given.map((size, dim) => (size === -1 ? (input.shape[dim + input.rank - given.length] ?? size) : size));
  requireShape(shape);
  return input.expand(shape);
}

export function permute(input: Stored, dims: readonly number[]): Stored {
  if (dims.length !== input.rank)
    throw new ShapeError(`${formatList(dims)} does not list all ${input.rank} dimensions`);
  return input.permute(wrapDims(dims, input.rank));
}

export function transpose(input: Stored, dim0: number, dim1: number): Stored {
  const [a, b] = [wrapDim(dim0, input.rank), wrapDim(dim1, input.rank)];
  return input.permute(range(input.rank).map((dim) => (dim === a ? b : dim === b ? a : dim)));
}

export function squeeze(input: Stored, dims: readonly number[] | undefined): Stored {
  const chosen = dims && wrapDims(dims, input.rank);
  return input.permute(range(input.rank).filter((dim) => input.shape[dim] !== 1 || chosen?.includes(dim) === false));
}

export function unsqueeze(input: Stored, dim: number): Stored {
  requireRank(input.rank + 1);
  return input.unsqueeze(wrapDim(dim, input.rank + 1));
}

/** Like `wrapDim`, for operators that need a real dimension. */
export function existingDim({ rank }: View<unknown>, dim: number): number {
  if (rank === 0) throw new IndexError(`dimension ${dim} does not exist in a 0-d tensor`);
  return wrapDim(dim, rank);
}

export function select(input: Stored, givenDim: number, index: number): Stored {
  const dim = existingDim(input, givenDim);
  return input.select(dim, wrapIndex(index, dim, input.shape[dim]));
}

export function narrow(input: Stored, givenDim: number, givenStart: number, length: number): Stored {
  const dim = existingDim(input, givenDim);
  const size = input.shape[dim];
  const start = givenStart < 0 ? givenStart + size : givenStart;
  if (start < 0 || length < 0 || start + length > size) {
    throw new IndexError(
      `${length} elements from ${givenStart} on do not lie within dimension ${dim} with size ${size}`,
    );
  }
  return input.narrow(dim, start, length);
}

/** Each is several JavaScript objects, and an engine ends the process when those outgrow its heap. */
const MOST_SLICES = 2 ** 21;

export function requireFewSlices(count: number): void {
  if (count > MOST_SLICES)
    throw new OutOfMemoryError(`needs ${count} tensors, but the limit is ${MOST_SLICES}; use select()`);
}
