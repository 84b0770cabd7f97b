import type { DType } from "../../core/dtype.ts";
import { ArgumentError } from "../../core/errors.ts";
import type { Extreme } from "../../kernel/combiners.ts";
import { REDUCTIONS, type Reduction } from "../../ops/accumulate.ts";
import * as reductions from "../../ops/reductions.ts";
import { segmentReduce } from "../../ops/segments.ts";
import { softmax } from "../../ops/softmax.ts";
import { call, choiceOf, dimsOf, flagOf, integerOf, optionalDTypeOf, optionsOf } from "../checks.ts";
import { indexOf, outOf, pairOf, resultOf, viewOf } from "../operands.ts";
import type { Tensor } from "../tensor.ts";
import type {
  Accumulated,
  DimOption,
  DTypeOption,
  IndexLike,
  OutOption,
  PairOutOption,
  ValuesAndIndices,
} from "../types.ts";

export interface KeepdimOption {
  /** Whether each reduced dimension stays, with size 1. */
  readonly keepdim?: boolean | undefined;
}

export interface ReduceOptions extends KeepdimOption {
  /** One or more dimensions. The default is all, and so is an empty list, except in `any` and `all`. */
  readonly dim?: number | readonly number[] | undefined;
}

/** Exactly one of `lengths` and `offsets`. Each is a vector, or has a row for each position before `dim`. */
export interface SegmentOptions {
  /** How many elements each segment has. They add up to the dimension's size. */
  readonly lengths?: IndexLike | undefined;
  /** Where each segment starts, and then where the last one ends. */
  readonly offsets?: IndexLike | undefined;
  /** 0 by default. */
  readonly dim?: number | undefined;
}

type Truth<D extends DType> = D extends "uint8" ? D : "bool";

const SEGMENT_REDUCTIONS = [...REDUCTIONS, "max", "min"] as const;

function reduce<D extends DType>(
  reducer: reductions.Reducer,
  tensor: Tensor,
  { dim, keepdim, dtype, out }: ReduceOptions & DTypeOption<DType> & OutOption<DType>,
): Tensor<D> {
  const dims = dim === undefined ? dim : dimsOf(dim, "dim");
  return resultOf(
    out,
    reducer(outOf(out), viewOf(tensor), dims, flagOf(keepdim, "keepdim", false), optionalDTypeOf(dtype)),
  );
}

function locate(
  extreme: Extreme,
  tensor: Tensor,
  { dim, keepdim, out }: DimOption & KeepdimOption & OutOption<"int64">,
): Tensor<"int64"> {
  const along = dim === undefined ? dim : integerOf(dim, "dim");
  const [, indices] = reductions.locateExtreme(
    undefined,
    outOf(out),
    viewOf(tensor),
    along,
    flagOf(keepdim, "keepdim", false),
    extreme,
  );
  return resultOf(out, indices);
}

function extremeOf<D extends DType>(
  extreme: Extreme,
  tensor: Tensor,
  dim: unknown,
  options: (KeepdimOption & PairOutOption<D>) | undefined,
): Tensor<D> | ValuesAndIndices<D> {
  if (dim === undefined && options === undefined)
    return reduce(extreme === "max" ? reductions.amax : reductions.amin, tensor, {});
  const { keepdim, out } = optionsOf(options, ["keepdim", "out"]);
  return pairOf(out, (values, indices) =>
    reductions.locateExtreme(
      values,
      indices,
      viewOf(tensor),
      integerOf(dim, "dim"),
      flagOf(keepdim, "keepdim", false),
      extreme,
    ),
  );
}

/** Operators that combine the elements along some dimensions. */
export class ReductionMethods<D extends DType> {
  /**
   * The sum. Integers and bools give int64, and floats are added up in a wider type and rounded once.
   *
   * @example
   * sw.tensor([[1, 2], [3, 4]]).sum(); // => 10
   * sw.tensor([[1, 2], [3, 4]]).sum({ dim: 1, keepdim: true }); // => [[3], [7]]
   */
  sum<To extends DType = Accumulated<D>>(
    this: Tensor<D>,
    options?: ReduceOptions & DTypeOption<To> & OutOption<To>,
  ): Tensor<NoInfer<To>> {
    return call("sum", () => reduce(reductions.total, this, optionsOf(options, ["dim", "keepdim", "dtype", "out"])));
  }

  /**
   * The mean, which is NaN for no elements. Integers need a float `dtype`.
   *
   * @example
   * sw.tensor([[1, 2], [3, 4]]).mean({ dim: 0 }); // => [2, 3]
   */
  mean<To extends DType = D>(
    this: Tensor<D>,
    options?: ReduceOptions & DTypeOption<To> & OutOption<To>,
  ): Tensor<NoInfer<To>> {
    return call("mean", () => reduce(reductions.mean, this, optionsOf(options, ["dim", "keepdim", "dtype", "out"])));
  }

  /**
   * The greatest element, and NaN if there is one.
   *
   * @example
   * sw.tensor([[1, 4], [3, 2]]).amax({ dim: 1 }); // => [4, 3]
   */
  amax(this: Tensor<D>, options?: ReduceOptions & OutOption<D>): Tensor<D> {
    return call("amax", () => reduce(reductions.amax, this, optionsOf(options, ["dim", "keepdim", "out"])));
  }

  /**
   * The least element, and NaN if there is one.
   *
   * @example
   * sw.tensor([[1, 4], [3, 2]]).amin(); // => 1
   */
  amin(this: Tensor<D>, options?: ReduceOptions & OutOption<D>): Tensor<D> {
    return call("amin", () => reduce(reductions.amin, this, optionsOf(options, ["dim", "keepdim", "out"])));
  }

