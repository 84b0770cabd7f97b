import { partsOf } from "../../core/arrays.ts";
import { type DType, isComplex } from "../../core/dtype.ts";
import { DTypeError, formatList, ShapeError, UnsupportedError } from "../../core/errors.ts";
import type { Nested } from "../../core/nested.ts";
import { contiguous } from "../../ops/copies.ts";
import { call, flagOf, functionOf, optionsOf, requireSettled } from "../checks.ts";
import { downloadBytes, downloadNested, downloadParts, downloadScalar, withParts } from "../download.ts";
import { formatTensor } from "../format.ts";
import { isSharedDType } from "../neighbours.ts";
import { handleOf, realViewOf, storedOf, viewOf } from "../operands.ts";
import type { Tensor } from "../tensor.ts";
import type { BigElementOf, ElementOf, StoredArrayOf, TypedArrayOf } from "../types.ts";

export interface ReadOptions {
  /** Whether 64-bit integers come as bigints. As numbers, those beyond 2^53 throw. */
  readonly bigint?: boolean | undefined;
}

const wantsBigints = (options: ReadOptions | undefined): boolean =>
  flagOf(optionsOf(options, ["bigint"]).bigint, "bigint", false);

export class ReadMethods<D extends DType> {
  /**
   * The value of a tensor that has one element. A quantized one gives the real number.
   *
   * @example
   * sw.tensor([[7]]).item(); // => 7
   * sw.tensor(2n ** 60n).item({ bigint: true }); // => 2n ** 60n
   */
  item(this: Tensor<D>, options: { readonly bigint: true }): BigElementOf<D>;
  item(this: Tensor<D>, options?: ReadOptions): ElementOf<D>;
  item(this: Tensor<D>, options?: ReadOptions): unknown {
    return call("item", () => {
      const { numel, shape } = storedOf(this);
      if (numel !== 1)
        throw new ShapeError(`a tensor of shape ${formatList(shape)} has ${numel} elements, expected one`);
      return downloadScalar(realViewOf(handleOf(this)), wantsBigints(options));
    });
  }

  /**
   * The values as nested arrays, or as one value for a 0-d tensor. Quantized ones give the real numbers.
   *
   * @example
   * sw.arange(4).view([2, 2]).toArray(); // => [[0, 1], [2, 3]]
   */
  toArray(this: Tensor<D>, options: { readonly bigint: true }): Nested<BigElementOf<D>>;
  toArray(this: Tensor<D>, options?: ReadOptions): Nested<ElementOf<D>>;
  toArray(this: Tensor<D>, options?: ReadOptions): unknown {
    return call("toArray", () => downloadNested(realViewOf(handleOf(this)), wantsBigints(options)));
  }

  /**
   * A copy of the elements in row-major order. 16-bit floats come as float32, complex numbers as interleaved parts,
   * and quantized ones as the stored integers.
   *
   * @example
   * sw.tensor([1.5], { dtype: "float16" }).toTypedArray(); // => Float32Array.of(1.5)
   */
  toTypedArray(this: Tensor<D>): TypedArrayOf<D> {
    return call("toTypedArray", () => downloadParts(storedOf(this)) as TypedArrayOf<D>);
  }

  /**
   * A copy of the elements' little-endian bytes, in row-major order.
   *
   * @example
   * sw.tensor([258], { dtype: "int16" }).toBytes(); // => Uint8Array.of(2, 1)
   */
  toBytes(this: Tensor<D>): Uint8Array {
    return call("toBytes", () => downloadBytes(storedOf(this)));
  }

  /**
   * A copy as a tensor of onnxruntime or transformers.js, given that library's `Tensor` class.
   *
   * @example
   * const { dims, type } = sw.zeros([2, 3]).toOnnx(ort.Tensor);
   * [dims, type]; // => [[2, 3], "float32"]
   */
  toOnnx<Made>(this: Tensor<D>, TensorClass: new (type: never, data: never, dims: number[]) => Made): Made {
    return call("toOnnx", () => {
      const view = viewOf(this);
      const { dtype, shape } = view;
      functionOf(TensorClass, "the class");
      if (!isSharedDType(dtype)) throw new DTypeError(`those libraries have no ${dtype}; convert it with to()`);
      // A bool may be stored as any byte but zero.
      const bytes = downloadBytes(dtype === "bool" ? contiguous(view, "uint8") : view);
      return new TensorClass(dtype as never, partsOf(bytes, dtype) as never, [...shape]);
    });
  }

  /**
   * A copy as an array of scijs, given its `ndarray` function. The elements are those of `toTypedArray`.
   *
   * @example
   * sw.tensor([[1, 2], [3, 4]]).toNdarray(ndarray).get(1, 0); // => 3
   */
  toNdarray<Made>(this: Tensor<D>, ndarray: (data: TypedArrayOf<D>, shape: number[]) => Made): Made {
    return call("toNdarray", () => {
      const view = viewOf(this);
      functionOf(ndarray, "ndarray");
      if (isComplex(view.dtype)) throw new DTypeError(`an ndarray cannot hold ${view.dtype}`);
      return ndarray(downloadParts(view) as TypedArrayOf<D>, [...view.shape]);
    });
  }

  /**
   * Lends a contiguous CPU tensor's own memory, to read or write, and returns what `use` returns. The array must not
   * be kept: afterwards its memory may belong to another tensor.
   *
   * @example
   * const x = sw.zeros([3]);
   * x.borrow((elements) => elements.set([1, 2, 3]));
   * x; // => [1, 2, 3]
   */
  borrow<Result>(this: Tensor<D>, use: (elements: StoredArrayOf<D>) => Result): Result {
    return call("borrow", () => {
      const view = storedOf(this);
      functionOf(use, "the callback");
      if (view.storage.device.isGpu) throw new UnsupportedError(`a GPU's memory cannot be lent; call to("cpu") first`);
      if (!view.isContiguous())
        throw new ShapeError("the tensor's elements have gaps or are out of order; call contiguous() first");
      const result = withParts(view, (parts) => use(parts as StoredArrayOf<D>));
      requireSettled(result, "the callback");
      return result;
    });
  }

  /**
   * The tensor as PyTorch prints it, abridged if large. `console.log` shows the same.
   *
   * @example
   * String(sw.tensor([1.5, 2])); // => "tensor([1.5000, 2.0000])"
   */
  toString(this: Tensor<D>): string {
    return call("toString", () => formatTensor(handleOf(this)));
  }

  /** @internal */
  [Symbol.for("nodejs.util.inspect.custom")](this: Tensor<D>): string {
    return this.toString();
  }
}
