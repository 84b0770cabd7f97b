/** The functions that make tensors. */

import { bytesOf, isTypedArray, type TypedArray } from "../core/arrays.ts";
import { DTYPE_NAMES, type DType, isInexact, isQuantized, widthOf } from "../core/dtype.ts";
import { ArgumentError, DTypeError, describe, ShapeError } from "../core/errors.ts";
import type { Nested } from "../core/nested.ts";
import type { Scalar } from "../core/scalar.ts";
import { requireShape } from "../core/shape.ts";
import { Slice } from "../core/slice.ts";
import type { DeviceName, Stored } from "../devices/device.ts";
import { assign, clone, contiguous, reshape } from "../ops/copies.ts";
import { arange as fillProgression } from "../ops/sequence.ts";
import { allocateView } from "../ops/temporaries.ts";
import { transfer } from "../ops/transfer.ts";
import { inferShape } from "../ops/views.ts";
import {
  call,
  choiceOf,
  deviceOf,
  integerOf,
  integersOf,
  optionalDTypeOf,
  optionsOf,
  quantizationOf,
} from "./checks.ts";
import { type OnnxTensor, type StridedArray, uploadNeighbour } from "./neighbours.ts";
import { viewOf } from "./operands.ts";
import { own, Tensor } from "./tensor.ts";
import type { DTypeOf } from "./types.ts";
import { inferDType, uploadArray, uploadAs, uploadBytes, uploadScalar } from "./upload.ts";

export interface CreateOptions<D extends DType> {
  readonly dtype?: D | undefined;
  /** The CPU by default, or for a copy of a tensor, that tensor's. */
  readonly device?: DeviceName | undefined;
}

export interface TensorOptions<D extends DType> extends CreateOptions<D> {
  /** A shape for the data's elements in row-major order. One size may be -1. */
  readonly shape?: readonly number[] | undefined;
}

function reshapedTo(view: Stored, shape: unknown): Stored {
  return shape === undefined ? view : reshape(view, inferShape(integersOf(shape, "shape"), view.numel));
}

function copyOf(data: unknown, dtype: DType | undefined, deviceName: unknown): Stored {
  if (Tensor.handleOf(data)) {
    const view = viewOf(data);
    const device = deviceName === undefined ? view.storage.device : deviceOf(deviceName);
    if (device === view.storage.device) return clone(view, dtype ?? view.dtype);
    const moved = transfer(view, device);
    return dtype === undefined || dtype === view.dtype ? moved : clone(moved, dtype);
  }
  const device = deviceOf(deviceName);
  if (isTypedArray(data)) return contiguous(uploadArray(device, data), dtype);
  const view = uploadNeighbour(device, data, dtype) ?? uploadAs(device, data, dtype ?? inferDType(device, data));
  // A scalar may have come as a constant that later calls share.
  return view.storage.owners > 0 ? clone(view, view.dtype) : view;
}

/**
 * Copies a scalar, nested arrays, a typed array or a tensor into a new tensor. That may be a tensor of onnxruntime or
 * transformers.js, or a scijs `ndarray`.
 *
 * A typed array keeps its type. Booleans give `bool`, bigints `int64`, numbers `float32` and `{re, im}` `complex64`.
 * Unless a `dtype` is given, a whole number that float32 would change is refused.
 *
 * @example
 * sw.tensor([[1, 2], [3, 4]]).shape; // => [2, 2]
 * sw.tensor(new Int16Array(6), { shape: [2, -1] }).shape; // => [2, 3]
 * sw.tensor([16777217]); // throws DTypeError
 */
export function tensor<
  Data extends Nested<Scalar | TypedArray> | Tensor | OnnxTensor | StridedArray,
  D extends DType = DTypeOf<Data>,
>(data: Data, options?: TensorOptions<D>): Tensor<NoInfer<D>> {
  return call("tensor", () => {
    const { dtype, shape, device } = optionsOf(options, ["dtype", "shape", "device"]);
    return own(reshapedTo(copyOf(data, optionalDTypeOf(dtype), device), shape));
  });
}

export interface FromBytesOptions<D extends DType> extends TensorOptions<D> {
  readonly dtype: D;
  /** Both are needed for a quantized dtype, and for no other. */
  readonly scale?: number | undefined;
  readonly zeroPoint?: number | undefined;
}

/**
 * Copies little-endian elements into a new tensor, which is a vector unless `shape` is given.
 *
 * @example
 * sw.fromBytes(Uint8Array.of(1, 0, 0, 1), { dtype: "int16" }); // => [1, 256]
 */
export function fromBytes<D extends DType>(
  bytes: ArrayBufferView | ArrayBufferLike,
  options: FromBytesOptions<D>,
): Tensor<D> {
  return call("fromBytes", () => {
    const { shape, device, scale, zeroPoint, ...given } = optionsOf(options, [
      "dtype",
      "shape",
      "device",
      "scale",
      "zeroPoint",
    ]);
    const dtype = choiceOf(given.dtype, "dtype", DTYPE_NAMES);
    const quantization = isQuantized(dtype) ? quantizationOf(dtype, scale, zeroPoint) : undefined;
    if (!quantization && (scale ?? zeroPoint) !== undefined)
      throw new ArgumentError(`${dtype} takes no scale or zeroPoint`);
    const source = bytesOf(bytes);
    if (source.length % widthOf(dtype) !== 0) {
      throw new ShapeError(`${source.length} bytes are not a whole number of ${dtype} elements`);
    }
    return own(
      reshapedTo(uploadBytes(deviceOf(device), source, dtype, [source.length / widthOf(dtype)]), shape),
      quantization,
    );
  });
}

