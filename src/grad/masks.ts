/** Gradients of the operators that take a mask. */
import { type DType, requireDType } from "../core/dtype.ts";
import type { Operand } from "../devices/device.ts";

import { coveredBy, fitting, maskedShape, place } from "../ops/masks.ts";
import { operator } from "../ops/operator.ts";
import { orderedMask } from "../ops/repack.ts";
import { gradientOf, requireGrad } from "./common.ts";
import { keepIfClear, keepIfSet } from "./formulas.ts";

/** Also serves `maskedFill`, which is `where(mask, value, input)`. An operand that is left out gets no gradient. */
export const ofWhere = operator(
  (plan, grad: Operand, condition: Operand, a: Operand | undefined, b: Operand | undefined, dtype: DType) => {
    requireGrad(grad, dtype, maskedShape(condition, ...[a, b].filter((operand) => operand !== undefined)));
    return [
      a && gradientOf(plan, a, grad, (into) => plan.map(into, keepIfSet, grad, condition)),
      b && gradientOf(plan, b, grad, (into) => plan.map(into, keepIfClear, grad, condition)),
    ] as const;
  },
);

export const ofMaskedSelect = operator((plan, grad: Operand, input: Operand, mask: Operand) => {
  requireGrad(grad, input.dtype, [grad.numel]);
  return gradientOf(plan, input, input.expand(maskedShape(mask, input)), (into) => {
    place(plan, plan.fill(into, 0), mask, grad, fitting("grad", grad.shape));
  }) as Operand;
});

export const ofMaskedScatter = operator((plan, grad: Operand, input: Operand, mask: Operand, source: Operand) => {
  requireGrad(grad, input.dtype, maskedShape(mask, input));
  requireDType("the source", source.dtype, input.dtype);
  const ofSource = plan.fill(plan.allocate(source.dtype, source.shape), 0);
  const action = { kind: "select", values: grad, packed: ofSource.storage } as const;
  plan.compact(orderedMask(plan, mask.expand(grad.shape)), action, coveredBy(source));
  return [gradientOf(plan, input, grad, (into) => plan.map(into, keepIfClear, grad, mask)), ofSource] as const;
});
