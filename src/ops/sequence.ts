import type { DType } from "../core/dtype.ts";
import { contiguousStrides, numelOf, type Shape } from "../core/shape.ts";
import type { Operand } from "../devices/device.ts";
import { progression } from "../kernel/combiners.ts";
import { operator } from "./operator.ts";
import type { Plan } from "./plan.ts";

/** Fills a vector with `first + step * position`. Those two are 0-d, and both int64 or both float64. */
function progress(plan: Plan, output: Operand, first: Operand, step: Operand): Operand {
  const inputs = [first, step].map((scalar) => scalar.expand(output.shape));
  plan.scan([output], progression(first.dtype as "int64" | "float64"), inputs, 0);
  return output;
}

export const arange = operator(progress);

/** Each element's own row-major position. */
export function numbering(plan: Plan, shape: Shape, dtype: DType): Operand {
  const [zero, one] = [0, 1].map((value) => plan.fill(plan.allocate("int64", []), value));
  return progress(plan, plan.allocate(dtype, [numelOf(shape)]), zero, one).restride(shape, contiguousStrides(shape));
}
