import type { DType } from "../../core/dtype.ts";
import {
  readBroadcastElements,
  readElements,
  readFlatPositions,
  readPositions,
  readSlices,
} from "../../ops/indexing.ts";
import { call, integerOf, optionsOf } from "../checks.ts";
import { indexOf, moving } from "../operands.ts";
import type { Tensor } from "../tensor.ts";
import type { DimOption, IndexLike, OutOption } from "../types.ts";

/** Operators that read through an index. */
export class GatherMethods<D extends DType> {
  /**
   * The slices along `dim` that the vector `index` lists.
   *
   * @example
   * sw.tensor([[1, 2], [3, 4]]).indexSelect(0, [1, 1, 0]); // => [[3, 4], [3, 4], [1, 2]]
   */
  indexSelect(this: Tensor<D>, dim: number, index: IndexLike, options?: OutOption<D>): Tensor<D> {
    return call("indexSelect", () =>
      moving(this, optionsOf(options, ["out"]), (out, input) =>
        readSlices(out, input, integerOf(dim, "dim"), indexOf(input, index)),
      ),
    );
  }

  /**
   * For each element of `index`, the element at the same position, but with the coordinate along `dim` replaced by
   * it. With `dim` 1, `result[i][j]` is `this[i][index[i][j]]`.
   *
   * @example
   * sw.tensor([[1, 2], [3, 4]]).gather(1, [[1], [0]]); // => [[2], [3]]
   */
  gather(this: Tensor<D>, dim: number, index: IndexLike, options?: OutOption<D>): Tensor<D> {
    return call("gather", () =>
      moving(this, optionsOf(options, ["out"]), (out, input) =>
        readElements(out, input, integerOf(dim, "dim"), indexOf(input, index)),
      ),
    );
  }

  /**
   * Like {@link Tensor.gather | gather}, but the tensor and `index` broadcast along the other dimensions. Without
   * `dim`, both are flattened.
   *
   * @example
   * sw.tensor([[1, 2], [3, 4]]).takeAlongDim([[1, 0]], { dim: 1 }); // => [[2, 1], [4, 3]]
   */
  takeAlongDim(this: Tensor<D>, index: IndexLike, options?: DimOption & OutOption<D>): Tensor<D> {
    return call("takeAlongDim", () => {
      const given = optionsOf(options, ["dim", "out"]);
      return moving(this, given, (out, input) =>
        given.dim === undefined
          ? readFlatPositions(out, input, indexOf(input, index))
          : readBroadcastElements(out, input, integerOf(given.dim, "dim"), indexOf(input, index)),
      );
    });
  }

  /**
   * The elements at the given row-major positions, in the shape of `index`.
   *
   * @example
   * sw.tensor([[1, 2], [3, 4]]).take([3, 0]); // => [4, 1]
   */
  take(this: Tensor<D>, index: IndexLike, options?: OutOption<D>): Tensor<D> {
    return call("take", () =>
      moving(this, optionsOf(options, ["out"]), (out, input) => readPositions(out, input, indexOf(input, index))),
    );
  }
}