  /**
   * The position of the first greatest element, or of the first NaN. Without `dim`, it counts in row-major order.
   *
   * @example
   * sw.tensor([[1, 4], [4, 2]]).argmax({ dim: 1 }); // => [1, 0]
   */
  argmax(this: Tensor<D>, options?: DimOption & KeepdimOption & OutOption<"int64">): Tensor<"int64"> {
    return call("argmax", () => locate("max", this, optionsOf(options, ["dim", "keepdim", "out"])));
  }

  /**
   * The position of the first least element, or of the first NaN. Without `dim`, it counts in row-major order.
   *
   * @example
   * sw.tensor([[3, 4], [1, 1]]).argmin(); // => 2
   */
  argmin(this: Tensor<D>, options?: DimOption & KeepdimOption & OutOption<"int64">): Tensor<"int64"> {
    return call("argmin", () => locate("min", this, optionsOf(options, ["dim", "keepdim", "out"])));
  }

  /**
   * The greatest elements along `dim`, and where each first occurs. Without `dim`, just the greatest of all.
   *
   * @example
   * const { values, indices } = sw.tensor([[1, 4], [3, 3]]).max(1);
   * values; // => [4, 3]
   * indices; // => [1, 0]
   */
  max(this: Tensor<D>): Tensor<D>;
  max(this: Tensor<D>, dim: number, options?: KeepdimOption & PairOutOption<D>): ValuesAndIndices<D>;
  max(this: Tensor<D>, dim?: number, options?: KeepdimOption & PairOutOption<D>): Tensor<D> | ValuesAndIndices<D> {
    return call("max", () => extremeOf("max", this, dim, options));
  }

  /**
   * The least elements along `dim`, and where each first occurs. Without `dim`, just the least of all.
   *
   * @example
   * sw.tensor([[1, 4], [3, 2]]).min(0).indices; // => [0, 1]
   * sw.tensor([3, 2]).min(); // => 2
   */
  min(this: Tensor<D>): Tensor<D>;
  min(this: Tensor<D>, dim: number, options?: KeepdimOption & PairOutOption<D>): ValuesAndIndices<D>;
  min(this: Tensor<D>, dim?: number, options?: KeepdimOption & PairOutOption<D>): Tensor<D> | ValuesAndIndices<D> {
    return call("min", () => extremeOf("min", this, dim, options));
  }

  /**
   * Whether any element is not zero. As in PyTorch, uint8 gives uint8.
   *
   * @example
   * sw.tensor([[0, 0], [0, 2]]).any({ dim: 1 }); // => [false, true]
   */
  any(this: Tensor<D>, options?: ReduceOptions & OutOption<Truth<D>>): Tensor<Truth<D>> {
    return call("any", () => reduce(reductions.any, this, optionsOf(options, ["dim", "keepdim", "out"])));
  }

  /**
   * Whether no element is zero. As in PyTorch, uint8 gives uint8.
   *
   * @example
   * sw.tensor([true, false]).all(); // => false
   */
  all(this: Tensor<D>, options?: ReduceOptions & OutOption<Truth<D>>): Tensor<Truth<D>> {
    return call("all", () => reduce(reductions.all, this, optionsOf(options, ["dim", "keepdim", "out"])));
  }

  /**
   * The exponentials of the elements, scaled to add up to 1 along `dim`, computed without overflow.
   *
   * @example
   * sw.tensor([1000, -Infinity, 1000]).softmax(0); // => [0.5, 0, 0.5]
   */
  softmax<To extends DType = D>(
    this: Tensor<D>,
    dim: number,
    options?: DTypeOption<To> & OutOption<To>,
  ): Tensor<NoInfer<To>> {
    return call("softmax", () => {
      const { dtype, out } = optionsOf(options, ["dtype", "out"]);
      return resultOf(out, softmax(outOf(out), viewOf(this), integerOf(dim, "dim"), optionalDTypeOf(dtype)));
    });
  }

  /**
   * One result for each segment, which is a run of neighbours along a dimension.
   *
   * An empty segment gives 0 for a sum, 1 for a product, NaN for a mean, and for a maximum or a minimum the value
   * that loses to every other.
   *
   * @example
   * sw.tensor([1, 2, 3, 4]).segmentReduce("sum", { lengths: [1, 0, 3] }); // => [1, 0, 9]
   * sw.tensor([1, 2, 3, 4]).segmentReduce("max", { offsets: [0, 2, 4] }); // => [2, 4]
   */
  segmentReduce(this: Tensor<D>, reduce: Reduction | Extreme, options: SegmentOptions & OutOption<D>): Tensor<D> {
    return call("segmentReduce", () => {
      const { lengths, offsets, dim = 0, out } = optionsOf(options, ["lengths", "offsets", "dim", "out"]);
      if ((lengths === undefined) === (offsets === undefined))
        throw new ArgumentError("expected either {lengths} or {offsets}");
      const given = choiceOf(reduce, "reduce", SEGMENT_REDUCTIONS);
      const how = given === "max" ? "amax" : given === "min" ? "amin" : given;
      const [input, kind] = [viewOf(this), lengths === undefined ? "offsets" : "lengths"] as const;
      return resultOf(
        out,
        segmentReduce(outOf(out), input, how, indexOf(input, lengths ?? offsets, kind), kind, integerOf(dim, "dim")),
      );
    });
  }
}
