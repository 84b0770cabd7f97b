import type { DType } from "../../core/dtype.ts";
import { isScalar } from "../../core/scalar.ts";
import * as masks from "../../grad/masks.ts";
import { fillValueOf, maskOf, sourceOf } from "../operands.ts";
import { promotedPair } from "../promotion.ts";
import type { Tensor } from "../tensor.ts";
import type { FillValue, MaskLike, ValuesLike } from "../types.ts";

import { differentiate, type OfValue } from "./differentiate.ts";

/**
 * The gradients of `input.maskedFill(mask, value)`.
 *
 * @example
 * sw.backward.maskedFill(sw.tensor([1, 2]), sw.zeros([2]), [true, false], 9)[0]; // => [0, 2]
 */
export function maskedFill<D extends DType>(
  grad: Tensor<D>,
  input: Tensor<D>,
  mask: MaskLike,
  value: FillValue,
): [Tensor<D>, null, OfValue<D>] {
  return differentiate("maskedFill", grad, input, (g, x) => {
    const filler = fillValueOf(x, value);
    const [ofValue, ofInput] = masks.ofWhere(
      g,
      maskOf(x.storage.device, mask),
      isScalar(value) ? undefined : filler,
      x,
      x.dtype,
    );
    return [ofInput, null, ofValue];
  });
}

/**
 * The gradient of `input.maskedSelect(mask)`.
 *
 * @example
 * sw.backward.maskedSelect(sw.tensor([5]), sw.zeros([2]), [false, true])[0]; // => [0, 5]
 */
export function maskedSelect<D extends DType>(grad: Tensor<D>, input: Tensor<D>, mask: MaskLike): [Tensor<D>, null] {
  return differentiate("maskedSelect", grad, input, (g, x) => [
    masks.ofMaskedSelect(g, x, maskOf(x.storage.device, mask)),
    null,
  ]);
}

/**
 * The gradients of `input.maskedScatter(mask, source)`.
 *
 * @example
 * sw.backward.maskedScatter(sw.tensor([1, 2]), sw.zeros([2]), [false, true], sw.zeros([2]))[2]; // => [2, 0]
 */
export function maskedScatter<D extends DType>(
  grad: Tensor<D>,
  input: Tensor<D>,
  mask: MaskLike,
  source: ValuesLike<D>,
): [Tensor<D>, null, Tensor<D>] {
  return differentiate("maskedScatter", grad, input, (g, x) => {
    const [ofInput, ofSource] = masks.ofMaskedScatter(g, x, maskOf(x.storage.device, mask), sourceOf(x, source));
    return [ofInput, null, ofSource];
  });
}

/**
 * The gradients of `where(condition, a, b)`.
 *
 * @example
 * sw.backward.where(sw.tensor([1, 2]), [true, false], sw.zeros([2]), sw.tensor(0))[2]; // => 2
 */
export function where(
  grad: Tensor,
  condition: MaskLike,
  a: ValuesLike,
  b: ValuesLike,
): [null, OfValue<DType>, OfValue<DType>] {
  return differentiate("where", grad, grad, (g) => {
    const [ifTrue, ifFalse, dtype] = promotedPair(g.storage.device, a, b);
    const mask = maskOf(g.storage.device, condition);
    return [
      null,
      ...masks.ofWhere(g, mask, isScalar(a) ? undefined : ifTrue, isScalar(b) ? undefined : ifFalse, dtype),
    ];
  });
}
