import type { DType } from "../../core/dtype.ts";
import { isScalar } from "../../core/scalar.ts";
import { requireGrad } from "../../grad/common.ts";
import * as indexing from "../../grad/indexing.ts";
import * as subscripts from "../../grad/subscripts.ts";
import { positionsOf, resolve } from "../../ops/subscripts.ts";
import { optionsOf } from "../checks.ts";
import { assignedOf, handleOf, indicesOf, itemsOf } from "../operands.ts";
import type { Tensor } from "../tensor.ts";
import type { IndexOrMask, SubscriptItem, ValuesLike } from "../types.ts";
import * as writes from "../writes.ts";

import { differentiate, type OfValue } from "./differentiate.ts";

/**
 * The gradient of `input.get(...items)`.
 *
 * @example
 * sw.backward.get(sw.ones([3]), sw.zeros([3]), [[0, 0, 2]])[0]; // => [2, 0, 1]
 */
export function get<D extends DType>(
  grad: Tensor<D>,
  input: Tensor<D>,
  items: readonly SubscriptItem[],
): [Tensor<D>, null] {
  return differentiate("get", grad, input, (g, x) => {
    const converted = itemsOf(x, items);
    return [subscripts.ofGet(g, x, (view) => resolve(view, converted)), null];
  });
}

/**
 * The gradients of `input.set(...items, value)`. A value that a later one overwrites gets zero.
 *
 * @example
 * const [ofInput, , ofValue] = sw.backward.set(sw.tensor([1, 2, 3]), sw.zeros([3]), ["1:"], sw.tensor(0));
 * ofInput; // => [1, 0, 0]
 * ofValue; // => 5
 */
export function set<D extends DType>(
  grad: Tensor<D>,
  input: Tensor<D>,
  items: readonly SubscriptItem[],
  value: ValuesLike,
): [Tensor<D>, null, OfValue<DType>] {
  return differentiate("set", grad, input, (g, x) => {
    const converted = itemsOf(x, items);
    const [ofInput, ofValue] = subscripts.ofSet(g, x, assignedOf(handleOf(input), value), (view) =>
      resolve(view, converted),
    );
    return [ofInput, null, isScalar(value) ? null : ofValue];
  });
}

/**
 * The gradient of `input.index(indices)`.
 *
 * @example
 * sw.backward.index(sw.tensor([5]), sw.zeros([2]), [[1]])[0]; // => [0, 5]
 */
export function index<D extends DType>(
  grad: Tensor<D>,
  input: Tensor<D>,
  indices: readonly (IndexOrMask | null)[],
): [Tensor<D>, null] {
  return differentiate("index", grad, input, (g, x) => {
    const resolved = resolve(x, indicesOf(x, indices));
    return [
      indexing
        .ofReadingAdvanced(g, resolved.view, ...positionsOf(resolved, false, { shape: g.shape, broadcasts: false }))
        .reshape(x.shape),
      null,
    ];
  });
}

/**
 * The gradients of `input.indexPut(indices, values)`.
 *
 * @example
 * sw.backward.indexPut(sw.tensor([1, 2]), sw.zeros([2]), [[1, 1]], sw.zeros([2]))[2]; // => [0, 2]
 */
export function indexPut<D extends DType>(
  grad: Tensor<D>,
  input: Tensor<D>,
  indices: readonly (IndexOrMask | null)[],
  values: ValuesLike<D>,
  options?: writes.AccumulateOption,
): [Tensor<D>, null, OfValue<D>] {
  return differentiate("indexPut", grad, input, (g, x) => {
    requireGrad(g, x.dtype, x.shape);
    const request = writes.putting(x, values, optionsOf(options, ["accumulate"]));
    const resolved = resolve(x, indicesOf(x, indices));
    const { view } = resolved;
    const [ofInput, ofValues] = indexing.ofWritingAdvanced(
      g.reshape(view.shape),
      view,
      ...request,
      ...positionsOf(resolved, false, { shape: request[0].shape, broadcasts: true }),
    );
    return [ofInput.reshape(x.shape), null, isScalar(values) ? null : ofValues];
  });
}
