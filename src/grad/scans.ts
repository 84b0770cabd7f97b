/** Gradients of the scans. Each is a scan from the far end. */
import { type DType, isInexact, requireDType, withoutHalves } from "../core/dtype.ts";
import { wrapDim } from "../core/shape.ts";
import type { Operand } from "../devices/device.ts";
import { type Combiner, type Extreme, farProduct, sum } from "../kernel/combiners.ts";
import { logSumExp } from "../kernel/logsumexp.ts";
import { farRecurrence, linearRecurrence } from "../kernel/recurrence.ts";
import { cutAtZeros } from "../kernel/segments.ts";
import { elements } from "../ops/addressing.ts";
import { operator } from "../ops/operator.ts";
import type { Plan } from "../ops/plan.ts";
import { widestLike } from "../ops/reduce.ts";
import {
  accumulatedDType,
  allButFirst,
  allButLast,
  type Course,
  firstOf,
  scanExtremes,
  scanInto,
} from "../ops/scans.ts";
import { requireGrad } from "./common.ts";
import { conjugated, keepIfClear, timesEarlierFactors, weighted, weightIn } from "./formulas.ts";
import { scatterBack } from "./indexing.ts";

/** One scan, turned so that it runs forwards and is inclusive, and the work common to all. */
class Lines {
  readonly dim: number;
  readonly grad: Operand;
  readonly input: Operand;
  /** The input's gradient. */
  readonly output: Operand;
  /** An integer input has no gradient. */
  readonly gradients: readonly [Operand | undefined];

  readonly #restart: Operand | undefined;

  constructor(
    private readonly plan: Plan,
    grad: Operand,
    input: Operand,
    asked: DType | undefined,
    [givenDim, reverse, exclusive, restart]: Course,
  ) {
    const dim = wrapDim(givenDim, input.rank);
    requireGrad(grad, accumulatedDType(input.dtype, asked), input.shape);
    if (restart) requireDType("restart", restart.dtype, "bool");
    const result = plan.allocate(isInexact(input.dtype) ? input.dtype : grad.dtype, input.shape);
    const turned = (operand: Operand): Operand => (reverse ? operand.atLeast1d().reverse(dim) : operand.atLeast1d());
    [this.dim, this.input, this.output] = [dim, turned(input), turned(result)];
    this.gradients = [isInexact(input.dtype) ? result : undefined];
    this.#restart = restart && turned(restart.expand(input.shape));
    this.grad = exclusive ? this.#advanced(turned(grad), this.#restart) : turned(grad);
  }

  /** Lines of one element are their own sums and products. */
  get areSingle(): boolean {
    return this.input.shape[this.dim] === 1;
  }

  temporary(dtype: DType): Operand {
    return this.plan.allocate(dtype, this.grad.shape);
  }

  scan(output: Operand, combiner: Combiner, input: Operand, exclusive = false, neutral = 0): Operand {
    scanInto(this.plan, [output], combiner, [input], [this.dim, false, exclusive, this.#restart], neutral);
    return output;
  }

  /** From the end of each segment to its start. */
  scanBack(output: Operand, combiner: Combiner, inputs: readonly Operand[]): Operand {
    const ends = this.#restart && this.#advanced(this.#restart);
    scanInto(this.plan, [output], combiner, inputs, [this.dim, true, false, ends]);
    return output;
  }

  /** Fills `sums` with s[t] = grad[t] + factor[t] * s[t + 1], where `writeFactors` gives the factors of all but the last. */
  backPropagate(sums: Operand, writeFactors: (into: Operand) => void): Operand {
    const { dim, grad } = this;
    const dtype = withoutHalves(grad.dtype);
    const isFar = sums.dtype !== dtype;
    const factors = isFar ? this.temporary(dtype) : sums;
    writeFactors(allButLast(factors, dim));
    const recurrence = isFar ? farRecurrence(grad.dtype) : linearRecurrence(grad.dtype, dtype);
    return this.scanBack(sums, cutAtZeros(recurrence), [factors, grad]);
  }

  /** Each element's successor, or zero if there is none or `starts` is set there. */
  #advanced(line: Operand, starts?: Operand): Operand {
    const { plan, dim } = this;
    const result = plan.allocate(line.dtype, line.shape);
    plan.fill(firstOf(result.reverse(dim), dim), 0);
    if (starts) plan.map(allButLast(result, dim), keepIfClear, allButFirst(line, dim), allButFirst(starts, dim));
    else plan.copy(allButLast(result, dim), allButFirst(line, dim));
    return result;
  }
}

export const ofCumsum = operator(
  (plan, given: Operand, input: Operand, asked: DType | undefined, ...course: Course) => {
    const lines = new Lines(plan, given, input, asked, course);
    const { grad, output } = lines;
    if (lines.areSingle) plan.copy(output, grad);
    else lines.scanBack(output, sum(grad.dtype, grad.dtype), [grad]);
    return lines.gradients;
  },
);

/** The product before each element, times what comes back from it and after it. Nothing divides, and nothing passes a zero. */
export const ofCumprod = operator(
  (plan, grad: Operand, input: Operand, asked: DType | undefined, ...course: Course) => {
    const lines = new Lines(plan, grad, input, asked, course);
    if (lines.areSingle) plan.copy(lines.output, lines.grad);
    else {
      const factors = plan.cast(lines.input, grad.dtype);
      // Either half may be out of range where their product is not.
      const wide = widestLike(grad.dtype);
      const [before, after] = [lines.temporary(wide), lines.temporary(wide)];
      lines.scan(before, farProduct(grad.dtype), factors, true, 1);
      lines.backPropagate(after, (into) => plan.map(into, conjugated, allButFirst(factors, lines.dim)));
      plan.map(lines.output, timesEarlierFactors, after, before);
    }
    return lines.gradients;
  },
);

/** Every weight is the exponential of a difference that is at most zero, so nothing overflows. */
export const ofLogcumsumexp = operator((plan, grad: Operand, input: Operand, ...course: Course) => {
  const lines = new Lines(plan, grad, input, input.dtype, course);
  // Rounding the totals would be magnified by the exponential.
  const wide = widestLike(input.dtype);
  const totals = lines.scan(lines.temporary(wide), logSumExp(input.dtype, wide), lines.input);
  const sums = lines.backPropagate(lines.temporary(withoutHalves(input.dtype)), (into) =>
    plan.map(into, weightIn, allButLast(totals, lines.dim), allButFirst(totals, lines.dim)),
  );
  plan.map(lines.output, weighted, sums, lines.input, totals);
  return lines.gradients;
});

export const ofCumulativeExtreme = operator(
  (plan, grad: Operand, input: Operand, extreme: Extreme, ...course: Course) => {
    requireGrad(grad, input.dtype, input.shape);
    const [, indices] = scanExtremes(plan, undefined, undefined, input, extreme, ...course);
    return [scatterBack(plan, grad, input, elements(plan, input, course[0], indices))] as const;
  },
);
