/** Softmax: each element's exponential as a share of its line's. The greatest is taken away first, so none overflows. */
import { type DType, isFloat, withoutHalves } from "../core/dtype.ts";
import { DTypeError } from "../core/errors.ts";
import { wrapDim } from "../core/shape.ts";
import type { Operand } from "../devices/device.ts";
import { OPERATIONS } from "../kernel/arithmetic.ts";
import { decay, exp } from "../kernel/elementary.ts";
import { type Formula, times } from "../kernel/formulas.ts";
import { softmaxScale } from "../kernel/logsumexp.ts";
import { alignedWith, resultFor } from "./destination.ts";
import { operator } from "./operator.ts";
import type { Plan } from "./plan.ts";
import { extremeInto, sumInto } from "./reduce.ts";

const reciprocal: Formula = { name: "reciprocal", apply: ([x]) => [x.like(1).div(x)] };
const weight: Formula = {
  name: "weight",
  isCostly: true,
  apply: (x, greatest) => exp(OPERATIONS.sub.apply(x, greatest)),
};
/** A line with a NaN has that for its scale. */
const share: Formula = {
  name: "share",
  isCostly: true,
  apply: (x, greatest, scale) => times.apply(OPERATIONS.sub.apply(x, greatest).map(decay), scale),
};

/** Works out each exponential once, and keeps it. */
function byWeights(plan: Plan, result: Operand, input: Operand, dim: number): void {
  const [{ dtype, shape }, wide] = [input, withoutHalves(input.dtype)];
  const greatest = extremeInto(plan, plan.allocate(dtype, shape.with(dim, 1)), input, "max");
  const weights = plan.map(wide === dtype ? result : plan.allocate(wide, shape), weight, input, greatest);
  const totals = sumInto(plan, plan.allocate(wide, greatest.shape), weights);
  plan.map(result, times, weights, plan.map(totals, reciprocal, totals));
}

/** Works out each twice, which on a GPU costs less than the memory that `byWeights` moves. */
function byScales(plan: Plan, result: Operand, input: Operand, dim: number): void {
  const [greatest, scale] = [0, 1].map(() => plan.allocate("float32", input.shape.with(dim, 1)));
  plan.reduce([greatest, scale], softmaxScale, input, dim);
  plan.map(result, share, input, greatest, scale);
}

export const softmax = operator(
  (plan, out: Operand | undefined, given: Operand, givenDim: number, asked: DType | undefined) => {
    const dtype = asked ?? given.dtype;
    if (!isFloat(dtype))
      throw new DTypeError(`this is not defined for ${dtype}; pass {dtype: "float32"} or another float dtype`);
    const dim = wrapDim(givenDim, given.rank);
    const result = resultFor(plan, out, dtype, given.shape);
    if (result.numel === 0) return result;
    const input = plan.cast(alignedWith(plan, result, given, "the input"), dtype);
    const write = plan.isOnGpu && dtype !== "float64" ? byScales : byWeights;
    write(plan, result.atLeast1d(), input.atLeast1d(), dim);
    return result;
  },
);
