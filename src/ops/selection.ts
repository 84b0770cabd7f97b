/** Which elements an operator reads or writes, said in terms of a target's dimensions and not of its memory. */
import { isInteger } from "../core/dtype.ts";
import { DTypeError } from "../core/errors.ts";
import { planLoops } from "../core/loops.ts";
import { numelOf, outOfBounds, type Shape, unravel } from "../core/shape.ts";
import type { CheckTask, Indexed, Operand } from "../devices/device.ts";

/** One index tensor. */
export interface Pick {
  /** As the caller gave it, and the names under which it and what it indexes appear in an error. */
  readonly given: Operand;
  readonly name: string;
  readonly subject: string;
  /** The same values, broadcast to the selection's shape. */
  readonly index: Operand;
  /** The target's dimensions that it counts through, in row-major order, and the product of their sizes. */
  readonly dims: readonly number[];
  readonly size: number;
  /** Set if the plan itself writes it, so that it cannot be checked beforehand and need not be. */
  readonly isOwn?: boolean;
  /** Set if the value `size` is allowed too, and names no element. Reading there gives zero. */
  readonly mayMiss?: boolean | undefined;
}

/** A 0-d target counts as a vector of one element. */
export interface Selection {
  readonly shape: Shape;
  /** For each dimension of `shape`, the target's dimension that it walks along, if any. */
  readonly follows: readonly (number | undefined)[];
  readonly picks: readonly Pick[];
}

export function requireIndex({ dtype }: Operand, name: string): void {
  if (!isInteger(dtype)) throw new DTypeError(`${name} has dtype ${dtype}, expected an integer dtype`);
}

export function checkOf({ given, name, subject, size }: Pick): CheckTask {
  const index = given.unexpand();
  const originOf = (position: number): string =>
    index.rank === 0 ? name : `${name}[${unravel(position, index.shape).join(", ")}]`;
  return { index, size, fault: (value, position) => outOfBounds(value, subject, size, originOf(position)) };
}

export function indexedOf(target: Operand, { shape, follows, picks }: Selection): Indexed {
  const grid = target.atLeast1d();
  const lookups = picks.map((pick) => {
    const counted = grid.permute(pick.dims);
    const axes = planLoops(counted.shape, [counted.strides], () => "ordered");
    return {
      index: pick.index,
      axes: axes.map(({ size, strides }) => ({ size, stride: strides[0] })),
      check: checkOf(pick),
    };
  });
  return {
    base: grid.restride(
      shape,
      follows.map((dim) => (dim === undefined ? 0 : grid.strides[dim])),
    ),
    lookups,
  };
}

/** The part of `target` that the selection can reach. */
export function reachOf(target: Operand, { shape, follows }: Selection): Operand {
  const grid = target.atLeast1d();
  return grid.crop(grid.shape.map((size, dim) => shape[follows.indexOf(dim)] ?? size));
}

/**
 * Where indices pick whole rows, one entry can stand for a row in tables of counts or of writers. Returns the selection
 * with its rows cut to one element, and the shape of such a table for a target of which it reaches `reach`.
 */
export function withoutRows(selection: Selection, reach: Shape): { places: Selection; tableShape: Shape } {
  const { follows, picks } = selection;
  const isRow = (dim: number): boolean =>
    follows[dim] !== undefined && picks.every(({ index }) => index.strides[dim] === 0);
  const shape = selection.shape.map((size, dim) => (isRow(dim) ? Math.min(size, 1) : size));
  return {
    places: { shape, follows, picks: picks.map((pick) => ({ ...pick, index: pick.index.crop(shape) })) },
    tableShape: reach.map((size, dim) => shape[follows.indexOf(dim)] ?? size),
  };
}

export const isEmpty = ({ shape }: Selection): boolean => numelOf(shape) === 0;
export const mayMiss = ({ picks }: Selection): boolean => picks.some((pick) => pick.mayMiss);
