import type { DType } from "../../core/dtype.ts";
import { ArgumentError } from "../../core/errors.ts";
import { range } from "../../core/shape.ts";
import type { Stored } from "../../devices/device.ts";
import * as masks from "../../ops/masks.ts";
import { countNonzero } from "../../ops/reductions.ts";
import { allocateView } from "../../ops/temporaries.ts";
import { call, dimsOf, flagOf, optionsOf } from "../checks.ts";
import { afterCounting } from "../counting.ts";
import {
  deviceAmong,
  fillValueOf,
  inPlace,
  maskOf,
  moving,
  outOf,
  resultOf,
  sourceOf,
  storedOf,
  viewOf,
} from "../operands.ts";
import { promotedPair } from "../promotion.ts";
import { own, type Tensor } from "../tensor.ts";
import type { FillValue, MaskLike, OutOption, PromotedPair, ValuesLike } from "../types.ts";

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

type NonzeroOptions<AsTuple> = { readonly asTuple?: AsTuple | undefined } & OutOption<"int64">;

function locating(
  tensor: Tensor,
  options: NonzeroOptions<boolean> | undefined,
): [input: Stored, asTuple: boolean, out: Tensor | undefined] {
  const { asTuple, out } = optionsOf(options, ["asTuple", "out"]);
  if (!flagOf(asTuple, "asTuple", false)) return [viewOf(tensor), false, out];
  if (out !== undefined) throw new ArgumentError("out cannot be given with asTuple");
  return [viewOf(tensor).atLeast1d(), true, undefined];
}

const columnsOf = (rows: Stored): Tensor[] => range(rows.shape[1]).map((dim) => own(rows.select(1, dim)));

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
   * {@link Tensor.maskedSelect | maskedSelect} for any device. WebGPU cannot tell the result's size without waiting.
   *
   * @example
   * await sw.tensor([1, 2]).maskedSelectAsync([false, true]); // => [2]
   */
  maskedSelectAsync(this: Tensor<D>, mask: MaskLike, options?: OutOption<D>): Promise<Tensor<D>> {
    return afterCounting<Tensor<D>>("maskedSelectAsync", () => {
      const input = storedOf(this);
      const { device } = input.storage;
      if (device.canWait || optionsOf(options, ["out"]).out !== undefined)
        return { result: this.maskedSelect(mask, options) };
      const chooser = maskOf(device, mask);
      return {
        masks: [chooser.expand(masks.maskedShape(chooser, input))],
        operands: [input, chooser],
        finish: ([count], [values, chosen]) =>
          own<D>(masks.maskedSelect(allocateView(device, input.dtype, [count]), values, chosen), this.quantization),
      };
    });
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
  nonzero(this: Tensor<D>, options?: NonzeroOptions<false>): Tensor<"int64">;
  nonzero(this: Tensor<D>, options?: NonzeroOptions<boolean>): Tensor | Tensor[] {
    return call("nonzero", () => {
      const [input, asTuple, out] = locating(this, options);
      const rows = masks.nonzero(outOf(out), input);
      return asTuple ? columnsOf(rows) : resultOf(out, rows);
    });
  }

  /**
   * {@link Tensor.nonzero | nonzero} for any device. WebGPU cannot tell the result's size without waiting.
   *
   * @example
   * await sw.tensor([0, 5, 6]).nonzeroAsync(); // => [[1], [2]]
   */
  nonzeroAsync(this: Tensor<D>, options: { readonly asTuple: true }): Promise<Tensor<"int64">[]>;
  nonzeroAsync(this: Tensor<D>, options?: NonzeroOptions<false>): Promise<Tensor<"int64">>;
  nonzeroAsync(this: Tensor<D>, options?: NonzeroOptions<boolean>): Promise<Tensor | Tensor[]> {
    return afterCounting<Tensor | Tensor[]>("nonzeroAsync", () => {
      const [input, asTuple, out] = locating(this, options);
      const { device } = input.storage;
      if (device.canWait || out !== undefined) return { result: this.nonzero(options as NonzeroOptions<false>) };
      return {
        masks: [input],
        operands: [input],
        finish([count], [held]) {
          const rows = masks.nonzero(allocateView(device, "int64", [count, input.rank]), held);
          return asTuple ? columnsOf(rows) : own(rows);
        },
      };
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
      return resultOf(out, countNonzero(outOf(out), viewOf(this), dimsOf(dim, "dim"), false, undefined));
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
export function where<A extends ValuesLike, B extends ValuesLike>(
  condition: MaskLike,
  a: A,
  b: B,
  options?: OutOption<NoInfer<PromotedPair<A, B>>>,
): Tensor<PromotedPair<A, B>> {
  return call("where", () => {
    const { out } = optionsOf(options, ["out"]);
    const mask = maskOf(deviceAmong([a, b, condition, out]), condition);
    return resultOf(out, masks.where(outOf(out), mask, ...promotedPair(mask.storage.device, a, b)));
  });
}
