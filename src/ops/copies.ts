/** Operators that move or convert every element. */
import { DTYPES, type DType, integerRange, isFloat } from "../core/dtype.ts";
import { DTypeError } from "../core/errors.ts";
import { type Shape, wrapDims } from "../core/shape.ts";
import type { Operand, Stored } from "../devices/device.ts";
import * as formulas from "../kernel/formulas.ts";
import { withoutLeadingOnes } from "./addressing.ts";
import { alignedWith, apartFrom, isSameView, requireWritable, resultFor } from "./destination.ts";
import { operator } from "./operator.ts";

/** A copy that keeps a dense input's stride order. */
export const clone = operator((plan, input: Operand, dtype: DType) => plan.clone(input, dtype));

/** The same for a 0-d value, which the device refuses if `dtype` cannot hold it. */
export const checkedCast = operator((plan, value: Operand, dtype: DType) => {
  const fault = (): DTypeError => new DTypeError(`${dtype} cannot hold the value of the ${value.dtype} tensor`);
  if (dtype !== "bool") plan.require(plan.map(plan.allocate("int32", []), formulas.misfit(dtype), value), fault);
  return plan.clone(value, dtype);
});

const rowMajorCopy = operator((plan, input: Operand, dtype: DType) =>
  plan.copy(plan.allocate(dtype, input.shape), input),
);

/** The input itself if it is contiguous and has this dtype. */
export function contiguous(input: Stored, dtype: DType = input.dtype): Stored {
  return dtype === input.dtype && input.isContiguous() ? input : rowMajorCopy(input, dtype);
}

/** A view if there is one. `shape` has the input's number of elements. */
export function reshape(input: Stored, shape: Shape): Stored {
  return input.reshape(shape) ?? (contiguous(input).reshape(shape) as Stored);
}

/** Broadcasts and converts `source`, and acts as if it had been copied first. */
export const assign = operator((plan, destination: Operand, source: Operand) => {
  requireWritable(destination);
  const values = source.numel === 1 ? plan.cast(source, destination.dtype) : source;
  const aligned = alignedWith(plan, destination, withoutLeadingOnes(values), "the source", "copy");
  return isSameView(destination, aligned) && aligned.dtype === destination.dtype
    ? destination
    : plan.copy(destination, aligned);
});

export const flip = operator((plan, out: Operand | undefined, input: Operand, dims: readonly number[]) => {
  const reversed = wrapDims(dims, input.rank).reduce(
    (view, dim) => (input.rank === 0 ? view : view.reverse(dim)),
    input,
  );
  const result = resultFor(plan, out, input.dtype, input.shape, input.denseStrides);
  return plan.copy(result, apartFrom(plan, result, reversed, "the input"));
});

/** `scale` and `zeroPoint` are 0-d float64, here and in `dequantize`. */
export const quantize = operator((plan, input: Operand, dtype: DType, scale: Operand, zeroPoint: Operand) => {
  if (!isFloat(input.dtype)) throw new DTypeError(`only floats can be quantized, got ${input.dtype}`);
  const result = plan.allocate(dtype, input.shape, input.denseStrides);
  plan.map(result.retype(DTYPES[dtype].part), formulas.quantize(...integerRange(dtype)), input, scale, zeroPoint);
  return result;
});

export const dequantize = operator((plan, input: Operand, scale: Operand, zeroPoint: Operand) => {
  const result = plan.allocate("float32", input.shape, input.denseStrides);
  return plan.map(result, formulas.dequantize, input.retype(DTYPES[input.dtype].part), scale, zeroPoint);
});
