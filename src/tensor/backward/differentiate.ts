import type { DType } from "../../core/dtype.ts";
import type { Stored } from "../../devices/device.ts";
import { call } from "../checks.ts";
import { viewOf } from "../operands.ts";
import { own, type Tensor } from "../tensor.ts";

/** One entry for each positional argument of the operator, the input first, and `null` where there is no gradient. */
type Gradients = (Tensor | null)[];

/** The gradient of a value that may be a plain scalar, which has none. */
export type OfValue<D extends DType> = Tensor<D> | null;

export function differentiate<Result extends Gradients>(
  name: string,
  grad: unknown,
  input: unknown,
  compute: (grad: Stored, input: Stored) => readonly (Stored | null | undefined)[],
): Result {
  return call(
    `backward.${name}`,
    () => compute(viewOf(grad, "grad"), viewOf(input)).map((view) => (view ? own(view) : null)) as Result,
  );
}
