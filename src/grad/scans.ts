/** Gradients of the scans. Each is a scan from the far end. */
import { type DType, isComplex, isInexact, withoutHalves } from "../core/dtype.ts";
import { wrapDim } from "../core/shape.ts";
import type { Operand } from "../devices/device.ts";
import { type Extreme, linearRecurrence, logSumExp, product, sum } from "../kernel/combiners.ts";
import { elements } from "../ops/addressing.ts";
import { operator } from "../ops/operator.ts";
import type { Plan } from "../ops/plan.ts";
import { accumulatedDType, scanExtremes } from "../ops/scans.ts";
import { requireGrad } from "./common.ts";
import { conjugated, timesConjugate, weighted, weightIn } from "./formulas.ts";
import { scatterBack } from "./indexing.ts";

/** One scan's gradient and input as vectors or more, and the work common to all. */
class Lines {
  readonly grad: Operand;
  readonly input: Operand;
  readonly dim: number;
  readonly result: Operand;

  constructor(
    private readonly plan: Plan,
    grad: Operand,
    input: Operand,
    dim: number,
    asked?: DType,
  ) {
    this.dim = wrapDim(dim, input.rank);
    requireGrad(grad, accumulatedDType(input.dtype, asked), input.shape);
    this.result = plan.allocate(isInexact(input.dtype) ? input.dtype : grad.dtype, input.shape);
    [this.grad, this.input] = [grad.atLeast1d(), input.atLeast1d()];
  }

  /** An integer input has no gradient. */
  get gradients(): readonly [Operand | undefined] {
    return [isInexact(this.input.dtype) ? this.result : undefined];
  }

  /** The gradient for lines of one element, which are their own sums and products. */
  unchanged(): readonly [Operand | undefined] {
    this.plan.copy(this.result.atLeast1d(), this.grad);
    return this.gradients;
  }

  temporary(dtype: DType = withoutHalves(this.grad.dtype)): Operand {
    return this.plan.allocate(dtype, this.grad.shape);
  }

  first(operand: Operand): Operand {
    return operand.narrow(this.dim, 0, Math.min(operand.shape[this.dim], 1));
  }

  allButFirst(operand: Operand): Operand {
    return operand.narrow(this.dim, 1, Math.max(operand.shape[this.dim] - 1, 0));
  }

  allButLast(operand: Operand): Operand {
    return this.allButFirst(operand.reverse(this.dim)).reverse(this.dim);
  }

  /** s[t] = grad[t] + factor[t] * s[t + 1], where `writeFactors` gives the factors of all but the last. */
  backPropagate(writeFactors: (into: Operand) => void): Operand {
    const { plan, dim, grad } = this;
    const sums = this.temporary();
    plan.fill(this.first(sums.reverse(dim)), 0);
    writeFactors(this.allButLast(sums));
    plan.scan([sums.reverse(dim)], linearRecurrence(grad.dtype), [sums.reverse(dim), grad.reverse(dim)], dim);
    return sums;
  }
}

export const ofCumsum = operator((plan, given: Operand, input: Operand, givenDim: number, asked: DType | undefined) => {
  const lines = new Lines(plan, given, input, givenDim, asked);
  const { grad, dim, result } = lines;
  if (grad.shape[dim] === 1) return lines.unchanged();
  plan.scan([result.atLeast1d().reverse(dim)], sum(grad.dtype, grad.dtype), [grad.reverse(dim)], dim);
  return lines.gradients;
});

/** The product before each element, times what comes back from it and after it. Nothing divides, so zeros are safe. */
export const ofCumprod = operator((plan, grad: Operand, input: Operand, givenDim: number, asked: DType | undefined) => {
  const lines = new Lines(plan, grad, input, givenDim, asked);
  if (lines.input.shape[lines.dim] === 1) return lines.unchanged();
  const factors = plan.cast(lines.input, grad.dtype);
  const before = lines.temporary();
  plan.fill(lines.first(before), 1);
  plan.scan([lines.allButFirst(before)], product(grad.dtype, before.dtype), [lines.allButLast(factors)], lines.dim);
  const after = lines.backPropagate((into) => plan.map(into, conjugated, lines.allButFirst(factors)));
  plan.map(lines.result.atLeast1d(), timesConjugate, after, before);
  return lines.gradients;
});

/** Every weight is the exponential of a difference that is at most zero, so nothing overflows. */
export const ofLogcumsumexp = operator((plan, grad: Operand, input: Operand, givenDim: number) => {
  const lines = new Lines(plan, grad, input, givenDim, input.dtype);
  // Rounding the totals would be magnified by the exponential.
  const totals = lines.temporary(isComplex(input.dtype) ? "complex128" : "float64");
  plan.scan([totals], logSumExp(input.dtype), [lines.input], lines.dim);
  const sums = lines.backPropagate((into) =>
    plan.map(into, weightIn, lines.allButLast(totals), lines.allButFirst(totals)),
  );
  plan.map(lines.result.atLeast1d(), weighted, sums, lines.input, totals);
  return lines.gradients;
});

export const ofCumulativeExtreme = operator((plan, grad: Operand, input: Operand, dim: number, extreme: Extreme) => {
  requireGrad(grad, input.dtype, input.shape);
  const [, indices] = scanExtremes(plan, undefined, undefined, input, dim, extreme);
  return [scatterBack(plan, grad, input, elements(plan, input, dim, indices))] as const;
});
