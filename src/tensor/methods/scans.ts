import { type DType, withoutHalves } from "../../core/dtype.ts";
import { inexactFor } from "../../kernel/arithmetic.ts";
import type { Extreme } from "../../kernel/combiners.ts";
import * as scans from "../../ops/scans.ts";
import { call, optionalDTypeOf, optionsOf } from "../checks.ts";
import {
  courseOf,
  EXCLUSIVE_SCAN_OPTIONS,
  type ExclusiveScanOptions,
  SCAN_OPTIONS,
  type ScanOptions,
} from "../course.ts";
import { ScanDefinition } from "../define-scan.ts";
import { outOf, pairOf, resultOf, viewOf } from "../operands.ts";
import { commonDType, operandOf } from "../promotion.ts";
import type { Tensor } from "../tensor.ts";
import type {
  Accumulated,
  DTypeOption,
  Inexact,
  OutOption,
  PairOutOption,
  Promoted,
  ValuesAndIndices,
  ValuesLike,
} from "../types.ts";

const IN_PLACE_OPTIONS = ["dtype", ...EXCLUSIVE_SCAN_OPTIONS] as const;
const ACCUMULATING_OPTIONS = [...IN_PLACE_OPTIONS, "out"] as const;
const OUT_OPTIONS = [...SCAN_OPTIONS, "out"] as const;

function accumulate<D extends DType>(
  scan: scans.Accumulating,
  tensor: Tensor,
  dim: unknown,
  options: ExclusiveScanOptions & DTypeOption<DType> & OutOption<DType>,
  out = options.out,
): Tensor<D> {
  const input = viewOf(tensor);
  const course = courseOf(input, dim, options);
  return resultOf(
    out,
    scan(outOf(out), input, optionalDTypeOf(options.dtype), course[0], course[1], course[2], course[3]),
  );
}

function logcumsumexp<D extends DType>(
  tensor: Tensor,
  dim: unknown,
  options: ExclusiveScanOptions & OutOption<DType>,
  out = options.out,
): Tensor<D> {
  const input = viewOf(tensor);
  return resultOf(out, scans.logcumsumexp(outOf(out), input, ...courseOf(input, dim, options)));
}

function extremes<D extends DType>(
  extreme: Extreme,
  tensor: Tensor,
  dim: unknown,
  options: ScanOptions & PairOutOption<D>,
): ValuesAndIndices<D> {
  const input = viewOf(tensor);
  return pairOf(options.out, (values, indices) =>
    scans.cumulativeExtreme(values, indices, input, extreme, ...courseOf(input, dim, options)),
  );
}

function linearScan<D extends DType>(
  tensor: Tensor,
  dim: unknown,
  a: unknown,
  options: ScanOptions & OutOption<DType>,
  out = options.out,
): Tensor<D> {
  const input = viewOf(tensor);
  const { device } = input.storage;
  const dtype = inexactFor(commonDType(device, [tensor, a]));
  const factors = operandOf(device, a, withoutHalves(dtype));
  return resultOf(out, scans.linearScan(outOf(out), input, factors, dtype, ...courseOf(input, dim, options)));
}

function scan<D extends DType>(
  tensor: Tensor,
  dim: unknown,
  definition: unknown,
  options: ScanOptions & DTypeOption<DType> & OutOption<DType>,
  out = options.out,
): Tensor<D> {
  const input = viewOf(tensor);
  const dtype = optionalDTypeOf(options.dtype) ?? input.dtype;
  return resultOf(
    out,
    ScanDefinition.operatorOf(definition)(outOf(out), input, dtype, ...courseOf(input, dim, options)),
  );
}

/** Running results along a dimension. */
export class ScanMethods<D extends DType> {
  /**
   * The running sum along `dim`. Integers and bools give int64.
   *
   * float32 is summed in float64 and the 16-bit floats in float32, and each result is rounded once.
   *
   * @example
   * sw.tensor([[1, 2], [3, 4]]).cumsum(1); // => [[1, 3], [3, 7]]
   * sw.tensor([true, false, true]).cumsum(0); // => [1, 1, 2]
   * sw.tensor([1, 2, 3, 4]).cumsum(0, { exclusive: true, restart: [true, false, true, false] }); // => [0, 1, 0, 3]
   */
  cumsum<To extends DType = Accumulated<D>>(
    this: Tensor<D>,
    dim: number,
    options?: ExclusiveScanOptions & DTypeOption<To> & OutOption<To>,
  ): Tensor<NoInfer<To>> {
    return call("cumsum", () => accumulate(scans.cumsum, this, dim, optionsOf(options, ACCUMULATING_OPTIONS)));
  }

  /**
   * {@link Tensor.cumsum | cumsum} in place, in the tensor's own dtype.
   *
   * @example
   * sw.tensor([1, 2, 3]).cumsum_(0); // => [1, 3, 6]
   */
  cumsum_(this: Tensor<D>, dim: number, options?: ExclusiveScanOptions & DTypeOption<D>): Tensor<D> {
    return call("cumsum_", () => accumulate(scans.cumsum, this, dim, optionsOf(options, IN_PLACE_OPTIONS), this));
  }

  /**
   * The running product along `dim`. Integers and bools give int64, and floats are multiplied in float64.
   *
   * @example
   * sw.tensor([2, 3, 4]).cumprod(0); // => [2, 6, 24]
   */
  cumprod<To extends DType = Accumulated<D>>(
    this: Tensor<D>,
    dim: number,
    options?: ExclusiveScanOptions & DTypeOption<To> & OutOption<To>,
  ): Tensor<NoInfer<To>> {
    return call("cumprod", () => accumulate(scans.cumprod, this, dim, optionsOf(options, ACCUMULATING_OPTIONS)));
  }

