import type { DType } from "../../core/dtype.ts";
import type { Reduction } from "../../ops/accumulate.ts";
import { writeElements, writePositions } from "../../ops/indexing.ts";
import { call, optionsOf } from "../checks.ts";
import { indexOf, inPlace, outOf, resultOf, viewOf } from "../operands.ts";
import type { Tensor } from "../tensor.ts";
import type { IndexLike, OutOption, ValuesLike } from "../types.ts";
import {
  type AccumulateOption,
  adding,
  type IncludeSelfOption,
  putting,
  reducing,
  type ScatterReduceOption,
  scattering,
  writeAlong,
} from "../writes.ts";

function put<D extends DType>(
  out: Tensor | undefined,
  tensor: Tensor,
  index: unknown,
  source: unknown,
  options: AccumulateOption,
): Tensor<D> {
  const input = viewOf(tensor);
  return resultOf(out, writePositions(outOf(out), input, ...putting(input, source, options), indexOf(input, index)));
}

/** Operators that write single elements. */
export class ScatterMethods<D extends DType> {
  /**
   * A copy in which each element of `src` goes to its own position, but with the coordinate along `dim` taken from
   * `index`. It undoes {@link Tensor.gather | gather}. `src` may be a scalar. Of duplicate indices, the last wins.
   *
   * @example
   * sw.zeros([2, 3]).scatter(1, [[2], [0]], 1); // => [[0, 0, 1], [1, 0, 0]]
   */
  scatter(
    this: Tensor<D>,
    dim: number,
    index: IndexLike,
    src: ValuesLike<D>,
    options?: ScatterReduceOption & OutOption<D>,
  ): Tensor<D> {
    return call("scatter", () => {
      const given = optionsOf(options, ["reduce", "out"]);
      return writeAlong(writeElements, given.out, this, dim, index, scattering(viewOf(this), src, given));
    });
  }

  /**
   * {@link Tensor.scatter | scatter} in place.
   *
   * @example
   * sw.ones([2]).scatter_(0, [1, 1], [2, 3], { reduce: "multiply" }); // => [1, 6]
   */
  scatter_(
    this: Tensor<D>,
    dim: number,
    index: IndexLike,
    src: ValuesLike<D>,
    options?: ScatterReduceOption,
  ): Tensor<D> {
    return call("scatter_", () => {
      const given = optionsOf(options, ["reduce"]);
      return writeAlong(writeElements, this, this, dim, index, scattering(viewOf(this), src, given));
    });
  }

  /**
   * Like {@link Tensor.scatter | scatter}, but adds, in the row-major order of `index`.
   *
   * @example
   * sw.zeros([3]).scatterAdd(0, [0, 2, 0], [1, 2, 3]); // => [4, 0, 2]
   */
  scatterAdd(this: Tensor<D>, dim: number, index: IndexLike, src: ValuesLike<D>, options?: OutOption<D>): Tensor<D> {
    return call("scatterAdd", () => {
      const given = optionsOf(options, ["out"]);
      return writeAlong(writeElements, given.out, this, dim, index, adding(viewOf(this), src));
    });
  }

  /**
   * {@link Tensor.scatterAdd | scatterAdd} in place.
   *
   * @example
   * sw.ones([2]).scatterAdd_(0, [1, 1], [2, 3]); // => [1, 6]
   */
  scatterAdd_(this: Tensor<D>, dim: number, index: IndexLike, src: ValuesLike<D>, options?: never): Tensor<D> {
    return call("scatterAdd_", () => {
      return writeAlong(writeElements, inPlace(this, options), this, dim, index, adding(viewOf(this), src));
    });
  }

  /**
   * Like {@link Tensor.scatter | scatter}, but reduces all that meets in one place.
   *
   * NaN wins in `amax` and `amin`, and an integer `mean` rounds down.
   *
   * @example
   * sw.zeros([2]).scatterReduce(0, [0, 0], [-3, -2], "amax", { includeSelf: false }); // => [-2, 0]
   */
  scatterReduce(
    this: Tensor<D>,
    dim: number,
    index: IndexLike,
    src: ValuesLike<D>,
    reduce: Reduction,
    options?: IncludeSelfOption & OutOption<D>,
  ): Tensor<D> {
    return call("scatterReduce", () => {
      const given = optionsOf(options, ["includeSelf", "out"]);
      return writeAlong(writeElements, given.out, this, dim, index, reducing(viewOf(this), src, reduce, given));
    });
  }

  /**
   * {@link Tensor.scatterReduce | scatterReduce} in place.
   *
   * @example
   * sw.ones([2]).scatterReduce_(0, [0, 0], [2, 6], "mean"); // => [3, 1]
   */
  scatterReduce_(
    this: Tensor<D>,
    dim: number,
    index: IndexLike,
    src: ValuesLike<D>,
    reduce: Reduction,
    options?: IncludeSelfOption,
  ): Tensor<D> {
    return call("scatterReduce_", () => {
      const given = optionsOf(options, ["includeSelf"]);
      return writeAlong(writeElements, this, this, dim, index, reducing(viewOf(this), src, reduce, given));
    });
  }

  /**
   * A copy with the elements of `source` written at the row-major positions in `index`. It undoes
   * {@link Tensor.take | take}.
   *
   * @example
   * sw.zeros([2, 2]).put([3, 0], [5, 6]); // => [[6, 0], [0, 5]]
   */
  put(this: Tensor<D>, index: IndexLike, source: ValuesLike<D>, options?: AccumulateOption & OutOption<D>): Tensor<D> {
    return call("put", () => {
      const given = optionsOf(options, ["accumulate", "out"]);
      return put(given.out, this, index, source, given);
    });
  }

  /**
   * {@link Tensor.put | put} in place.
   *
   * @example
   * sw.zeros([2]).put_([1, 1], [5, 6], { accumulate: true }); // => [0, 11]
   */
  put_(this: Tensor<D>, index: IndexLike, source: ValuesLike<D>, options?: AccumulateOption): Tensor<D> {
    return call("put_", () => put(this, this, index, source, optionsOf(options, ["accumulate"])));
  }
}
