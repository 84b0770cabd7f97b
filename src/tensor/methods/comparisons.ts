import type { DType } from "../../core/dtype.ts";
import { callElementwise } from "../elementwise.ts";
import type { Tensor } from "../tensor.ts";
import type { OutOption, ValuesLike } from "../types.ts";

/** Operators that make masks. Operands broadcast and promote as in arithmetic, and NaN is equal to nothing. */
export class ComparisonMethods<D extends DType> {
  /**
   * `this < other`.
   *
   * @example
   * sw.tensor([1, 2, NaN]).lt(2); // => [true, false, false]
   */
  lt(this: Tensor<D>, other: ValuesLike, options?: OutOption<"bool">): Tensor<"bool"> {
    return callElementwise("lt", [this, other], options);
  }

  /**
   * `this <= other`.
   *
   * @example
   * sw.tensor([1, 2, 3]).le(2); // => [true, true, false]
   */
  le(this: Tensor<D>, other: ValuesLike, options?: OutOption<"bool">): Tensor<"bool"> {
    return callElementwise("le", [this, other], options);
  }

  /**
   * `this > other`.
   *
   * @example
   * sw.arange(3).gt(0.5); // => [false, true, true]
   */
  gt(this: Tensor<D>, other: ValuesLike, options?: OutOption<"bool">): Tensor<"bool"> {
    return callElementwise("gt", [this, other], options);
  }

  /**
   * `this >= other`.
   *
   * @example
   * sw.tensor([1, 2]).ge([2, 2]); // => [false, true]
   */
  ge(this: Tensor<D>, other: ValuesLike, options?: OutOption<"bool">): Tensor<"bool"> {
    return callElementwise("ge", [this, other], options);
  }

  /**
   * `this == other`.
   *
   * @example
   * sw.tensor([1, NaN]).eq([1, NaN]); // => [true, false]
   */
  eq(this: Tensor<D>, other: ValuesLike, options?: OutOption<"bool">): Tensor<"bool"> {
    return callElementwise("eq", [this, other], options);
  }

  /**
   * `this != other`.
   *
   * @example
   * sw.tensor([1, NaN]).ne([1, NaN]); // => [false, true]
   */
  ne(this: Tensor<D>, other: ValuesLike, options?: OutOption<"bool">): Tensor<"bool"> {
    return callElementwise("ne", [this, other], options);
  }

  /**
   * Where an element, or either part of a complex one, is NaN.
   *
   * @example
   * sw.tensor([1, NaN]).isnan(); // => [false, true]
   */
  isnan(this: Tensor<D>, options?: OutOption<"bool">): Tensor<"bool"> {
    return callElementwise("isnan", [this], options);
  }

  /**
   * Where an element is zero or false.
   *
   * @example
   * sw.tensor([true, false]).logicalNot(); // => [false, true]
   */
  logicalNot(this: Tensor<D>, options?: OutOption<"bool">): Tensor<"bool"> {
    return callElementwise("logicalNot", [this], options);
  }

  /**
   * Where neither element is zero or false.
   *
   * @example
   * sw.tensor([true, true]).logicalAnd([0, 2]); // => [false, true]
   */
  logicalAnd(this: Tensor<D>, other: ValuesLike, options?: OutOption<"bool">): Tensor<"bool"> {
    return callElementwise("logicalAnd", [this, other], options);
  }

  /**
   * Where at least one element is not zero or false.
   *
   * @example
   * sw.tensor([false, false]).logicalOr([0, 2]); // => [false, true]
   */
  logicalOr(this: Tensor<D>, other: ValuesLike, options?: OutOption<"bool">): Tensor<"bool"> {
    return callElementwise("logicalOr", [this, other], options);
  }
}
