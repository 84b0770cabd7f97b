import type { DType } from "../../core/dtype.ts";
import type { Extreme } from "../../kernel/combiners.ts";
import * as scans from "../../ops/scans.ts";
import { call, integerOf, optionalDTypeOf, optionsOf } from "../checks.ts";
import { inPlace, outOf, resultOf, viewOf } from "../operands.ts";
import type { Tensor } from "../tensor.ts";
import type { Accumulated, OutOption, ValuesAndIndices } from "../types.ts";

export interface DTypeOption<D extends DType> {
  /** The result's dtype, to which each element is cast first. */
  readonly dtype?: D | undefined;
}

export interface ExtremeOptions<D extends DType> {
  /** Where to write the results. They must have the results' shape and dtypes, and are returned. */
  readonly out?: ValuesAndIndices<D> | undefined;
}

function accumulate<D extends DType>(
  scan: typeof scans.cumsum,
  out: Tensor | undefined,
  tensor: Tensor,
  dim: unknown,
  dtype: unknown,
): Tensor<D> {
  return resultOf(out, scan(outOf(out), viewOf(tensor), integerOf(dim, "dim"), optionalDTypeOf(dtype)));
}

function logcumsumexp<D extends DType>(out: Tensor | undefined, tensor: Tensor, dim: unknown): Tensor<D> {
  return resultOf(out, scans.logcumsumexp(outOf(out), viewOf(tensor), integerOf(dim, "dim")));
}

function extremes<D extends DType>(
  extreme: Extreme,
  tensor: Tensor,
  dim: unknown,
  { out }: ExtremeOptions<D>,
): ValuesAndIndices<D> {
  const given = optionsOf(out, ["values", "indices"]);
  const [valuesOut, indicesOut] = out ? [viewOf(given.values, "out.values"), viewOf(given.indices, "out.indices")] : [];
  const [values, indices] = scans.cumulativeExtreme(
    valuesOut,
    indicesOut,
    viewOf(tensor),
    integerOf(dim, "dim"),
    extreme,
  );
  return out ?? { values: resultOf(undefined, values), indices: resultOf(undefined, indices) };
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
   */
  cumsum<To extends DType = Accumulated<D>>(
    this: Tensor<D>,
    dim: number,
    options?: DTypeOption<To> & OutOption<To>,
  ): Tensor<NoInfer<To>> {
    return call("cumsum", () => {
      const { out, dtype } = optionsOf(options, ["dtype", "out"]);
      return accumulate(scans.cumsum, out, this, dim, dtype);
    });
  }

  /**
   * {@link Tensor.cumsum | cumsum} in place, in the tensor's own dtype.
   *
   * @example
   * sw.tensor([1, 2, 3]).cumsum_(0); // => [1, 3, 6]
   */
  cumsum_(this: Tensor<D>, dim: number, options?: DTypeOption<D>): Tensor<D> {
    return call("cumsum_", () => accumulate(scans.cumsum, this, this, dim, optionsOf(options, ["dtype"]).dtype));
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
    options?: DTypeOption<To> & OutOption<To>,
  ): Tensor<NoInfer<To>> {
    return call("cumprod", () => {
      const { out, dtype } = optionsOf(options, ["dtype", "out"]);
      return accumulate(scans.cumprod, out, this, dim, dtype);
    });
  }

  /**
   * {@link Tensor.cumprod | cumprod} in place, in the tensor's own dtype.
   *
   * @example
   * sw.tensor([2, 3]).cumprod_(0); // => [2, 6]
   */
  cumprod_(this: Tensor<D>, dim: number, options?: DTypeOption<D>): Tensor<D> {
    return call("cumprod_", () => accumulate(scans.cumprod, this, this, dim, optionsOf(options, ["dtype"]).dtype));
  }

  /**
   * The logarithm of the running sum of exponentials along `dim`, computed without overflow.
   *
   * @example
   * sw.tensor([-Infinity, 0, 1000]).logcumsumexp(0); // => [-Infinity, 0, 1000]
   */
  logcumsumexp(this: Tensor<D>, dim: number, options?: OutOption<D>): Tensor<D> {
    return call("logcumsumexp", () => logcumsumexp(optionsOf(options, ["out"]).out, this, dim));
  }

  /**
   * {@link Tensor.logcumsumexp | logcumsumexp} in place.
   *
   * @example
   * sw.tensor([0, 0]).logcumsumexp_(0); // => [0, Math.fround(Math.LN2)]
   */
  logcumsumexp_(this: Tensor<D>, dim: number, options?: never): Tensor<D> {
    return call("logcumsumexp_", () => logcumsumexp(inPlace(this, options), this, dim));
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
  cummax(this: Tensor<D>, dim: number, options?: ExtremeOptions<D>): ValuesAndIndices<D> {
    return call("cummax", () => extremes("max", this, dim, optionsOf(options, ["out"])));
  }

  /**
   * The running minimum along `dim`, and where each was found. Ties and NaN are as in {@link Tensor.cummax | cummax}.
   *
   * @example
   * sw.tensor([3, 4, 1]).cummin(0).indices; // => [0, 0, 2]
   */
  cummin(this: Tensor<D>, dim: number, options?: ExtremeOptions<D>): ValuesAndIndices<D> {
    return call("cummin", () => extremes("min", this, dim, optionsOf(options, ["out"])));
  }
}
