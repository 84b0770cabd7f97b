import type { DType } from "../../core/dtype.ts";
import type { Stored } from "../../devices/device.ts";
import * as scans from "../../grad/scans.ts";
import type { Real } from "../../ops/operator.ts";
import type { Course } from "../../ops/scans.ts";
import { optionalDTypeOf, optionsOf } from "../checks.ts";
import {
  courseOf,
  EXCLUSIVE_SCAN_OPTIONS,
  type ExclusiveScanOptions,
  SCAN_OPTIONS,
  type ScanOptions,
} from "../course.ts";
import type { Tensor } from "../tensor.ts";
import type { DTypeOption } from "../types.ts";
import { differentiate } from "./differentiate.ts";

type AccumulatingOptions = ExclusiveScanOptions & DTypeOption<DType>;

function accumulationOf(
  input: Stored,
  dim: unknown,
  options: AccumulatingOptions | undefined,
): [DType | undefined, ...Real<Course>] {
  const given = optionsOf(options, ["dtype", ...EXCLUSIVE_SCAN_OPTIONS]);
  return [optionalDTypeOf(given.dtype), ...courseOf(input, dim, given)];
}

/**
 * The gradient of `input.cumsum(dim)`.
 *
 * @example
 * sw.backward.cumsum(sw.ones([3]), sw.zeros([3]), 0)[0]; // => [3, 2, 1]
 */
export function cumsum<D extends DType>(
  grad: Tensor,
  input: Tensor<D>,
  dim: number,
  options?: AccumulatingOptions,
): [Tensor<D>, null] {
  return differentiate("cumsum", grad, input, (g, x) => [
    ...scans.ofCumsum(g, x, ...accumulationOf(x, dim, options)),
    null,
  ]);
}

/**
 * The gradient of `input.cumprod(dim)`. It never divides, so it is right at zeros.
 *
 * @example
 * sw.backward.cumprod(sw.ones([3]), sw.tensor([2, 0, 3]), 0)[0]; // => [1, 8, 0]
 */
export function cumprod<D extends DType>(
  grad: Tensor,
  input: Tensor<D>,
  dim: number,
  options?: AccumulatingOptions,
): [Tensor<D>, null] {
  return differentiate("cumprod", grad, input, (g, x) => [
    ...scans.ofCumprod(g, x, ...accumulationOf(x, dim, options)),
    null,
  ]);
}

/**
 * The gradient of `input.logcumsumexp(dim)`. An input of -Infinity gets zero.
 *
 * @example
 * sw.backward.logcumsumexp(sw.ones([2]), sw.zeros([2]), 0)[0]; // => [1.5, 0.5]
 */
export function logcumsumexp<D extends DType>(
  grad: Tensor<D>,
  input: Tensor<D>,
  dim: number,
  options?: ExclusiveScanOptions,
): [Tensor<D>, null] {
  return differentiate("logcumsumexp", grad, input, (g, x) => [
    ...scans.ofLogcumsumexp(g, x, ...courseOf(x, dim, optionsOf(options, EXCLUSIVE_SCAN_OPTIONS))),
    null,
  ]);
}

/**
 * The gradient of `input.cummax(dim).values`. Each value's goes to where it was found.
 *
 * @example
 * sw.backward.cummax(sw.ones([3]), sw.tensor([2, 5, 1]), 0)[0]; // => [1, 2, 0]
 */
export function cummax<D extends DType>(
  grad: Tensor<D>,
  input: Tensor<D>,
  dim: number,
  options?: ScanOptions,
): [Tensor<D>, null] {
  return differentiate("cummax", grad, input, (g, x) => [
    ...scans.ofCumulativeExtreme(g, x, "max", ...courseOf(x, dim, optionsOf(options, SCAN_OPTIONS))),
    null,
  ]);
}

/**
 * The gradient of `input.cummin(dim).values`. Each value's goes to where it was found.
 *
 * @example
 * sw.backward.cummin(sw.ones([3]), sw.tensor([2, 5, 1]), 0)[0]; // => [2, 0, 1]
 */
export function cummin<D extends DType>(
  grad: Tensor<D>,
  input: Tensor<D>,
  dim: number,
  options?: ScanOptions,
): [Tensor<D>, null] {
  return differentiate("cummin", grad, input, (g, x) => [
    ...scans.ofCumulativeExtreme(g, x, "min", ...courseOf(x, dim, optionsOf(options, SCAN_OPTIONS))),
    null,
  ]);
}
