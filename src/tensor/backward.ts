/** The public gradients. Each takes the gradient of the operator's result, and then what the operator took. */
import type { DType } from "../core/dtype.ts";
import { isScalar } from "../core/scalar.ts";
import type { Operand, Stored } from "../devices/device.ts";
import { requireGrad } from "../grad/common.ts";
import * as indexing from "../grad/indexing.ts";
import * as masks from "../grad/masks.ts";
import * as scans from "../grad/scans.ts";
import * as subscripts from "../grad/subscripts.ts";
import type { Reduction } from "../ops/accumulate.ts";
import { flip as flipView } from "../ops/copies.ts";
import { positionsOf, resolve } from "../ops/subscripts.ts";
import { call, dimsOf, flagOf, integerOf, optionalDTypeOf, optionsOf } from "./checks.ts";
import type { DimOption } from "./methods/gathers.ts";
import type { DTypeOption } from "./methods/scans.ts";
import {
  assignedOf,
  branchesOf,
  fillValueOf,
  handleOf,
  indexOf,
  indicesOf,
  itemsOf,
  maskOf,
  sourceOf,
  viewOf,
} from "./operands.ts";
import { type SparseGradient, sparseGradient } from "./sparse.ts";
import { own, type Tensor } from "./tensor.ts";
import type { FillValue, IndexLike, IndexOrMask, MaskLike, SubscriptItem, ValuesLike } from "./types.ts";
import * as writes from "./writes.ts";

/** One entry for each positional argument of the operator, the input first, and `null` where there is no gradient. */
type Gradients = (Tensor | null)[];

/** The gradient of a value that may be a plain scalar, which has none. */
type OfValue<D extends DType> = Tensor<D> | null;

function differentiate<Result extends Gradients>(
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
      indexing.ofReadingAdvanced(g, resolved.view, positionsOf(resolved), resolved.placements, false).reshape(x.shape),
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
    const { view, placements } = resolved;
    const [ofInput, ofValues] = indexing.ofWritingAdvanced(
      g.reshape(view.shape),
      view,
      ...request,
      positionsOf(resolved),
      placements,
      false,
    );
    return [ofInput.reshape(x.shape), null, isScalar(values) ? null : ofValues];
  });
}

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
    const [ifTrue, ifFalse, dtype] = branchesOf(g.storage.device, a, b);
    const mask = maskOf(g.storage.device, condition);
    return [
      null,
      ...masks.ofWhere(g, mask, isScalar(a) ? undefined : ifTrue, isScalar(b) ? undefined : ifFalse, dtype),
    ];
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
    return [flipView(g, dimsOf(dims, "dims")), null];
  });
}

/**
 * The gradient of `input.cumsum(dim)`.
 *
 * @example
 * sw.backward.cumsum(sw.ones([3]), sw.zeros([3]), 0)[0]; // => [3, 2, 1]
 */
export function cumsum<D extends DType>(
  grad: Tensor,
  input: Tensor<D>,
  dim: number,
  options?: DTypeOption<DType>,
): [Tensor<D>, null] {
  return differentiate("cumsum", grad, input, (g, x) => [
    ...scans.ofCumsum(g, x, integerOf(dim, "dim"), optionalDTypeOf(optionsOf(options, ["dtype"]).dtype)),
    null,
  ]);
}

/**
 * The gradient of `input.cumprod(dim)`. It never divides, so it is right at zeros.
 *
 * @example
 * sw.backward.cumprod(sw.ones([3]), sw.tensor([2, 0, 3]), 0)[0]; // => [1, 8, 0]
 */
export function cumprod<D extends DType>(
  grad: Tensor,
  input: Tensor<D>,
  dim: number,
  options?: DTypeOption<DType>,
): [Tensor<D>, null] {
  return differentiate("cumprod", grad, input, (g, x) => [
    ...scans.ofCumprod(g, x, integerOf(dim, "dim"), optionalDTypeOf(optionsOf(options, ["dtype"]).dtype)),
    null,
  ]);
}

/**
 * The gradient of `input.logcumsumexp(dim)`. An input of -Infinity gets zero.
 *
 * @example
 * sw.backward.logcumsumexp(sw.ones([2]), sw.zeros([2]), 0)[0]; // => [1.5, 0.5]
 */
export function logcumsumexp<D extends DType>(grad: Tensor<D>, input: Tensor<D>, dim: number): [Tensor<D>, null] {
  return differentiate("logcumsumexp", grad, input, (g, x) => [
    ...scans.ofLogcumsumexp(g, x, integerOf(dim, "dim")),
    null,
  ]);
}

/**
 * The gradient of `input.cummax(dim).values`. Each value's goes to where it was found.
 *
 * @example
 * sw.backward.cummax(sw.ones([3]), sw.tensor([2, 5, 1]), 0)[0]; // => [1, 2, 0]
 */
export function cummax<D extends DType>(grad: Tensor<D>, input: Tensor<D>, dim: number): [Tensor<D>, null] {
  return differentiate("cummax", grad, input, (g, x) => [
    ...scans.ofCumulativeExtreme(g, x, integerOf(dim, "dim"), "max"),
    null,
  ]);
}

/**
 * The gradient of `input.cummin(dim).values`. Each value's goes to where it was found.
 *
 * @example
 * sw.backward.cummin(sw.ones([3]), sw.tensor([2, 5, 1]), 0)[0]; // => [2, 0, 1]
 */
export function cummin<D extends DType>(grad: Tensor<D>, input: Tensor<D>, dim: number): [Tensor<D>, null] {
  return differentiate("cummin", grad, input, (g, x) => [
    ...scans.ofCumulativeExtreme(g, x, integerOf(dim, "dim"), "min"),
    null,
  ]);
}
