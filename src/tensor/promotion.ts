/** Which dtype a mix of tensors and plain data is computed in. */
import { dtypeOfArray, isTypedArray } from "../core/arrays.ts";
import { type DType, promote, promoteWeakly } from "../core/dtype.ts";
import { isScalar, weakDTypeOf } from "../core/scalar.ts";
import type { Device, Stored } from "../devices/device.ts";
import { valuesOn, viewOf } from "./operands.ts";
import { Tensor } from "./tensor.ts";
import { forEachCheckedRow, inferDType, uploadAs } from "./upload.ts";

const joined = (a: DType | undefined, b: DType): DType => (a === undefined ? b : promote(a, b));

/** Anything that is no scalar counts for nothing here, and is refused as it is uploaded. */
function weakDTypeOfData(device: Device, data: unknown): DType {
  if (isScalar(data)) return weakDTypeOf(data);
  let dtype: DType = "bool";
  forEachCheckedRow(device, data, (row) => {
    if (isTypedArray(row)) dtype = promoteWeakly(dtype, dtypeOfArray(row));
    else
      for (let i = 0; i < row.length; i++) {
        const value = row[i];
        if (isScalar(value)) dtype = promoteWeakly(dtype, weakDTypeOf(value));
      }
  });
  return dtype;
}

/**
 * PyTorch's rule: tensors with dimensions decide, then 0-d tensors, then scalars, and each rank counts only if it is of a
 * higher kind than those before. Beside a tensor, plain and typed arrays rank as scalars do.
 */
export function commonDType(device: Device, operands: readonly unknown[]): DType {
  let strong: DType | undefined;
  let middle: DType | undefined;
  let weak: DType = "bool";
  const hasTensor = operands.some(Tensor.handleOf);
  for (const operand of operands) {
    if (Tensor.handleOf(operand)) {
      const { dtype, rank } = viewOf(operand);
      if (rank > 0) strong = joined(strong, dtype);
      else middle = joined(middle, dtype);
    } else if (hasTensor || isScalar(operand)) weak = promoteWeakly(weak, weakDTypeOfData(device, operand));
    else strong = joined(strong, inferDType(device, operand));
  }
  const lesser = middle === undefined ? weak : promoteWeakly(middle, weak);
  return strong === undefined ? lesser : promoteWeakly(strong, lesser);
}

/** A tensor as it is, or plain data as `dtype`. */
export function operandOf(device: Device, operand: unknown, dtype: DType): Stored {
  return Tensor.handleOf(operand) ? valuesOn(device, viewOf(operand)) : uploadAs(device, operand, dtype);
}

/** Two operands, and the dtype that they promote to. */
export function promotedPair(device: Device, a: unknown, b: unknown): [Stored, Stored, DType] {
  const dtype = commonDType(device, [a, b]);
  return [operandOf(device, a, dtype), operandOf(device, b, dtype), dtype];
}
