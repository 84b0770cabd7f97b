import { type DType, isInexact, requireDType } from "../core/dtype.ts";
import { DTypeError } from "../core/errors.ts";
import type { Shape } from "../core/shape.ts";
import type { View } from "../core/view.ts";
import type { Operand } from "../devices/device.ts";
import { requireShapeOf } from "../ops/destination.ts";
import type { Plan } from "../ops/plan.ts";
import { sumInto } from "../ops/reduce.ts";

/** `grad` must look like the operator's result, and that must be something with a gradient. */
export function requireGrad(grad: View<unknown>, dtype: DType, shape: Shape): void {
  if (!isInexact(dtype))
    throw new DTypeError(`a result of dtype ${dtype} has no gradient; expected a float or complex dtype`);
  requireDType("grad", grad.dtype, dtype);
  requireShapeOf("grad", grad.shape, shape);
}

/**
 * The gradient of `argument`, given that of its broadcast and converted form. `compute` writes the latter where it is
 * told, in `grad`'s dtype and shape. `trim` is what the operator does before it broadcasts. Integers have no gradient.
 */
export function gradientOf(
  plan: Plan,
  argument: Operand,
  grad: Operand,
  compute: (into: Operand) => void,
  trim = (operand: Operand): Operand => operand,
): Operand | undefined {
  if (!isInexact(argument.dtype)) return undefined;
  const result = plan.allocate(argument.dtype, argument.shape);
  gradientInto(plan, trim(result).expand(grad.shape), grad.dtype, compute);
  return result;
}

/** Has `compute` fill `spread`, summing over whatever that broadcasts. */
export function gradientInto(plan: Plan, spread: Operand, dtype: DType, compute: (into: Operand) => void): void {
  const distinct = spread.unexpand();
  if (spread.numel === 0) {
    // Broadcast to nothing, the argument has no effect; its slot still holds elements to clear.
    compute(plan.allocate(dtype, spread.shape));
    plan.fill(spread.crop(spread.shape.map((size, dim) => (spread.strides[dim] === 0 ? 1 : size))), 0);
  } else if (distinct.numel === spread.numel && spread.dtype === dtype) compute(spread);
  else {
    const whole = plan.allocate(dtype, spread.shape);
    compute(whole);
    sumInto(plan, distinct, whole);
  }
}
