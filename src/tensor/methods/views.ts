import type { DType } from "../../core/dtype.ts";
import { range } from "../../core/shape.ts";
import type { Stored } from "../../devices/device.ts";
import { reshape } from "../../ops/copies.ts";
import * as views from "../../ops/views.ts";
import { call, dimsOf, dtypeOf, integerOf, integersOf, optionsOf } from "../checks.ts";
import { handleOf, storedOf } from "../operands.ts";
import { borrowFrom, own, type Tensor } from "../tensor.ts";

function viewing<D extends DType>(name: string, tensor: Tensor, restride: (input: Stored) => Stored): Tensor<D> {
  return call(name, () => borrowFrom(handleOf(tensor), restride(storedOf(tensor))));
}

/** PyTorch passes these by position, and our convention is by name, so both work. */
function named<Options extends object>(
  first: unknown,
  name: keyof Options & string,
  known: readonly (keyof Options & string)[],
): Partial<Options> {
  return typeof first === "object" && !Array.isArray(first)
    ? optionsOf(first as Options, known)
    : ({ [name]: first } as Partial<Options>);
}

export interface FlattenOptions {
  readonly startDim?: number | undefined;
  readonly endDim?: number | undefined;
}

type Dims = number | readonly number[];

export class ViewMethods<D extends DType> {
  /**
   * A view of the storage under any shape, strides and offset that stay inside it. Strides may be negative.
   *
   * @example
   * sw.arange(4).asStrided([3, 2], [1, 1], 0); // => [[0, 1], [1, 2], [2, 3]]
   */
  asStrided(
    this: Tensor<D>,
    shape: readonly number[],
    strides: readonly number[],
    offset: number = this.storageOffset,
  ): Tensor<D> {
    return viewing("asStrided", this, (input) =>
      views.asStrided(input, integersOf(shape, "shape"), integersOf(strides, "strides"), integerOf(offset, "offset")),
    );
  }

  /**
   * A view under another shape, one of whose sizes may be -1, or of the same bytes as another dtype.
   *
   * @example
   * sw.arange(4).view([-1, 2]); // => [[0, 1], [2, 3]]
   * sw.tensor([1]).view("uint32"); // => [0x3f800000]
   */
  view(this: Tensor<D>, shape: readonly number[]): Tensor<D>;
  view<To extends DType>(this: Tensor<D>, dtype: To): Tensor<To>;
  view(this: Tensor<D>, form: readonly number[] | DType): Tensor {
    return viewing("view", this, (input) =>
      typeof form === "string"
        ? views.viewDType(input, dtypeOf(form))
        : views.viewShape(input, integersOf(form, "shape")),
    );
  }

  /**
   * The same elements under another shape, one of whose sizes may be -1. It shares the storage if it can and copies
   * if it must, and either way the result is an owner.
   *
   * @example
   * sw.arange(4).view([2, 2]).transpose(0, 1).reshape([-1]); // => [0, 2, 1, 3]
   */
  reshape(this: Tensor<D>, shape: readonly number[]): Tensor<D> {
    return call("reshape", () => {
      const input = storedOf(this);
      return own(reshape(input, views.inferShape(integersOf(shape, "shape"), input.numel)), this.quantization);
    });
  }

  /**
   * Reshapes the dimensions from `startDim` (default 0) to `endDim` (default -1) into one.
   *
   * @example
   * sw.zeros([2, 3, 4]).flatten().shape; // => [24]
   * sw.zeros([2, 3, 4]).flatten({ startDim: 1 }).shape; // => [2, 12]
   */
  flatten(this: Tensor<D>, options?: FlattenOptions): Tensor<D>;
  flatten(this: Tensor<D>, startDim: number, endDim?: number): Tensor<D>;
  flatten(this: Tensor<D>, first?: FlattenOptions | number, last = -1): Tensor<D> {
    return call("flatten", () => {
      const input = storedOf(this);
      const { startDim = 0, endDim = last } = named<FlattenOptions>(first, "startDim", ["startDim", "endDim"]);
      const shape = views.flattenedShape(input, integerOf(startDim, "startDim"), integerOf(endDim, "endDim"));
      return own(reshape(input, shape), this.quantization);
    });
  }

