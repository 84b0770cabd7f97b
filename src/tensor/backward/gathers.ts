import type { DType } from "../../core/dtype.ts";
import { requireGrad } from "../../grad/common.ts";
import * as indexing from "../../grad/indexing.ts";
import { flip as flipView } from "../../ops/copies.ts";
import { call, dimsOf, flagOf, integerOf, optionsOf } from "../checks.ts";
import { indexOf, viewOf } from "../operands.ts";
import { type SparseGradient, sparseGradient } from "../sparse.ts";
import { own, type Tensor } from "../tensor.ts";
import type { DimOption, IndexLike } from "../types.ts";

import { differentiate } from "./differentiate.ts";

/**
 * The gradient of `input.take(index)`.
 *
 * @example
 * sw.backward.take(sw.tensor([5]), sw.zeros([2, 2]), [2])[0]; // => [[0, 0], [5, 0]]
 */
export function take<D extends DType>(grad: Tensor<D>, input: Tensor<D>, index: IndexLike): [Tensor<D>, null] {
  return differentiate("take", grad, input, (g, x) => [indexing.ofReadingPositions(g, x, indexOf(x, index)), null]);
}

/**
 * The gradient of `input.indexSelect(dim, index)`.
 *
 * @example
 * sw.backward.indexSelect(sw.tensor([1, 2]), sw.zeros([3]), 0, [2, 2])[0]; // => [0, 0, 3]
 */
export function indexSelect<D extends DType>(
  grad: Tensor<D>,
  input: Tensor<D>,
  dim: number,
  index: IndexLike,
): [Tensor<D>, null, null] {
  return differentiate("indexSelect", grad, input, (g, x) => [
    indexing.ofReadingSlices(g, x, integerOf(dim, "dim"), indexOf(x, index)),
    null,
    null,
  ]);
}

/**
 * The gradient of `input.gather(dim, index)`. With `sparseGrad`, it has one entry for each element of `index`.
 *
 * @example
 * const [sparse] = sw.backward.gather(sw.tensor([1, 2]), sw.zeros([3]), 0, [2, 2], { sparseGrad: true });
 * sparse.indices; // => [[2, 2]]
 * sparse.toDense(); // => [0, 0, 3]
 */
export function gather<D extends DType>(
  grad: Tensor<D>,
  input: Tensor<D>,
  dim: number,
  index: IndexLike,
  options: { readonly sparseGrad: true },
): [SparseGradient<D>, null, null];
export function gather<D extends DType>(
  grad: Tensor<D>,
  input: Tensor<D>,
  dim: number,
  index: IndexLike,
  options?: { readonly sparseGrad?: false | undefined },
): [Tensor<D>, null, null];
export function gather(
  grad: Tensor,
  input: Tensor,
  dim: number,
  index: IndexLike,
  options?: { readonly sparseGrad?: boolean | undefined },
): [Tensor | SparseGradient<DType>, null, null] {
  return call("backward.gather", () => {
    const x = viewOf(input);
    const args = [viewOf(grad, "grad"), x, integerOf(dim, "dim"), indexOf(x, index)] as const;
    const isSparse = flagOf(optionsOf(options, ["sparseGrad"]).sparseGrad, "sparseGrad", false);
    return [
      isSparse
        ? sparseGradient(...indexing.sparseOfGather(...args), x.shape)
        : own(indexing.ofReadingElements(...args)),
      null,
      null,
    ];
  });
}

/**
 * The gradient of `input.takeAlongDim(index, {dim})`.
 *
 * @example
 * sw.backward.takeAlongDim(sw.ones([2, 1]), sw.zeros([1, 2]), [[1], [1]], { dim: 1 })[0]; // => [[0, 2]]
 */
export function takeAlongDim<D extends DType>(
  grad: Tensor<D>,
  input: Tensor<D>,
  index: IndexLike,
  options?: DimOption,
): [Tensor<D>, null] {
  return differentiate("takeAlongDim", grad, input, (g, x) => {
    const { dim } = optionsOf(options, ["dim"]);
    if (dim === undefined) return [indexing.ofReadingFlatPositions(g, x, indexOf(x, index)), null];
    return [indexing.ofReadingBroadcastElements(g, x, integerOf(dim, "dim"), indexOf(x, index)), null];
  });
}

/**
 * The gradient of `input.flip(dims)`.
 *
 * @example
 * sw.backward.flip(sw.tensor([1, 2]), sw.zeros([2]), [0])[0]; // => [2, 1]
 */
export function flip<D extends DType>(
  grad: Tensor<D>,
  input: Tensor<D>,
  dims: number | readonly number[],
): [Tensor<D>, null] {
  return differentiate("flip", grad, input, (g, x) => {
    requireGrad(g, x.dtype, x.shape);
    return [flipView(undefined, g, dimsOf(dims, "dims")), null];
  });
}
