import type { DType } from "../../core/dtype.ts";
import { isScalar } from "../../core/scalar.ts";
import type { Operand, Stored } from "../../devices/device.ts";
import * as indexing from "../../grad/indexing.ts";
import type { Reduction } from "../../ops/accumulate.ts";
import { integerOf, optionsOf } from "../checks.ts";
import { indexOf } from "../operands.ts";
import type { Tensor } from "../tensor.ts";
import type { FillValue, IndexLike, ValuesLike } from "../types.ts";
import * as writes from "../writes.ts";

import { differentiate, type OfValue } from "./differentiate.ts";

function ofWriting(
  gradients: indexing.WriteGradients<[number, Operand]>,
  grad: Stored,
  input: Stored,
  dim: unknown,
  index: unknown,
  source: unknown,
  request: writes.Request,
): (Stored | null | undefined)[] {
  const [ofInput, ofSource] = gradients(grad, input, ...request, integerOf(dim, "dim"), indexOf(input, index));
  return [ofInput, null, null, isScalar(source) ? null : ofSource];
}

/**
 * The gradients of `input.put(index, source)`.
 *
 * @example
 * sw.backward.put(sw.tensor([1, 2]), sw.zeros([2]), [1], sw.zeros([1]))[0]; // => [1, 0]
 */
export function put<D extends DType>(
  grad: Tensor<D>,
  input: Tensor<D>,
  index: IndexLike,
  source: ValuesLike<D>,
  options?: writes.AccumulateOption,
): [Tensor<D>, null, OfValue<D>] {
  return differentiate("put", grad, input, (g, x) => {
    const request = writes.putting(x, source, optionsOf(options, ["accumulate"]));
    const [ofInput, ofSource] = indexing.ofWritingPositions(g, x, ...request, indexOf(x, index));
    return [ofInput, null, isScalar(source) ? null : ofSource];
  });
}

/**
 * The gradients of `input.indexAdd(dim, index, source)`.
 *
 * @example
 * sw.backward.indexAdd(sw.tensor([1, 2]), sw.zeros([2]), 0, [1], sw.zeros([1]), { alpha: 3 })[3]; // => [6]
 */
export function indexAdd<D extends DType>(
  grad: Tensor<D>,
  input: Tensor<D>,
  dim: number,
  index: IndexLike,
  source: ValuesLike<D>,
  options?: writes.AlphaOption,
): [Tensor<D>, null, null, OfValue<D>] {
  return differentiate("indexAdd", grad, input, (g, x) =>
    ofWriting(
      indexing.ofWritingSlices,
      g,
      x,
      dim,
      index,
      source,
      writes.adding(x, source, optionsOf(options, ["alpha"])),
    ),
  );
}

/**
 * The gradients of `input.indexCopy(dim, index, source)`.
 *
 * @example
 * sw.backward.indexCopy(sw.tensor([1, 2]), sw.zeros([2]), 0, [1], sw.zeros([1]))[0]; // => [1, 0]
 */
export function indexCopy<D extends DType>(
  grad: Tensor<D>,
  input: Tensor<D>,
  dim: number,
  index: IndexLike,
  source: ValuesLike<D>,
): [Tensor<D>, null, null, OfValue<D>] {
  return differentiate("indexCopy", grad, input, (g, x) =>
    ofWriting(indexing.ofWritingSlices, g, x, dim, index, source, writes.overwriting(x, source)),
  );
}

/**
 * The gradients of `input.indexFill(dim, index, value)`.
 *
 * @example
 * sw.backward.indexFill(sw.tensor([1, 2, 4]), sw.zeros([3]), 0, [0, 2, 2], sw.tensor(9))[3]; // => 5
 */
export function indexFill<D extends DType>(
  grad: Tensor<D>,
  input: Tensor<D>,
  dim: number,
  index: IndexLike,
  value: FillValue,
): [Tensor<D>, null, null, OfValue<D>] {
  return differentiate("indexFill", grad, input, (g, x) =>
    ofWriting(indexing.ofWritingSlices, g, x, dim, index, value, writes.filling(x, value)),
  );
}

/**
 * The gradients of `input.indexReduce(dim, index, source, reduce)`. Equal extremes share theirs evenly.
 *
 * @example
 * sw.backward.indexReduce(sw.ones([1]), sw.ones([1]), 0, [0, 0], sw.tensor([0, 3]), "prod")[3]; // => [3, 0]
 */
export function indexReduce<D extends DType>(
  grad: Tensor<D>,
  input: Tensor<D>,
  dim: number,
  index: IndexLike,
  source: ValuesLike<D>,
  reduce: Reduction,
  options?: writes.IncludeSelfOption,
): [Tensor<D>, null, null, OfValue<D>, null] {
  return differentiate("indexReduce", grad, input, (g, x) => [
    ...ofWriting(
      indexing.ofWritingSlices,
      g,
      x,
      dim,
      index,
      source,
      writes.reducing(x, source, reduce, optionsOf(options, ["includeSelf"])),
    ),
    null,
  ]);
}

/**
 * The gradients of `input.scatter(dim, index, src)`.
 *
 * @example
 * sw.backward.scatter(sw.tensor([1, 2]), sw.zeros([2]), 0, [1], sw.zeros([2]))[3]; // => [2, 0]
 */
export function scatter<D extends DType>(
  grad: Tensor<D>,
  input: Tensor<D>,
  dim: number,
  index: IndexLike,
  src: ValuesLike<D>,
  options?: writes.ScatterReduceOption,
): [Tensor<D>, null, null, OfValue<D>] {
  return differentiate("scatter", grad, input, (g, x) =>
    ofWriting(
      indexing.ofWritingElements,
      g,
      x,
      dim,
      index,
      src,
      writes.scattering(x, src, optionsOf(options, ["reduce"])),
    ),
  );
}

/**
 * The gradients of `input.scatterAdd(dim, index, src)`.
 *
 * @example
 * sw.backward.scatterAdd(sw.tensor([1, 2]), sw.zeros([2]), 0, [1, 1], sw.zeros([2]))[3]; // => [2, 2]
 */
export function scatterAdd<D extends DType>(
  grad: Tensor<D>,
  input: Tensor<D>,
  dim: number,
  index: IndexLike,
  src: ValuesLike<D>,
): [Tensor<D>, null, null, OfValue<D>] {
  return differentiate("scatterAdd", grad, input, (g, x) =>
    ofWriting(indexing.ofWritingElements, g, x, dim, index, src, writes.adding(x, src)),
  );
}

/**
 * The gradients of `input.scatterReduce(dim, index, src, reduce)`. Equal extremes share theirs evenly.
 *
 * @example
 * sw.backward.scatterReduce(sw.ones([1]), sw.zeros([1]), 0, [0, 0], sw.tensor([5, 5]), "amax")[3]; // => [0.5, 0.5]
 */
export function scatterReduce<D extends DType>(
  grad: Tensor<D>,
  input: Tensor<D>,
  dim: number,
  index: IndexLike,
  src: ValuesLike<D>,
  reduce: Reduction,
  options?: writes.IncludeSelfOption,
): [Tensor<D>, null, null, OfValue<D>, null] {
  return differentiate("scatterReduce", grad, input, (g, x) => [
    ...ofWriting(
      indexing.ofWritingElements,
      g,
      x,
      dim,
      index,
      src,
      writes.reducing(x, src, reduce, optionsOf(options, ["includeSelf"])),
    ),
    null,
  ]);
}
