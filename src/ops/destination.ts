/** The rules for memory that the caller gives us to write: it has the right form, and writing it corrupts nothing. */
import { type DType, requireDType, widthOf } from "../core/dtype.ts";
import { formatList, OverlapError, ShapeError } from "../core/errors.ts";
import { type Overlap, overlap, selfOverlap } from "../core/overlap.ts";
import { type Shape, type Strides, sameList } from "../core/shape.ts";
import type { Operand } from "../devices/device.ts";
import { isArgument, type Plan } from "./plan.ts";

export function wrongShape(name: string, actual: Shape, expected: Shape): ShapeError {
  return new ShapeError(`${name} has shape ${formatList(actual)}, expected ${formatList(expected)}`);
}

export function requireShapeOf(name: string, actual: Shape, expected: Shape): void {
  if (!sameList(actual, expected)) throw wrongShape(name, actual, expected);
}

export function requireWritable(destination: Operand): Operand {
  const found = selfOverlap(destination);
  if (found === "no") return destination;
  const claim = found === "yes" ? "has" : "is too irregular to rule out";
  throw new OverlapError(
    `the destination ${claim} several positions that name one element, as a broadcast view does; clone() it`,
  );
}

/** `out` once it is checked, or new memory if there is none. */
export function resultFor(
  plan: Plan,
  out: Operand | undefined,
  dtype: DType,
  shape: Shape,
  strides?: Strides,
): Operand {
  if (out === undefined) return plan.allocate(dtype, shape, strides);
  requireDType("the destination", out.dtype, dtype);
  requireShapeOf("the destination", out.shape, shape);
  return requireWritable(out);
}

/** The same for a result whose layout follows the first of `inputs` that is not broadcast. */
export function broadcastResultFor(
  plan: Plan,
  out: Operand | undefined,
  dtype: DType,
  shape: Shape,
  inputs: readonly Operand[],
): Operand {
  const leader = inputs.map((input) => input.expand(shape)).find((input) => input.unexpand().numel === input.numel);
  return resultFor(plan, out, dtype, shape, leader?.denseStrides);
}

/** The same for values and their int64 positions. */
export function pairFor(
  plan: Plan,
  values: Operand | undefined,
  indices: Operand | undefined,
  dtype: DType,
  shape: Shape,
): readonly [Operand, Operand] {
  const results = [resultFor(plan, values, dtype, shape), resultFor(plan, indices, "int64", shape)] as const;
  if (overlapOf(...results) !== "no") throw new OverlapError("out.values and out.indices must not share elements");
  return results;
}

/** Bytes from the start of `a`'s slot to the start of `b`'s, if they are in one storage. */
function shiftBetween(a: Operand, b: Operand): number | undefined {
  const shared = isArgument(a) && isArgument(b) && a.storage.origin === b.storage.origin;
  return shared ? b.storage.shift - a.storage.shift : undefined;
}

function overlapOf(a: Operand, b: Operand): Overlap {
  const shift = shiftBetween(a, b);
  return shift === undefined ? "no" : overlap(a, b, shift);
}

/** Whether each position of the two names the same bytes. */
export function isSameView(a: Operand, b: Operand): boolean {
  const width = widthOf(a.dtype);
  return (
    width === widthOf(b.dtype) &&
    shiftBetween(a, b) === (a.offset - b.offset) * width &&
    sameList(a.shape, b.shape) &&
    a.shape.every((size, dim) => size === 1 || a.strides[dim] === b.strides[dim])
  );
}

/** What to do about an input that shares elements with the destination. */
export type OnOverlap = "throw" | "copy";

/** `input`, or a copy of it, that writing `destination` leaves as it is. */
export function apartFrom(
  plan: Plan,
  destination: Operand,
  input: Operand,
  name: string,
  onOverlap: OnOverlap = "throw",
): Operand {
  const found = overlapOf(destination, input);
  if (found === "yes" && onOverlap === "throw") {
    throw new OverlapError(`the destination shares elements with ${name}; clone() one of them`);
  }
  return found === "no" ? input : plan.snapshot(input);
}

/** Like `apartFrom`, for work that reads each position before it writes it. `input` is broadcast first. */
export function alignedWith(
  plan: Plan,
  destination: Operand,
  input: Operand,
  name: string,
  onOverlap?: OnOverlap,
): Operand {
  const expanded = input.expand(destination.shape);
  return isSameView(destination, expanded) ? expanded : apartFrom(plan, destination, expanded, name, onOverlap);
}
