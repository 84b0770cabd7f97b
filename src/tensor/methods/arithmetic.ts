import type { DType } from "../../core/dtype.ts";
import { ArgumentError } from "../../core/errors.ts";
import { call, optionsOf } from "../checks.ts";
import { callElementwise, callInPlace, compute } from "../elementwise.ts";
import type { Tensor } from "../tensor.ts";
import type { Inexact, Magnitude, OutOption, Promoted, ValuesLike } from "../types.ts";
import type { AlphaOption } from "../writes.ts";

export interface Bounds<Min extends ValuesLike = ValuesLike, Max extends ValuesLike = ValuesLike> {
  readonly min?: Min | undefined;
  readonly max?: Max | undefined;
}

function combine<D extends DType>(
  name: "add" | "sub",
  isInPlace: boolean,
  tensor: Tensor,
  other: unknown,
  { alpha, out }: AlphaOption & OutOption<DType>,
): Tensor<D> {
  const destination = isInPlace ? tensor : out;
  return alpha === undefined || alpha === 1
    ? compute(name, destination, isInPlace, [tensor, other])
    : compute(`${name}Scaled`, destination, isInPlace, [tensor, other], alpha);
}

function clamp<D extends DType>(
  isInPlace: boolean,
  tensor: Tensor,
  { min, max, out }: Bounds & OutOption<DType>,
): Tensor<D> {
  const bounds = [min, max].filter((bound) => bound !== undefined);
  if (bounds.length === 0) throw new ArgumentError("expected {min}, {max} or both");
  const name = bounds.length === 2 ? "clamp" : min === undefined ? "minimum" : "maximum";
  return compute(name, isInPlace ? tensor : out, isInPlace, [tensor, ...bounds]);
}

/**
 * Elementwise arithmetic. Operands broadcast, and their dtypes promote as in PyTorch, a whole number counting as an
 * integer. In place, the result must be of the tensor's own kind: integer, float or complex.
 */
export class ArithmeticMethods<D extends DType> {
  /**
   * `this + alpha * other`. Integers wrap.
   *
   * @example
   * sw.tensor([[1], [2]]).add([10, 20]); // => [[11, 21], [12, 22]]
   * sw.arange(2).add(0.5).dtype; // => "float32"
   */
  add<Other extends ValuesLike>(
    this: Tensor<D>,
    other: Other,
    options?: AlphaOption & OutOption<NoInfer<Promoted<D, Other>>>,
  ): Tensor<Promoted<D, Other>> {
    return call("add", () => combine("add", false, this, other, optionsOf(options, ["alpha", "out"])));
  }

  /**
   * {@link Tensor.add | add} in place.
   *
   * @example
   * sw.ones([2]).add_([1, 2], { alpha: 10 }); // => [11, 21]
   */
  add_(this: Tensor<D>, other: ValuesLike, options?: AlphaOption): Tensor<D> {
    return call("add_", () => combine("add", true, this, other, optionsOf(options, ["alpha"])));
  }

  /**
   * `this - alpha * other`.
   *
   * @example
   * sw.tensor([5, 7]).sub(2); // => [3, 5]
   */
  sub<Other extends ValuesLike>(
    this: Tensor<D>,
    other: Other,
    options?: AlphaOption & OutOption<NoInfer<Promoted<D, Other>>>,
  ): Tensor<Promoted<D, Other>> {
    return call("sub", () => combine("sub", false, this, other, optionsOf(options, ["alpha", "out"])));
  }

  /**
   * {@link Tensor.sub | sub} in place.
   *
   * @example
   * sw.tensor([5, 7]).sub_([1, 2]); // => [4, 5]
   */
  sub_(this: Tensor<D>, other: ValuesLike, options?: AlphaOption): Tensor<D> {
    return call("sub_", () => combine("sub", true, this, other, optionsOf(options, ["alpha"])));
  }

  /**
   * `this * other`.
   *
   * @example
   * sw.tensor([1, 2]).mul(3); // => [3, 6]
   */
  mul<Other extends ValuesLike>(
    this: Tensor<D>,
    other: Other,
    options?: OutOption<NoInfer<Promoted<D, Other>>>,
  ): Tensor<Promoted<D, Other>> {
    return callElementwise("mul", [this, other], options);
  }

  /**
   * {@link Tensor.mul | mul} in place.
   *
   * @example
   * sw.tensor([1, 2]).mul_([3, 4]); // => [3, 8]
   */
  mul_(this: Tensor<D>, other: ValuesLike, options?: never): Tensor<D> {
    return callInPlace("mul_", [this, other], options);
  }

  /**
   * `this / other`. Integers give float32.
   *
   * @example
   * sw.arange(3).div(2); // => [0, 0.5, 1]
   */
  div<Other extends ValuesLike>(
    this: Tensor<D>,
    other: Other,
    options?: OutOption<NoInfer<Inexact<Promoted<D, Other>>>>,
  ): Tensor<Inexact<Promoted<D, Other>>> {
    return callElementwise("div", [this, other], options);
  }

  /**
   * {@link Tensor.div | div} in place.
   *
   * @example
   * sw.tensor([1, 0]).div_(0); // => [Infinity, NaN]
   */
  div_(this: Tensor<D>, other: ValuesLike, options?: never): Tensor<D> {
    return callInPlace("div_", [this, other], options);
  }

  /**
   * `-this`.
   *
   * @example
   * sw.tensor([1, -2]).neg(); // => [-1, 2]
   */
  neg(this: Tensor<D>, options?: OutOption<D>): Tensor<D> {
    return callElementwise("neg", [this], options);
  }