  /**
   * {@link Tensor.cumprod | cumprod} in place, in the tensor's own dtype.
   *
   * @example
   * sw.tensor([2, 3]).cumprod_(0); // => [2, 6]
   */
  cumprod_(this: Tensor<D>, dim: number, options?: ExclusiveScanOptions & DTypeOption<D>): Tensor<D> {
    return call("cumprod_", () => accumulate(scans.cumprod, this, dim, optionsOf(options, IN_PLACE_OPTIONS), this));
  }

  /**
   * The logarithm of the running sum of exponentials along `dim`, computed without overflow.
   *
   * @example
   * sw.tensor([-Infinity, 0, 1000]).logcumsumexp(0); // => [-Infinity, 0, 1000]
   */
  logcumsumexp(this: Tensor<D>, dim: number, options?: ExclusiveScanOptions & OutOption<D>): Tensor<D> {
    return call("logcumsumexp", () => logcumsumexp(this, dim, optionsOf(options, [...EXCLUSIVE_SCAN_OPTIONS, "out"])));
  }

  /**
   * {@link Tensor.logcumsumexp | logcumsumexp} in place.
   *
   * @example
   * sw.tensor([0, 0]).logcumsumexp_(0); // => [0, Math.fround(Math.LN2)]
   */
  logcumsumexp_(this: Tensor<D>, dim: number, options?: ExclusiveScanOptions): Tensor<D> {
    return call("logcumsumexp_", () => logcumsumexp(this, dim, optionsOf(options, EXCLUSIVE_SCAN_OPTIONS), this));
  }

  /**
   * The running maximum along `dim`, and where each was found.
   *
   * Of equal values, the later wins. From the first NaN on, every value is NaN.
   *
   * @example
   * const { values, indices } = sw.tensor([2, 5, 5, 1]).cummax(0);
   * values; // => [2, 5, 5, 5]
   * indices; // => [0, 1, 2, 2]
   */
  cummax(this: Tensor<D>, dim: number, options?: ScanOptions & PairOutOption<D>): ValuesAndIndices<D> {
    return call("cummax", () => extremes("max", this, dim, optionsOf(options, OUT_OPTIONS)));
  }

  /**
   * The running minimum along `dim`, and where each was found. Ties and NaN are as in {@link Tensor.cummax | cummax}.
   *
   * @example
   * sw.tensor([3, 4, 1]).cummin(0).indices; // => [0, 0, 2]
   */
  cummin(this: Tensor<D>, dim: number, options?: ScanOptions & PairOutOption<D>): ValuesAndIndices<D> {
    return call("cummin", () => extremes("min", this, dim, optionsOf(options, OUT_OPTIONS)));
  }

  /**
   * The recurrence `h[t] = a[t] * h[t - 1] + this[t]` along `dim`, from `h[0] = this[0]`. `a` broadcasts to this tensor.
   * Integers give float32, and every dtype is carried in float64.
   *
   * @example
   * // The discounted return from each step on.
   * sw.tensor([0, 0, 8]).linearScan(0, 0.5, { reverse: true }); // => [2, 4, 8]
   */
  linearScan<Factors extends ValuesLike>(
    this: Tensor<D>,
    dim: number,
    a: Factors,
    options?: ScanOptions & OutOption<NoInfer<Inexact<Promoted<D, Factors>>>>,
  ): Tensor<Inexact<Promoted<D, Factors>>> {
    return call("linearScan", () => linearScan(this, dim, a, optionsOf(options, OUT_OPTIONS)));
  }

  /**
   * {@link Tensor.linearScan | linearScan} in place.
   *
   * @example
   * sw.tensor([4, 1, 1]).linearScan_(0, [0, 0.5, 2]); // => [4, 3, 7]
   */
  linearScan_(this: Tensor<D>, dim: number, a: ValuesLike, options?: ScanOptions): Tensor<D> {
    return call("linearScan_", () => linearScan(this, dim, a, optionsOf(options, SCAN_OPTIONS), this));
  }

  /**
   * The running results of a combiner from {@link defineScan}, in the tensor's own dtype unless another is given.
   *
   * @example
   * const parity = sw.defineScan({ identity: 0, combine: (a, b) => a.bitwiseXor(b) });
   * sw.tensor(Uint8Array.of(1, 3, 1)).scan(0, parity); // => [1, 2, 3]
   */
  scan<To extends DType = D>(
    this: Tensor<D>,
    dim: number,
    definition: ScanDefinition,
    options?: ScanOptions & DTypeOption<To> & OutOption<To>,
  ): Tensor<NoInfer<To>> {
    return call("scan", () => scan(this, dim, definition, optionsOf(options, [...OUT_OPTIONS, "dtype"])));
  }

  /**
   * {@link Tensor.scan | scan} in place.
   *
   * @example
   * sw.tensor([2, 1, 3]).scan_(0, sw.defineScan({ identity: -Infinity, combine: (a, b) => a.maximum(b) })); // => [2, 2, 3]
   */
  scan_(this: Tensor<D>, dim: number, definition: ScanDefinition, options?: ScanOptions): Tensor<D> {
    return call("scan_", () => scan(this, dim, definition, optionsOf(options, SCAN_OPTIONS), this));
  }
}
