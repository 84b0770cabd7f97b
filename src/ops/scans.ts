/** Each scan is a combiner, and the rule for its result's dtype. */
import { DTYPES, type DType, isComplex, isInexact, requireUnquantized } from "../core/dtype.ts";
import { DTypeError, OverlapError } from "../core/errors.ts";
import { wrapDim } from "../core/shape.ts";
import { View } from "../core/view.ts";
import type { Operand } from "../devices/device.ts";
import { type Combiner, type Extreme, extremeAndPosition, logSumExp, product, sum } from "../kernel/combiners.ts";
import { alignedWith, overlapOf, resultFor } from "./destination.ts";
import { type Operator, operator } from "./operator.ts";
import type { Plan } from "./plan.ts";

function scanInto(plan: Plan, outputs: readonly Operand[], combiner: Combiner, input: Operand, dim: number): void {
  const along = wrapDim(dim, input.rank);
  const source = outputs.reduce((safe, output) => alignedWith(plan, output, safe, "the input"), input);
  // A line of one element is its own sum, product or log-sum-exp.
  if (outputs.length === 1 && source.atLeast1d().shape[along] === 1) plan.copy(outputs[0], source);
  else
    plan.scan(
      outputs.map((output) => output.atLeast1d()),
      combiner,
      [source.atLeast1d()],
      along,
    );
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

function accumulating(
  combinerFor: typeof sum,
): Operator<[out: Operand | undefined, input: Operand, dim: number, asked: DType | undefined]> {
  return operator((plan, out: Operand | undefined, input: Operand, dim: number, asked: DType | undefined) => {
    const dtype = accumulatedDType(input.dtype, asked, out?.dtype);
    requireUnquantized(dtype);
    const result = resultFor(plan, out, dtype, input.shape);
    if (combinerFor === sum && isComplex(dtype) && dtype === input.dtype) {
      // The real and the imaginary parts are two columns of real sums, which need no shuffling apart.
      const [whole, parts] = [result, input].map(partsOf);
      scanInto(plan, [whole], sum(parts.dtype, parts.dtype), parts, wrapDim(dim, input.rank));
    } else scanInto(plan, [result], combinerFor(input.dtype, dtype), input, dim);
    return result;
  });
}

export const cumsum = accumulating(sum);
export const cumprod = accumulating(product);

export const logcumsumexp = operator((plan, out: Operand | undefined, input: Operand, dim: number) => {
  if (!isInexact(input.dtype))
    throw new DTypeError(`the input has dtype ${input.dtype}, expected a float or complex dtype`);
  const result = resultFor(plan, out, input.dtype, input.shape);
  scanInto(plan, [result], logSumExp(input.dtype), input, dim);
  return result;
});

export function scanExtremes(
  plan: Plan,
  values: Operand | undefined,
  indices: Operand | undefined,
  input: Operand,
  dim: number,
  extreme: Extreme,
): readonly [Operand, Operand] {
  if (isComplex(input.dtype)) throw new DTypeError(`the input has dtype ${input.dtype}, whose values have no order`);
  const results = [
    resultFor(plan, values, input.dtype, input.shape),
    resultFor(plan, indices, "int64", input.shape),
  ] as const;
  if (overlapOf(...results) !== "no") throw new OverlapError("out.values and out.indices must not share elements");
  scanInto(plan, results, extremeAndPosition(extreme, input.dtype), input, dim);
  return results;
}

export const cumulativeExtreme = operator(scanExtremes);
