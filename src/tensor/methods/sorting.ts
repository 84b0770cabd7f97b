import type { DType } from "../../core/dtype.ts";
import * as sorting from "../../ops/sorting.ts";
import { call, flagOf, integerOf, optionsOf } from "../checks.ts";
import { deviceAmong, outOf, pairOf, resultOf, viewOf } from "../operands.ts";
import { promotedPair } from "../promotion.ts";
import type { Tensor } from "../tensor.ts";
import type { OutOption, PairOutOption, ValuesAndIndices, ValuesLike } from "../types.ts";

export interface SortOptions {
  /** The last by default. */
  readonly dim?: number | undefined;
  readonly descending?: boolean | undefined;
  /** Every sort is stable, whatever this says. */
  readonly stable?: boolean | undefined;
}

export interface TopkOptions {
  /** The last by default. */
  readonly dim?: number | undefined;
  /** `false` takes the least elements instead. */
  readonly largest?: boolean | undefined;
}

function orderOf({ dim = -1, descending, stable }: SortOptions): [dim: number, isDescending: boolean] {
  flagOf(stable, "stable", true);
  return [integerOf(dim, "dim"), flagOf(descending, "descending", false)];
}

/** Operators that order elements. Equal ones keep their order, -0 equals 0, and NaN counts as the greatest. */
export class SortingMethods<D extends DType> {
  /**
   * The elements in order along a dimension, and where each came from.
   *
   * @example
   * const { values, indices } = sw.tensor([2, 9, 2]).sort({ descending: true });
   * values; // => [9, 2, 2]
   * indices; // => [1, 0, 2]
   */
  sort(this: Tensor<D>, options?: SortOptions & PairOutOption<D>): ValuesAndIndices<D> {
    return call("sort", () => {
      const given = optionsOf(options, ["dim", "descending", "stable", "out"]);
      return pairOf(given.out, (values, indices) =>
        sorting.sort(values, indices, viewOf(this), ...orderOf(given), undefined),
      );
    });
  }

  /**
   * Just the indices of {@link Tensor.sort | sort}.
   *
   * @example
   * sw.tensor([NaN, 3, 1]).argsort(); // => [2, 1, 0]
   */
  argsort(this: Tensor<D>, options?: SortOptions & OutOption<"int64">): Tensor<"int64"> {
    return call("argsort", () => {
      const given = optionsOf(options, ["dim", "descending", "stable", "out"]);
      return resultOf(given.out, sorting.argsort(outOf(given.out), viewOf(this), ...orderOf(given)));
    });
  }

  /**
   * The `k` greatest elements along a dimension, greatest first, and where each came from.
   *
   * @example
   * sw.tensor([5, 9, 1, 7]).topk(2).indices; // => [1, 3]
   */
  topk(this: Tensor<D>, k: number, options?: TopkOptions & PairOutOption<D>): ValuesAndIndices<D> {
    return call("topk", () => {
      const { dim = -1, largest, out } = optionsOf(options, ["dim", "largest", "out"]);
      return pairOf(out, (values, indices) =>
        sorting.sort(
          values,
          indices,
          viewOf(this),
          integerOf(dim, "dim"),
          flagOf(largest, "largest", true),
          integerOf(k, "k"),
        ),
      );
    });
  }
}

export interface SearchOptions {
  /** Whether a value goes after the elements that equal it, and not before them. */
  readonly right?: boolean | undefined;
}

/**
 * Where each of `values` would be put to keep `sorted` in rising order. `sorted` is one vector for all values, or has a
 * row for each row of them.
 *
 * @example
 * sw.searchsorted(sw.tensor([1, 3, 3, 7]), [3, 9]); // => [1, 4]
 * sw.searchsorted(sw.tensor([1, 3, 3, 7]), 3, { right: true }); // => 3
 */
export function searchsorted(
  sorted: ValuesLike,
  values: ValuesLike,
  options?: SearchOptions & OutOption<"int64">,
): Tensor<"int64"> {
  return call("searchsorted", () => {
    const { right, out } = optionsOf(options, ["right", "out"]);
    const operands = promotedPair(deviceAmong([sorted, values, out]), sorted, values);
    return resultOf(out, sorting.searchsorted(outOf(out), ...operands, flagOf(right, "right", false)));
  });
}
