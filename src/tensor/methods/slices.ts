import type { DType } from "../../core/dtype.ts";
import type { Reduction } from "../../ops/accumulate.ts";
import { writeSlices } from "../../ops/indexing.ts";
import { call, optionsOf } from "../checks.ts";
import { inPlace, viewOf } from "../operands.ts";
import type { Tensor } from "../tensor.ts";
import type { FillValue, IndexLike, OutOption, ValuesLike } from "../types.ts";
import {
  type AlphaOption,
  adding,
  filling,
  type IncludeSelfOption,
  overwriting,
  reducing,
  writeAlong,
} from "../writes.ts";

/** Operators that write whole slices along a dimension. `source` has one slice for each entry of `index`. */
export class SliceMethods<D extends DType> {
  /**
   * A copy with `alpha` times slice i of `source` added to slice `index[i]` along `dim`, in the order of `index`.
   *
   * @example
   * sw.zeros([3]).indexAdd(0, [0, 2, 0], [1, 2, 3], { alpha: 10 }); // => [40, 0, 20]
   */
  indexAdd(
    this: Tensor<D>,
    dim: number,
    index: IndexLike,
    source: ValuesLike<D>,
    options?: AlphaOption & OutOption<D>,
  ): Tensor<D> {
    return call("indexAdd", () => {
      const given = optionsOf(options, ["alpha", "out"]);
      return writeAlong(writeSlices, given.out, this, dim, index, adding(viewOf(this), source, given));
    });
  }

  /**
   * {@link Tensor.indexAdd | indexAdd} in place.
   *
   * @example
   * sw.ones([2]).indexAdd_(0, [1, 1], [2, 3]); // => [1, 6]
   */
  indexAdd_(this: Tensor<D>, dim: number, index: IndexLike, source: ValuesLike<D>, options?: AlphaOption): Tensor<D> {
    return call("indexAdd_", () => {
      const given = optionsOf(options, ["alpha"]);
      return writeAlong(writeSlices, this, this, dim, index, adding(viewOf(this), source, given));
    });
  }

  /**
   * A copy with slice `index[i]` along `dim` replaced by slice i of `source`. Of duplicate indices, the last wins.
   *
   * @example
   * sw.zeros([2, 2]).indexCopy(0, [1], [[5, 6]]); // => [[0, 0], [5, 6]]
   */
  indexCopy(this: Tensor<D>, dim: number, index: IndexLike, source: ValuesLike<D>, options?: OutOption<D>): Tensor<D> {
    return call("indexCopy", () => {
      const given = optionsOf(options, ["out"]);
      return writeAlong(writeSlices, given.out, this, dim, index, overwriting(viewOf(this), source));
    });
  }

  /**
   * {@link Tensor.indexCopy | indexCopy} in place.
   *
   * @example
   * sw.zeros([2]).indexCopy_(0, [1, 1], [5, 6]); // => [0, 6]
   */
  indexCopy_(this: Tensor<D>, dim: number, index: IndexLike, source: ValuesLike<D>, options?: never): Tensor<D> {
    return call("indexCopy_", () => {
      return writeAlong(writeSlices, inPlace(this, options), this, dim, index, overwriting(viewOf(this), source));
    });
  }

  /**
   * A copy with the listed slices along `dim` set to `value`.
   *
   * @example
   * sw.zeros([2, 2]).indexFill(1, [-1], 7); // => [[0, 7], [0, 7]]
   */
  indexFill(this: Tensor<D>, dim: number, index: IndexLike, value: FillValue, options?: OutOption<D>): Tensor<D> {
    return call("indexFill", () => {
      const given = optionsOf(options, ["out"]);
      return writeAlong(writeSlices, given.out, this, dim, index, filling(viewOf(this), value));
    });
  }

  /**
   * {@link Tensor.indexFill | indexFill} in place.
   *
   * @example
   * sw.zeros([3]).indexFill_(0, [0, 2], sw.tensor(7)); // => [7, 0, 7]
   */
  indexFill_(this: Tensor<D>, dim: number, index: IndexLike, value: FillValue, options?: never): Tensor<D> {
    return call("indexFill_", () => {
      return writeAlong(writeSlices, inPlace(this, options), this, dim, index, filling(viewOf(this), value));
    });
  }

  /**
   * A copy with slice i of `source` reduced into slice `index[i]` along `dim`.
   *
   * NaN wins in `amax` and `amin`, and an integer `mean` rounds down.
   *
   * @example
   * sw.ones([2]).indexReduce(0, [0, 0], [2, 4], "mean", { includeSelf: false }); // => [3, 1]
   */
  indexReduce(
    this: Tensor<D>,
    dim: number,
    index: IndexLike,
    source: ValuesLike<D>,
    reduce: Reduction,
    options?: IncludeSelfOption & OutOption<D>,
  ): Tensor<D> {
    return call("indexReduce", () => {
      const given = optionsOf(options, ["includeSelf", "out"]);
      return writeAlong(writeSlices, given.out, this, dim, index, reducing(viewOf(this), source, reduce, given));
    });
  }

  /**
   * {@link Tensor.indexReduce | indexReduce} in place.
   *
   * @example
   * sw.ones([2]).indexReduce_(0, [1, 1], [2, 4], "prod"); // => [1, 8]
   */
  indexReduce_(
    this: Tensor<D>,
    dim: number,
    index: IndexLike,
    source: ValuesLike<D>,
    reduce: Reduction,
    options?: IncludeSelfOption,
  ): Tensor<D> {
    return call("indexReduce_", () => {
      const given = optionsOf(options, ["includeSelf"]);
      return writeAlong(writeSlices, this, this, dim, index, reducing(viewOf(this), source, reduce, given));
    });
  }
}