  /**
   * {@link Tensor.neg | neg} in place.
   *
   * @example
   * sw.tensor([1]).neg_(); // => [-1]
   */
  neg_(this: Tensor<D>, options?: never): Tensor<D> {
    return callInPlace("neg_", [this], options);
  }

  /**
   * Each element's distance from zero. Complex numbers give floats.
   *
   * @example
   * sw.tensor([{ re: 3, im: -4 }]).abs(); // => [5]
   */
  abs(this: Tensor<D>, options?: OutOption<Magnitude<D>>): Tensor<Magnitude<D>> {
    return callElementwise("abs", [this], options);
  }

  /**
   * {@link Tensor.abs | abs} in place.
   *
   * @example
   * sw.tensor([1, -2]).abs_(); // => [1, 2]
   */
  abs_(this: Tensor<D>, options?: never): Tensor<D> {
    return callInPlace("abs_", [this], options);
  }

  /**
   * e to the power of each element. Integers give float32.
   *
   * @example
   * sw.tensor([0, -Infinity]).exp(); // => [1, 0]
   */
  exp(this: Tensor<D>, options?: OutOption<Inexact<D>>): Tensor<Inexact<D>> {
    return callElementwise("exp", [this], options);
  }

  /**
   * {@link Tensor.exp | exp} in place.
   *
   * @example
   * sw.zeros([1]).exp_(); // => [1]
   */
  exp_(this: Tensor<D>, options?: never): Tensor<D> {
    return callInPlace("exp_", [this], options);
  }

  /**
   * The natural logarithm. Integers give float32.
   *
   * @example
   * sw.tensor([1, 0, -1]).log(); // => [0, -Infinity, NaN]
   */
  log(this: Tensor<D>, options?: OutOption<Inexact<D>>): Tensor<Inexact<D>> {
    return callElementwise("log", [this], options);
  }

  /**
   * {@link Tensor.log | log} in place.
   *
   * @example
   * sw.ones([1]).log_(); // => [0]
   */
  log_(this: Tensor<D>, options?: never): Tensor<D> {
    return callInPlace("log_", [this], options);
  }

  /**
   * The square root. Integers give float32.
   *
   * @example
   * sw.tensor([4, -1]).sqrt(); // => [2, NaN]
   */
  sqrt(this: Tensor<D>, options?: OutOption<Inexact<D>>): Tensor<Inexact<D>> {
    return callElementwise("sqrt", [this], options);
  }

  /**
   * {@link Tensor.sqrt | sqrt} in place.
   *
   * @example
   * sw.tensor([9]).sqrt_(); // => [3]
   */
  sqrt_(this: Tensor<D>, options?: never): Tensor<D> {
    return callInPlace("sqrt_", [this], options);
  }

  /**
   * The greater of each two elements, and NaN if either is.
   *
   * @example
   * sw.tensor([1, 5, NaN]).maximum(3); // => [3, 5, NaN]
   */
  maximum<Other extends ValuesLike>(
    this: Tensor<D>,
    other: Other,
    options?: OutOption<NoInfer<Promoted<D, Other>>>,
  ): Tensor<Promoted<D, Other>> {
    return callElementwise("maximum", [this, other], options);
  }

  /**
   * {@link Tensor.maximum | maximum} in place.
   *
   * @example
   * sw.tensor([-1, 2]).maximum_(0); // => [0, 2]
   */
  maximum_(this: Tensor<D>, other: ValuesLike, options?: never): Tensor<D> {
    return callInPlace("maximum_", [this, other], options);
  }

  /**
   * The lesser of each two elements, and NaN if either is.
   *
   * @example
   * sw.tensor([1, 5]).minimum([2, 4]); // => [1, 4]
   */
  minimum<Other extends ValuesLike>(
    this: Tensor<D>,
    other: Other,
    options?: OutOption<NoInfer<Promoted<D, Other>>>,
  ): Tensor<Promoted<D, Other>> {
    return callElementwise("minimum", [this, other], options);
  }

  /**
   * {@link Tensor.minimum | minimum} in place.
   *
   * @example
   * sw.tensor([-1, 2]).minimum_(0); // => [-1, 0]
   */
  minimum_(this: Tensor<D>, other: ValuesLike, options?: never): Tensor<D> {
    return callInPlace("minimum_", [this, other], options);
  }

  /**
   * Raises each element to `min`, and then lowers it to `max`. Either may be left out.
   *
   * @example
   * sw.tensor([1, 5, 9]).clamp({ min: 2, max: 8 }); // => [2, 5, 8]
   */
  clamp<Min extends ValuesLike = boolean, Max extends ValuesLike = boolean>(
    this: Tensor<D>,
    options: Bounds<Min, Max> & OutOption<NoInfer<Promoted<Promoted<D, Min>, Max>>>,
  ): Tensor<Promoted<Promoted<D, Min>, Max>> {
    return call("clamp", () => clamp(false, this, optionsOf(options, ["min", "max", "out"])));
  }

  /**
   * {@link Tensor.clamp | clamp} in place.
   *
   * @example
   * sw.tensor([1, 5]).clamp_({ max: 3 }); // => [1, 3]
   */
  clamp_(this: Tensor<D>, options: Bounds): Tensor<D> {
    return call("clamp_", () => clamp(true, this, optionsOf(options, ["min", "max"])));
  }
}