  /**
   * A view broadcast to `shape`, in which -1 keeps a size. It cannot be written to.
   *
   * @example
   * sw.tensor([1, 2]).expand([2, -1]); // => [[1, 2], [1, 2]]
   */
  expand(this: Tensor<D>, shape: readonly number[]): Tensor<D> {
    return viewing("expand", this, (input) => views.expand(input, integersOf(shape, "shape")));
  }

  /**
   * A view with the dimensions in the given order.
   *
   * @example
   * sw.zeros([2, 3, 4]).permute([2, 0, 1]).shape; // => [4, 2, 3]
   */
  permute(this: Tensor<D>, dims: readonly number[]): Tensor<D> {
    return viewing("permute", this, (input) => views.permute(input, integersOf(dims, "dims")));
  }

  /**
   * A view with two dimensions swapped.
   *
   * @example
   * sw.tensor([[1, 2], [3, 4]]).transpose(0, 1); // => [[1, 3], [2, 4]]
   */
  transpose(this: Tensor<D>, dim0: number, dim1: number): Tensor<D> {
    return viewing("transpose", this, (input) =>
      views.transpose(input, integerOf(dim0, "dim0"), integerOf(dim1, "dim1")),
    );
  }

  /**
   * A view without the dimensions of size 1: all of them, or those among `dim`.
   *
   * @example
   * sw.zeros([1, 2, 1]).squeeze().shape; // => [2]
   * sw.zeros([1, 2, 1]).squeeze(0).shape; // => [2, 1]
   */
  squeeze(this: Tensor<D>, dim?: Dims | { readonly dim?: Dims | undefined }): Tensor<D> {
    return viewing("squeeze", this, (input) => {
      const dims = named<{ dim: Dims }>(dim, "dim", ["dim"]).dim;
      return views.squeeze(input, dims === undefined ? undefined : dimsOf(dims, "dim"));
    });
  }

  /**
   * A view with a dimension of size 1 added at `dim`.
   *
   * @example
   * sw.tensor([1, 2]).unsqueeze(-1); // => [[1], [2]]
   */
  unsqueeze(this: Tensor<D>, dim: number): Tensor<D> {
    return viewing("unsqueeze", this, (input) => views.unsqueeze(input, integerOf(dim, "dim")));
  }

  /**
   * A view of one slice along `dim`, without that dimension.
   *
   * @example
   * sw.tensor([[1, 2], [3, 4]]).select(1, -1); // => [2, 4]
   */
  select(this: Tensor<D>, dim: number, index: number): Tensor<D> {
    return viewing("select", this, (input) => views.select(input, integerOf(dim, "dim"), integerOf(index, "index")));
  }

  /**
   * A view of `length` slices along `dim`, from `start` on.
   *
   * @example
   * sw.arange(5).narrow(0, 1, 3); // => [1, 2, 3]
   */
  narrow(this: Tensor<D>, dim: number, start: number, length: number): Tensor<D> {
    return viewing("narrow", this, (input) =>
      views.narrow(input, integerOf(dim, "dim"), integerOf(start, "start"), integerOf(length, "length")),
    );
  }

  /**
   * A view of each slice along `dim` (default 0).
   *
   * @example
   * const [xs, ys] = sw.tensor([[1, 2], [3, 4]]).unbind(1);
   * ys; // => [2, 4]
   */
  unbind(this: Tensor<D>, dim?: number | { readonly dim?: number | undefined }): Tensor<D>[] {
    return call("unbind", () => {
      const input = storedOf(this);
      const along = views.existingDim(input, integerOf(named<{ dim: number }>(dim, "dim", ["dim"]).dim ?? 0, "dim"));
      views.requireFewSlices(input.shape[along]);
      return range(input.shape[along]).map((index) => borrowFrom(handleOf(this), input.select(along, index)));
    });
  }
}
