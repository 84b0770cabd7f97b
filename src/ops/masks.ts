/** Operators that take a mask, or make positions from one. */

import { type DType, requireDType } from "../core/dtype.ts";
import { ShapeError } from "../core/errors.ts";
import { broadcastShapes, type Shape, sameList } from "../core/shape.ts";
import type { View } from "../core/view.ts";
import type { CompactAction, CountRule, Operand, Slot } from "../devices/device.ts";

import { either } from "../kernel/formulas.ts";
import {
  alignedWith,
  apartFrom,
  broadcastResultFor,
  isSameView,
  type OnOverlap,
  requireWritable,
  resultFor,
  wrongShape,
} from "./destination.ts";
import { operator } from "./operator.ts";
import type { Counted, Plan } from "./plan.ts";
import { orderedMask, orderedValues } from "./repack.ts";

/** The shape that a mask and what it masks broadcast to. */
export function maskedShape(mask: View<unknown>, ...others: View<unknown>[]): Shape {
  requireDType("the mask", mask.dtype, "bool");
  return broadcastShapes([...others, mask].map(({ shape }) => shape));
}

/** Moves bits, so `a` and `b` have the output's dtype. */
function choose(plan: Plan, output: Operand, mask: Operand, a: Operand, b: Operand): Operand {
  plan.map(output.bits, either, mask, a.bits, b.bits);
  return output;
}

export const where = operator(
  (plan, out: Operand | undefined, condition: Operand, a: Operand, b: Operand, dtype: DType) => {
    const shape = maskedShape(condition, a, b);
    const result = broadcastResultFor(plan, out, dtype, shape, [condition, a, b]);
    const [ifTrue, ifFalse] = [a, b].map((input, i) =>
      plan.cast(alignedWith(plan, result, input, i === 0 ? "a" : "b"), dtype),
    );
    return choose(plan, result, alignedWith(plan, result, condition, "the condition"), ifTrue, ifFalse);
  },
);

/** `value` is 0-d. To work in place, pass the input as `out`. */
export const maskedFill = operator(
  (plan, out: Operand | undefined, input: Operand, mask: Operand, value: Operand, onOverlap: OnOverlap) => {
    const shape = maskedShape(mask, input);
    const result = resultFor(plan, out, input.dtype, shape, input.expand(shape).denseStrides);
    const filler = apartFrom(plan, result, plan.cast(value, input.dtype), "the value", "copy");
    const chosen = alignedWith(plan, result, mask, "the mask", onOverlap);
    // No vector covers elements with gaps between them, so only the chosen ones are visited.
    const hasGaps = result.strides.every((stride, dim) => Math.abs(stride) > 1 || result.shape[dim] === 1);
    if (hasGaps && !plan.isOnGpu && isSameView(result, input))
      place(plan, result, chosen, filler.expand([result.numel]));
    else choose(plan, result, chosen, filler, alignedWith(plan, result, input, "the input"));
    return result;
  },
);

/** The rule that a mask chooses just as many elements as `given` has rows, and that its shape is then the right one. */
export function fitting(name: string, given: Shape, shapeFor = (count: number): Shape => [count]): CountRule {
  const [rows = 0] = given;
  return {
    least: rows,
    most: sameList(given, shapeFor(rows)) ? rows : -1,
    fault: (count) => wrongShape(name, given, shapeFor(count)),
  };
}

/** The rule that `source` has an element for each that a mask chooses. */
export function coveredBy({ numel }: Operand): CountRule {
  const fault = (count: number): ShapeError =>
    new ShapeError(`the mask chooses ${count} elements, but the source has only ${numel}`);
  return { least: 0, most: numel, fault };
}

/** Packs into new memory, or into an `out` whose shape must turn out to be right. */
function packInto(
  plan: Plan,
  out: Operand | undefined,
  dtype: DType,
  shapeFor: (count: number) => Shape,
  givenMask: Operand,
  actionFor: (packed: Slot) => CompactAction,
): Operand | Counted {
  const mask = orderedMask(plan, givenMask);
  if (out === undefined) return plan.compactInto(dtype, shapeFor, mask, actionFor);
  const packed = out.isContiguous() ? out : plan.allocate(dtype, out.shape);
  plan.compact(mask, actionFor(packed.storage), fitting("the destination", out.shape, shapeFor));
  return packed === out ? out : plan.copy(out, packed);
}

/** Checks `out` as far as can be done before the count is known, and returns the inputs, apart from it. */
function inputsFor(plan: Plan, out: Operand | undefined, dtype: DType, inputs: Record<string, Operand>): Operand[] {
  const result = out && resultFor(plan, out, dtype, out.shape);
  return Object.entries(inputs).map(([name, input]) =>
    result ? apartFrom(plan, result, input, `the ${name}`) : input,
  );
}

export const maskedSelect = operator((plan, out: Operand | undefined, givenInput: Operand, givenMask: Operand) => {
  const shape = maskedShape(givenMask, givenInput);
  const [input, mask] = inputsFor(plan, out, givenInput.dtype, { input: givenInput, mask: givenMask });
  const values = orderedValues(plan, input.expand(shape));
  return packInto(
    plan,
    out,
    input.dtype,
    (count) => [count],
    mask.expand(shape),
    (packed) => ({ kind: "select", values, packed }),
  );
});

/** Writes the elements of `source`, in order, where the mask is set. */
export function place(plan: Plan, values: Operand, mask: Operand, source: Operand, rule?: CountRule): void {
  const packed = plan.reshape(source, [source.numel]);
  plan.compact(orderedMask(plan, mask.expand(values.shape)), { kind: "place", values, packed }, rule);
}

/** To work in place, pass the input as `out`. */
export const maskedScatter = operator(
  (plan, out: Operand | undefined, input: Operand, mask: Operand, source: Operand) => {
    requireDType("the source", source.dtype, input.dtype);
    const shape = maskedShape(mask, input);
    // Another destination is written last, once the source is known to be long enough.
    const isInPlace = out !== undefined && isSameView(out, input);
    const result = isInPlace ? resultFor(plan, out, input.dtype, shape) : plan.clone(input.expand(shape));
    const values = apartFrom(plan, out ?? result, source, "the source");
    place(plan, result, alignedWith(plan, result, mask, "the mask"), values, coveredBy(source));
    return out === undefined || isInPlace ? result : plan.copy(resultFor(plan, out, input.dtype, shape), result);
  },
);

/** `x[mask] = values`, for a mask of x's shape and a vector of values. */
export const assignMasked = operator((plan, input: Operand, mask: Operand, source: Operand) => {
  const result = requireWritable(input);
  const values = apartFrom(plan, result, plan.cast(source, input.dtype), "the value", "copy");

  place(plan, result, alignedWith(plan, result, mask, "the mask", "copy"), values, fitting("the value", source.shape));
  return result;
});

export const nonzero = operator((plan, out: Operand | undefined, given: Operand) => {
  const [input] = inputsFor(plan, out, "int64", { input: given });
  const { shape, rank } = input;
  return packInto(
    plan,
    out,
    "int64",
    (count) => [count, rank],
    input,
    (packed) => (rank === 0 ? { kind: "count", total: undefined } : { kind: "locate", shape, packed }),
  );
});

/** The row-major positions at which a mask is set. */
export const flatNonzero = operator((plan, out: Operand | undefined, mask: Operand) =>
  packInto(
    plan,
    out,
    "int64",
    (count) => [count],
    mask,
    (packed) => ({ kind: "locate", shape: [mask.numel], packed }),
  ),
);
