/** Each scan is a combiner, and the rule for its result's dtype. */
import {
  counterDType,
  DTYPES,
  type DType,
  isComplex,
  isInexact,
  requireDType,
  requireOrdered,
  requireUnquantized,
} from "../core/dtype.ts";
import { DTypeError } from "../core/errors.ts";
import { wrapDim } from "../core/shape.ts";
import { View } from "../core/view.ts";
import type { Operand } from "../devices/device.ts";
import { type Combiner, type Extreme, extremeAndPosition, product, sum } from "../kernel/combiners.ts";
import { logSumExp } from "../kernel/logsumexp.ts";
import { linearRecurrence } from "../kernel/recurrence.ts";
import { countingDown, ignoringStarts, restarting } from "../kernel/segments.ts";
import { alignedWith, apartFrom, pairFor, resultFor } from "./destination.ts";
import { type Operator, operator } from "./operator.ts";
import type { Plan } from "./plan.ts";

/** The way that a scan takes. It starts afresh at each element for which `restart` is true. */
export type Course = [dim: number, reverse: boolean, exclusive: boolean, restart: Operand | undefined];

export const firstOf = (line: Operand, dim: number): Operand => line.narrow(dim, 0, Math.min(line.shape[dim], 1));
export const allButFirst = (line: Operand, dim: number): Operand =>
  line.narrow(dim, 1, Math.max(line.shape[dim] - 1, 0));
export const allButLast = (line: Operand, dim: number): Operand =>
  line.narrow(dim, 0, Math.max(line.shape[dim] - 1, 0));

/** The inputs are broadcast to the outputs. `neutral` is what an exclusive scan starts with. */
export function scanInto(
  plan: Plan,
  results: readonly Operand[],
  combiner: Combiner,
  given: readonly Operand[],
  course: Course,
  neutral = 0,
): void {
  const [givenDim, reverse, exclusive, restart] = course;
  const dim = wrapDim(givenDim, results[0].rank);
  if (restart) requireDType("restart", restart.dtype, "bool");
  const inTurn = (operand: Operand): Operand => (reverse ? operand.atLeast1d().reverse(dim) : operand.atLeast1d());
  const safe = (operand: Operand, name: string): Operand =>
    inTurn(results.reduce((apart, result) => alignedWith(plan, result, apart, name), operand));
  const [outputs, inputs] = [results.map(inTurn), given.map((input) => safe(input, "the input"))];
  const masks = restart ? [safe(restart, "restart")] : [];
  if (!exclusive) {
    const masked = combiner.hasLinks ? ignoringStarts(restarting(combiner), 0) : restarting(combiner);
    plan.scan(outputs, restart ? masked : combiner, [...inputs, ...masks], dim);
    return;
  }

  // That is the inclusive scan of the elements one place back.
  const rest = allButFirst(outputs[0], dim);
  const earlier = inputs.map((input) => apartFrom(plan, rest, allButLast(input, dim), "the input", "copy"));
  const shifted = [...earlier, ...masks.map((mask) => allButFirst(mask, dim))];
  plan.scan([rest], restart ? ignoringStarts(restarting(combiner), neutral) : combiner, shifted, dim);
  plan.fill(firstOf(outputs[0], dim), neutral);
}

/** For scans in which a line of one element is its own result. */
function accumulateInto(
  plan: Plan,
  result: Operand,
  combiner: Combiner,
  input: Operand,
  course: Course,
  neutral: number,
): void {
  const [dim, , exclusive, restart] = course;
  const isCopy = !exclusive && !restart && input.atLeast1d().shape[wrapDim(dim, input.rank)] === 1;
  if (isCopy) plan.copy(result, alignedWith(plan, result, input, "the input"));
  else scanInto(plan, [result], combiner, [input], course, neutral);
}

/** As in PyTorch: the dtype asked for, or else the destination's, or else the input's with integers made int64. */
export function accumulatedDType(input: DType, asked: DType | undefined, destination?: DType): DType {
  return asked ?? destination ?? (isInexact(input) ? input : "int64");
}

/** A complex view as real, with a last dimension for the two parts. */
function partsOf(complex: Operand): Operand {
  const { storage, dtype, shape, strides, offset } = complex.atLeast1d();
  return new View(storage, DTYPES[dtype].part, [...shape, 2], [...strides.map((stride) => 2 * stride), 1], 2 * offset);
}

export type Accumulating = Operator<[out: Operand | undefined, input: Operand, asked: DType | undefined, ...Course]>;

function accumulating(combinerFor: typeof sum, neutral: number): Accumulating {
  return operator((plan, out: Operand | undefined, input: Operand, asked: DType | undefined, ...course: Course) => {
    const dtype = accumulatedDType(input.dtype, asked, out?.dtype);
    requireUnquantized(dtype);
    const result = resultFor(plan, out, dtype, input.shape);
    const [dim, reverse, exclusive, restart] = course;
    if (combinerFor === sum && isComplex(dtype) && dtype === input.dtype && !restart) {
      // The real and the imaginary parts are two columns of real sums, which need no shuffling apart.
      const [whole, parts] = [result, input].map(partsOf);
      accumulateInto(
        plan,
        whole,
        sum(parts.dtype, parts.dtype),
        parts,
        [wrapDim(dim, input.rank), reverse, exclusive, restart],
        neutral,
      );
    } else accumulateInto(plan, result, combinerFor(input.dtype, dtype), input, course, neutral);
    return result;
  });
}

export const cumsum = accumulating(sum, 0);
export const cumprod = accumulating(product, 1);

export const logcumsumexp = operator((plan, out: Operand | undefined, input: Operand, ...course: Course) => {
  if (!isInexact(input.dtype))
    throw new DTypeError(`the input has dtype ${input.dtype}, expected a float or complex dtype`);
  const result = resultFor(plan, out, input.dtype, input.shape);
  accumulateInto(plan, result, logSumExp(input.dtype, input.dtype), input, course, -Infinity);
  return result;
});

export function scanExtremes(
  plan: Plan,
  values: Operand | undefined,
  indices: Operand | undefined,
  input: Operand,
  extreme: Extreme,
  ...course: Course
): readonly [Operand, Operand] {
  const results = pairFor(plan, values, indices, requireOrdered(input.dtype), input.shape);
  const [dim, reverse] = course;
  const length = input.atLeast1d().shape[wrapDim(dim, input.rank)];
  const combiner = extremeAndPosition(extreme, input.dtype, length);
  if (reverse && length > 0)
    scanInto(plan, results, countingDown(combiner), [input, plan.constant(length - 1, counterDType(length))], course);
  else scanInto(plan, results, combiner, [input], course);
  return results;
}

export const cumulativeExtreme = operator(scanExtremes);

/** h[t] = a[t] * h[t - 1] + b[t], in `dtype`. */
export const linearScan = operator(
  (plan, out: Operand | undefined, b: Operand, a: Operand, dtype: DType, ...course: Course) => {
    const result = resultFor(plan, out, dtype, b.shape);
    scanInto(plan, [result], linearRecurrence(dtype, a.dtype), [a, b], course);
    return result;
  },
);

export type CustomScan = Operator<[out: Operand | undefined, input: Operand, dtype: DType, ...Course]>;

export function customScan(combinerFor: (from: DType, to: DType) => Combiner): CustomScan {
  return operator((plan, out: Operand | undefined, input: Operand, dtype: DType, ...course: Course) => {
    const result = resultFor(plan, out, dtype, input.shape);
    scanInto(plan, [result], combinerFor(input.dtype, dtype), [input], course);
    return result;
  });
}
