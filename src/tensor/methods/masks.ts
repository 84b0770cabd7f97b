import type { ComplexDType, DType, FloatDType } from "../../core/dtype.ts";
import { ArgumentError } from "../../core/errors.ts";
import { range } from "../../core/shape.ts";
import * as masks from "../../ops/masks.ts";
import { call, deviceOf, dimsOf, flagOf, optionsOf } from "../checks.ts";
import { branchesOf, fillValueOf, inPlace, maskOf, moving, outOf, resultOf, sourceOf, viewOf } from "../operands.ts";
import { own, type Tensor } from "../tensor.ts";
import type { FillValue, MaskLike, OutOption, ValuesLike } from "../types.ts";

function maskedFill<D extends DType>(
  out: Tensor | undefined,
  tensor: Tensor,
  mask: unknown,
  value: unknown,
): Tensor<D> {
  const input = viewOf(tensor);
  return resultOf(
    out,
    masks.maskedFill(outOf(out), input, maskOf(input.storage.device, mask), fillValueOf(input, value), "throw"),
  );
}

function maskedScatter<D extends DType>(
  out: Tensor | undefined,
  tensor: Tensor,
  mask: unknown,
  source: unknown,
): Tensor<D> {
  const input = viewOf(tensor);
  return resultOf(
    out,
    masks.maskedScatter(outOf(out), input, maskOf(input.storage.device, mask), sourceOf(input, source)),
  );
}

/** Operators that take a mask, which broadcasts against the tensor, or that find where a tensor is not zero. */
export class MaskMethods<D extends DType> {
  /**
   * A copy with `value` wherever the mask is true.
   *
   * @example
   * sw.ones([2, 2]).maskedFill([false, true], -Infinity); // => [[1, -Infinity], [1, -Infinity]]
   */
  maskedFill(this: Tensor<D>, mask: MaskLike, value: FillValue, options?: OutOption<D>): Tensor<D> {
    return call("maskedFill", () => maskedFill(optionsOf(options, ["out"]).out, this, mask, value));
  }

  /**
   * {@link Tensor.maskedFill | maskedFill} in place.
   *
   * @example
   * sw.tensor([1, 2]).maskedFill_([true, false], 0); // => [0, 2]
   */
  maskedFill_(this: Tensor<D>, mask: MaskLike, value: FillValue, options?: never): Tensor<D> {
    return call("maskedFill_", () => maskedFill(inPlace(this, options), this, mask, value));
  }

  /**
   * A vector of the elements where the mask is true, in row-major order.
   *
   * @example
   * sw.tensor([[1, 2], [3, 4]]).maskedSelect([true, false]); // => [1, 3]
   */
  maskedSelect(this: Tensor<D>, mask: MaskLike, options?: OutOption<D>): Tensor<D> {
    return call("maskedSelect", () =>
      moving(this, optionsOf(options, ["out"]), (out, input) =>
        masks.maskedSelect(out, input, maskOf(input.storage.device, mask)),
      ),
    );
  }

  /**
   * A copy with the elements of `source`, in row-major order, wherever the mask is true. Any left over are ignored.
   *
   * @example
   * sw.zeros([3]).maskedScatter([true, false, true], [7, 8, 9]); // => [7, 0, 8]
   */
  maskedScatter(this: Tensor<D>, mask: MaskLike, source: ValuesLike<D>, options?: OutOption<D>): Tensor<D> {
    return call("maskedScatter", () => maskedScatter(optionsOf(options, ["out"]).out, this, mask, source));
  }

  /**
   * {@link Tensor.maskedScatter | maskedScatter} in place.
   *
   * @example
   * sw.zeros([2]).maskedScatter_([false, true], [7]); // => [0, 7]
   */
  maskedScatter_(this: Tensor<D>, mask: MaskLike, source: ValuesLike<D>, options?: never): Tensor<D> {
    return call("maskedScatter_", () => maskedScatter(inPlace(this, options), this, mask, source));
  }

  /**
   * The coordinates of the elements that are not zero, one row each, in row-major order. NaN is not zero.
   *
   * With `asTuple`, one vector for each dimension, ready to be spread into {@link Tensor.get | get}.
   *
   * @example
   * const x = sw.tensor([[0, 5], [6, 0]]);
   * x.nonzero(); // => [[0, 1], [1, 0]]
   * x.get(...x.nonzero({ asTuple: true })); // => [5, 6]
   */
  nonzero(this: Tensor<D>, options: { readonly asTuple: true }): Tensor<"int64">[];
  nonzero(this: Tensor<D>, options?: { readonly asTuple?: false | undefined } & OutOption<"int64">): Tensor<"int64">;
  nonzero(
    this: Tensor<D>,
    options?: { readonly asTuple?: boolean | undefined } & OutOption<"int64">,
  ): Tensor | Tensor[] {
    return call("nonzero", () => {
      const { asTuple, out } = optionsOf(options, ["asTuple", "out"]);
      if (!flagOf(asTuple, "asTuple", false)) return resultOf(out, masks.nonzero(outOf(out), viewOf(this)));
      if (out !== undefined) throw new ArgumentError("out cannot be given with asTuple");
      const rows = masks.nonzero(undefined, viewOf(this).atLeast1d());
      return range(rows.shape[1]).map((dim) => own(rows.select(1, dim)));
    });
  }

  /**
   * How many elements are not zero: in all, or along one or more dimensions.
   *
   * @example
   * sw.tensor([[0, 5], [6, 7]]).countNonzero(); // => 3
   * sw.tensor([[0, 5], [6, 7]]).countNonzero({ dim: 0 }); // => [1, 2]
   */
  countNonzero(
    this: Tensor<D>,
    options?: { readonly dim?: number | readonly number[] | undefined } & OutOption<"int64">,
  ): Tensor<"int64"> {
    return call("countNonzero", () => {
      const { dim = [], out } = optionsOf(options, ["dim", "out"]);
      return resultOf(out, masks.countNonzero(outOf(out), viewOf(this), dimsOf(dim, "dim")));
    });
  }
}

/**
 * The elements of `a` where `condition` is true, and of `b` elsewhere. All three broadcast, and the dtypes of `a` and
 * `b` promote as in PyTorch, a whole number counting as an integer.
 *
 * @example
 * sw.where([true, false], sw.tensor([1, 2]), 0); // => [1, 0]
 */
export function where<D extends DType>(
  condition: MaskLike,
  a: Tensor<D>,
  b: Tensor<NoInfer<D>>,
  options?: OutOption<D>,
): Tensor<D>;
export function where<D extends FloatDType | ComplexDType>(
  condition: MaskLike,
  a: Tensor<D>,
  b: number,
  options?: OutOption<D>,
): Tensor<D>;
export function where<D extends FloatDType | ComplexDType>(
  condition: MaskLike,
  a: number,
  b: Tensor<D>,
  options?: OutOption<D>,
): Tensor<D>;
export function where(condition: MaskLike, a: ValuesLike, b: ValuesLike, options?: OutOption<DType>): Tensor;
export function where(condition: MaskLike, a: ValuesLike, b: ValuesLike, options?: OutOption<DType>): Tensor {
  return call("where", () => {
    const { out } = optionsOf(options, ["out"]);
    const mask = maskOf(deviceOf(), condition);
    return resultOf(out, masks.where(outOf(out), mask, ...branchesOf(mask.storage.device, a, b)));
  });
}