function filled<D extends DType>(
  name: string,
  givenShape: unknown,
  value: unknown,
  options: CreateOptions<D> | undefined,
): Tensor<D> {
  return call(name, () => {
    const given = optionsOf(options, ["dtype", "device"]);
    const device = deviceOf(given.device);
    const shape = integersOf(givenShape, "shape");
    requireShape(shape);
    const dtype = optionalDTypeOf(given.dtype) ?? inferDType(device, value);
    const scalar = uploadScalar(device, value, dtype);
    return own(assign(allocateView(device, dtype, shape), scalar));
  });
}

/**
 * A tensor whose every element is `value`. The dtype follows from the value as in {@link tensor}.
 *
 * @example
 * sw.full([2], 7, { dtype: "uint8" }); // => [7, 7]
 */
export function full<Value extends Scalar, D extends DType = DTypeOf<Value>>(
  shape: readonly number[],
  value: Value,
  options?: CreateOptions<D>,
): Tensor<NoInfer<D>> {
  return filled("full", shape, value, options);
}

/**
 * A tensor of zeros, float32 by default.
 *
 * @example
 * sw.zeros([2], { dtype: "bool" }); // => [false, false]
 */
export function zeros<D extends DType = "float32">(
  shape: readonly number[],
  options?: CreateOptions<D>,
): Tensor<NoInfer<D>> {
  return filled("zeros", shape, 0, options);
}

/**
 * A tensor of ones, float32 by default.
 *
 * @example
 * sw.ones([1, 2]); // => [[1, 1]]
 */
export function ones<D extends DType = "float32">(
  shape: readonly number[],
  options?: CreateOptions<D>,
): Tensor<NoInfer<D>> {
  return filled("ones", shape, 1, options);
}

/**
 * A tensor that is meant to be overwritten, float32 by default. It is cleared, so that it never shows an earlier
 * tensor's data.
 *
 * @example
 * const out = sw.empty([2]);
 * sw.tensor([1, 2]).cumsum(0, { out }); // => [1, 3]
 */
export function empty<D extends DType = "float32">(
  shape: readonly number[],
  options?: CreateOptions<D>,
): Tensor<NoInfer<D>> {
  return filled("empty", shape, 0, options);
}

export interface ArangeOptions<D extends DType> extends CreateOptions<D> {
  readonly step?: number | bigint | undefined;
}

/** The number of values, and the last of them. */
function measureRange(bounds: readonly (number | bigint)[], isExact: boolean): [number, number | bigint] {
  if (!isExact) {
    const [start, end, step] = bounds.map(Number);
    const count = Math.max(Math.ceil((end - start) / step), 0);
    return [count, start + step * (count - 1)];
  }
  const [start, end, step] = bounds.map(BigInt);
  const count = (end - start + step - (step > 0n ? 1n : -1n)) / step;
  return [Math.max(Number(count), 0), start + step * (count - 1n)];
}

/**
 * The values from `start` (default 0) up to but not including `end`. They are int64 by default, and fractions need
 * a float `dtype`.
 *
 * @example
 * sw.arange(3); // => [0, 1, 2]
 * sw.arange(1, 0, { step: -0.5, dtype: "float32" }); // => [1, 0.5]
 */
export function arange<D extends DType = "int64">(end: number | bigint, options?: ArangeOptions<D>): Tensor<NoInfer<D>>;
export function arange<D extends DType = "int64">(
  start: number | bigint,
  end: number | bigint,
  options?: ArangeOptions<D>,
): Tensor<NoInfer<D>>;
export function arange(...args: unknown[]): Tensor {
  return call("arange", () => {
    const hasStart = args.length > 2 || (args[1] !== undefined && typeof args[1] !== "object");
    const [start, end, options] = hasStart ? args : [0, ...args];
    const { step = 1, ...given } = optionsOf(options as ArangeOptions<DType>, ["step", "dtype", "device"]);
    const [device, dtype] = [deviceOf(given.device), optionalDTypeOf(given.dtype) ?? "int64"];
    const bounds = [start, end, step].map((bound) => {
      if (typeof bound !== "bigint" && !Number.isFinite(bound))
        throw new ArgumentError(`expected a finite number, got ${describe(bound)}`);
      if (isInexact(dtype) || typeof bound === "bigint" || Number.isInteger(bound)) return bound as number | bigint;
      throw new DTypeError(
        `${bound} is a fraction, which ${dtype} cannot hold; pass {dtype: "float32"} or another float dtype`,
      );
    });
    if (Number(step) === 0) throw new ArgumentError("step cannot be zero");
    const [count, last] = measureRange(bounds, !isInexact(dtype));
    if (count > 0) for (const extreme of [start, last]) uploadScalar(device, extreme, dtype);
    // Integers wrap as they are stored, so int64 arithmetic serves uint64 too.
    const [first, stride] = [bounds[0], bounds[2]].map((value) =>
      isInexact(dtype)
        ? uploadScalar(device, value, "float64")
        : uploadScalar(device, BigInt.asIntN(64, BigInt(value)), "int64"),
    );
    return own(fillProgression(allocateView(device, dtype, [count]), first, stride));
  });
}

/**
 * A slice for a subscript, for when its bounds are computed. Leave a bound out with `null`.
 *
 * @example
 * sw.arange(6).get(sw.slice(1, null, 2)); // => [1, 3, 5]
 */
export function slice(start?: number | null, stop?: number | null, step?: number | null): Slice {
  const boundOf = (value: unknown, name: string): number | undefined =>
    value === undefined || value === null
      ? undefined
      : value === Infinity || value === -Infinity
        ? value
        : integerOf(value, name);
  return call("slice", () => new Slice(boundOf(start, "start"), boundOf(stop, "stop"), boundOf(step, "step") ?? 1));
}
