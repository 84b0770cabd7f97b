/** Runs an elementwise operator on tensors and plain data. */
import { categoryOf, type DType } from "../core/dtype.ts";
import { DTypeError } from "../core/errors.ts";
import { isScalar, weakDTypeOf } from "../core/scalar.ts";
import { OPERATIONS, type Operation, type OperationName, operandDType } from "../kernel/arithmetic.ts";
import { ELEMENTWISE } from "../ops/elementwise.ts";
import { call, optionsOf } from "./checks.ts";
import { deviceAmong, inPlace, outOf, resultOf } from "./operands.ts";
import { commonDType, operandOf } from "./promotion.ts";
import type { Tensor } from "./tensor.ts";
import type { OutOption } from "./types.ts";
import { uploadScalar } from "./upload.ts";

const PLAIN_NAMES = new Map(Object.keys(OPERATIONS).map((name) => [`${name}_`, name]));

function requireFactorFits(alpha: unknown, dtype: DType): void {
  if (isScalar(alpha) && weakDTypeOf(alpha) === "float32" && categoryOf(dtype) < categoryOf("float32"))
    throw new DTypeError(`alpha is ${alpha}, but the result has dtype ${dtype}, so it must be a whole number`);
}

/** The first operand is a tensor. `alpha` is one more, which has no say in the result's dtype. */
export function compute<D extends DType>(
  name: OperationName,
  out: Tensor | undefined,
  isInPlace: boolean,
  operands: readonly unknown[],
  alpha?: unknown,
): Tensor<D> {
  const device = deviceAmong(operands);
  const common = commonDType(device, operands);
  const dtype = (OPERATIONS[name] as Operation).computes?.(common) ?? common;
  const inputs = operands.map((operand) => operandOf(device, operand, operandDType(name, dtype, isScalar(operand))));
  if (alpha !== undefined) {
    requireFactorFits(alpha, dtype);
    inputs.push(uploadScalar(device, alpha, operandDType(name, dtype, true)));
  }
  return resultOf(out, ELEMENTWISE[name](outOf(out), isInPlace, dtype, inputs));
}

/** The whole call, for an operator whose only option is `out`. */
export function callElementwise<D extends DType>(
  name: OperationName,
  operands: readonly unknown[],
  options: OutOption<D> | undefined,
): Tensor<D> {
  return call(name, () => compute(name, optionsOf(options, ["out"]).out, false, operands));
}

/** The same for its in-place form. */
export function callInPlace<D extends DType>(
  name: `${OperationName}_`,
  operands: readonly [Tensor<D>, ...unknown[]],
  options: object | undefined,
): Tensor<D> {
  return call(name, () =>
    compute(PLAIN_NAMES.get(name) as OperationName, inPlace(operands[0], options), true, operands),
  );
}
