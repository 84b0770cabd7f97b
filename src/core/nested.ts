/** Between nested JavaScript arrays and flat, row-major data. */
import { isTypedArray } from "./arrays.ts";
import { ArgumentError, describe, formatList, ShapeError } from "./errors.ts";
import { MAX_RANK, type Shape, unravel } from "./shape.ts";

/** A value, or arrays of values nested to any depth. */
export type Nested<Leaf> = Leaf | readonly Nested<Leaf>[];

export function isList(value: unknown): value is ArrayLike<unknown> {
  return Array.isArray(value) || isTypedArray(value);
}

/** The shape that the first element at each depth suggests. {@link forEachRow} holds the others to it. */
export function shapeOfNested(data: unknown): number[] {
  const path: unknown[] = [];
  const shape: number[] = [];
  for (let level = data; isList(level); level = level[0]) {
    if (path.includes(level)) throw new ArgumentError("the nested array contains itself");
    if (path.length === MAX_RANK) throw new ShapeError(`the array is nested deeper than ${MAX_RANK} dimensions`);
    path.push(level);
    shape.push(level.length);
  }
  return shape;
}

/** The error for finding `found` as the entry at a row-major `position` among those at `depth`. */
export function raggedError(found: unknown, shape: Shape, depth: number, position: number): ShapeError {
  const expected = depth < shape.length ? `an array of length ${shape[depth]}` : "a single value";
  const where = formatList(unravel(position, shape.slice(0, depth)));
  return new ShapeError(`the nested array is ragged: expected ${expected} at ${where}, got ${describe(found)}`);
}

/** Calls `visit` with each innermost array and the position of its first element. A lone value is a row of one. */
export function forEachRow(data: unknown, shape: Shape, visit: (row: ArrayLike<unknown>, start: number) => void): void {
  const descend = (level: unknown, depth: number, position: number): void => {
    const size = shape[depth];
    if (!isList(level) || level.length !== size) throw raggedError(level, shape, depth, position);
    if (depth === shape.length - 1) visit(level, position * size);
    else for (let i = 0; i < size; i++) descend(level[i], depth + 1, position * size + i);
  };
  if (shape.length === 0) visit([data], 0);
  else descend(data, 0, 0);
}

/** Builds nested arrays of the given shape from the value at each row-major position. */
export function nest<Leaf>(shape: Shape, leafAt: (position: number) => Leaf): Nested<Leaf> {
  const build = (depth: number, position: number): Nested<Leaf> => {
    if (depth === shape.length) return leafAt(position);
    const level = new Array<Nested<Leaf>>(shape[depth]);
    for (let i = 0; i < level.length; i++) level[i] = build(depth + 1, position * level.length + i);
    return level;
  };
  return build(0, 0);
}
