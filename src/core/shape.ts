import { formatList, IndexError, ShapeError } from "./errors.ts";

export type Shape = readonly number[];
export type Strides = readonly number[];

export const MAX_RANK = 32;

export function requireRank(rank: number): void {
  if (rank > MAX_RANK) throw new ShapeError(`a tensor has at most ${MAX_RANK} dimensions, and this needs ${rank}`);
}

/** Checks a shape of integers that a caller gave or that broadcasting made. */
export function requireShape(shape: Shape): void {
  requireRank(shape.length);
  let room = 1;
  for (const size of shape) {
    if (size < 0) throw new ShapeError(`shape ${formatList(shape)} has the negative size ${size}`);
    room *= Math.max(size, 1);
  }
  if (room > Number.MAX_SAFE_INTEGER) throw new ShapeError(`shape ${formatList(shape)} counts past 2^53 elements`);
}

export function numelOf(shape: Shape): number {
  let count = 1;
  for (let dim = 0; dim < shape.length; dim++) count *= shape[dim];
  return count;
}

export function sameList(a: readonly number[], b: readonly number[]): boolean {
  if (a === b) return true;
  if (a.length !== b.length) return false;
  for (let i = 0; i < a.length; i++) if (a[i] !== b[i]) return false;
  return true;
}

/** `[0, 1, ..., count - 1]`. */
export function range(count: number): number[] {
  const list: number[] = [];
  for (let i = 0; i < count; i++) list.push(i);
  return list;
}

/** The nearest powers of two, from 1 up. */
export const powerAbove = (count: number): number => 2 ** Math.ceil(Math.log2(Math.max(count, 1)));
export const powerBelow = (count: number): number => 2 ** Math.floor(Math.log2(Math.max(count, 1)));

export function contiguousStrides(shape: Shape): number[] {
  const strides = shape.slice();
  for (let dim = shape.length - 1, stride = 1; dim >= 0; dim--) {
    strides[dim] = stride;
    stride *= Math.max(shape[dim], 1);
  }
  return strides;
}

/** Gapless strides under which the dimensions lie in `order`, outermost first. */
export function stridesInOrder(shape: Shape, order: readonly number[]): number[] {
  const ordered = contiguousStrides(order.map((dim) => shape[dim]));
  return shape.map((_, dim) => ordered[order.indexOf(dim)]);
}

/** The coordinates of the element at a row-major position. */
export function unravel(position: number, shape: Shape): number[] {
  return contiguousStrides(shape).map((stride, dim) => Math.floor(position / stride) % shape[dim]);
}

/** Turns a dimension that may count from the end into one that does not. A 0-d tensor accepts 0 and -1. */
export function wrapDim(dim: number, rank: number): number {
  const count = Math.max(rank, 1);
  if (dim < -count || dim >= count) {
    throw new IndexError(`dimension ${dim} is out of range (expected ${-count} to ${count - 1})`);
  }
  return dim < 0 ? dim + count : dim;
}

export function wrapDims(dims: readonly number[], rank: number): number[] {
  const wrapped = dims.map((dim) => wrapDim(dim, rank));
  const repeated = wrapped.find((dim, i) => wrapped.indexOf(dim) !== i);
  if (repeated !== undefined) throw new IndexError(`dimension ${repeated} appears twice in ${formatList(dims)}`);
  return wrapped;
}

/** The error for an index outside `subject`, which has `size` places. `origin` says where the index was found. */
export function outOfBounds(index: number | bigint, subject: string, size: number, origin?: string): IndexError {
  const allowed = size === 0 ? "no index is valid" : `expected ${-size} to ${size - 1}`;
  const found = origin === undefined ? "" : `found at ${origin}; `;
  return new IndexError(`index ${index} is out of bounds for ${subject} with size ${size} (${found}${allowed})`);
}

export function wrapIndex(index: number, dim: number, size: number): number {
  if (index < -size || index >= size) throw outOfBounds(index, `dimension ${dim}`, size);
  return index < 0 ? index + size : index;
}

export function broadcastShapes(shapes: readonly Shape[]): number[] {
  const rank = Math.max(0, ...shapes.map((shape) => shape.length));
  const result = range(rank).map(() => 1);
  for (const shape of shapes) {
    shape.forEach((size, i) => {
      const dim = rank - shape.length + i;
      if (result[dim] === 1) result[dim] = size;
      else if (size !== 1 && size !== result[dim]) {
        throw new ShapeError(`shapes ${shapes.map(formatList).join(" and ")} do not broadcast together`);
      }
    });
  }
  return result;
}
