/** Arithmetic and comparisons. */
import { categoryOf, type DType } from "../core/dtype.ts";
import { DTypeError } from "../core/errors.ts";
import { broadcastShapes } from "../core/shape.ts";
import type { Operand } from "../devices/device.ts";
import {
  formulaFor,
  formulaOnBits,
  OPERATIONS,
  type Operation,
  type OperationName,
  operandDType,
} from "../kernel/arithmetic.ts";
import { alignedWith, broadcastResultFor } from "./destination.ts";
import { type Operator, operator } from "./operator.ts";

/** `dtype` is the one to compute in. In place, the result may be of a wider dtype than `out`, but not of a higher kind. */
type Elementwise = Operator<[out: Operand | undefined, isInPlace: boolean, dtype: DType, inputs: readonly Operand[]]>;

function elementwise(name: OperationName): Elementwise {
  const { gives, refuses }: Operation = OPERATIONS[name];
  return operator((plan, out: Operand | undefined, isInPlace: boolean, dtype: DType, inputs: readonly Operand[]) => {
    if (refuses?.(dtype)) throw new DTypeError(`this is not defined for ${dtype}`);
    const given = gives?.(dtype) ?? dtype;
    if (isInPlace && categoryOf(given) !== categoryOf(inputs[0].dtype)) {
      throw new DTypeError(`the result has dtype ${given}, which cannot be stored in a tensor of ${inputs[0].dtype}`);
    }
    const shape = broadcastShapes(inputs.map((input) => input.shape));
    const result = broadcastResultFor(plan, out, isInPlace ? inputs[0].dtype : given, shape, inputs);
    const aligned = inputs.map((input) => alignedWith(plan, result, input, "an operand"));
    const onBits = formulaOnBits(name, dtype);
    if (onBits && [result, ...inputs].every((operand) => operand.dtype === dtype)) {
      plan.map(result.retype("int16"), onBits, ...aligned.map((input) => input.retype("int16")));
      return result;
    }
    const casts = inputs.map((input) => [input.dtype, operandDType(name, dtype, input.rank === 0)] as const);
    return plan.map(result, formulaFor(name, casts), ...aligned);
  });
}

export const ELEMENTWISE = Object.fromEntries(
  Object.keys(OPERATIONS).map((name) => [name, elementwise(name as OperationName)]),
) as Readonly<Record<OperationName, Elementwise>>;
