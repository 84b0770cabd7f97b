/** From the arguments of a call, tensors or plain data, to views; and from the views that come back to its result. */
import { dtypeOfArray, isTypedArray } from "../core/arrays.ts";
import { DTYPES, type DType, isQuantized, requireUnquantized } from "../core/dtype.ts";
import { ArgumentError, DTypeError, describe, formatList, ShapeError } from "../core/errors.ts";

import { parseSlice, Slice } from "../core/slice.ts";
import type { Device, Stored } from "../devices/device.ts";
import { checkedCast, dequantize, quantize } from "../ops/copies.ts";
import { type Item, tooManyIndices } from "../ops/subscripts.ts";
import { broughtTo } from "../ops/transfer.ts";
import { deviceOf, optionsOf } from "./checks.ts";
import { downloadScalar } from "./download.ts";
import type { Handle, Quantization } from "./lifetime.ts";
import { own, Tensor } from "./tensor.ts";
import type { OutOption, ValuesAndIndices } from "./types.ts";
import { uploadArray, uploadAs, uploadIndex, uploadScalar } from "./upload.ts";

export function handleOf(value: unknown, name = "the input"): Handle {
  const handle = Tensor.handleOf(value);
  if (handle === undefined) throw new ArgumentError(`${name} must be a tensor, got ${describe(value)}`);
  return handle;
}

/** For operators that only move elements, and so take quantized ones too. */
export function storedOf(value: unknown, name?: string): Stored {
  return handleOf(value, name).liveView;
}

export function viewOf(value: unknown, name?: string): Stored {
  const { liveView, quantization } = handleOf(value, name);
  if (quantization !== undefined) requireUnquantized(liveView.dtype);
  return liveView;
}

const sameQuantization = (a: Quantization | undefined, b: Quantization | undefined): boolean =>
  a?.scale === b?.scale && a?.zeroPoint === b?.zeroPoint;

/** The view behind an `out` option, if it is given. It must be quantized as the result will be. */
export function outOf(out: unknown, quantization?: Quantization): Stored | undefined {
  if (out === undefined) return undefined;
  const handle = handleOf(out, "out");
  if (!sameQuantization(handle.quantization, quantization))
    throw new DTypeError("out is not quantized as the result is");
  return handle.liveView;
}

/** The destination of an in-place operator that has no options, and must not ignore any that it is given. */
export function inPlace(tensor: Tensor, options: object | undefined): Tensor {
  optionsOf(options, []);
  return tensor;
}

/** What a call returns: the destination that it was given, or a new owner of the result. */
export function resultOf<D extends DType>(
  out: Tensor | undefined,
  view: Stored,
  quantization?: Quantization,
): Tensor<D> {
  return (out as Tensor<D> | undefined) ?? own(view, quantization);
}

/** The same for an operator that gives values and their positions. */
export function pairOf<D extends DType>(
  out: ValuesAndIndices<D> | undefined,
  run: (values: Stored | undefined, indices: Stored | undefined) => readonly [Stored, Stored],
): ValuesAndIndices<D> {
  const given = optionsOf(out, ["values", "indices"]);
  const [values, indices] = out
    ? run(viewOf(given.values, "out.values"), viewOf(given.indices, "out.indices"))
    : run(undefined, undefined);
  return out ?? { values: own(values), indices: own(indices) };
}

/** Runs an operator that only moves elements, so that a quantized result keeps its scale and zero point. */
export function moving<D extends DType>(
  tensor: Tensor<D>,
  { out }: OutOption<D>,
  move: (out: Stored | undefined, input: Stored) => Stored,
): Tensor<D> {
  const input = storedOf(tensor);
  const { quantization } = tensor;
  return resultOf(out, move(outOf(out, quantization), input), quantization);
}

/** The device of the first of `values` that is a tensor on a GPU, or else the CPU. */
export function deviceAmong(values: readonly unknown[]): Device {
  for (let i = 0; i < values.length; i++) {
    const device = Tensor.handleOf(values[i])?.view.storage.device;
    if (device?.isGpu) return device;
  }
  return deviceOf();
}

/** An index or a mask may be on the CPU whatever it is used with. */
function selectorOf(device: Device, value: unknown): Stored | undefined {
  const handle = Tensor.handleOf(value);
  return handle && broughtTo(device, handle.liveView);
}

/** Of values, only a 0-d tensor may be, as in PyTorch. */
export function valuesOn(device: Device, view: Stored): Stored {
  return view.rank === 0 ? broughtTo(device, view) : view;
}

export function indexOf({ storage: { device } }: Stored, index: unknown, name = "index"): Stored {
  return selectorOf(device, index) ?? uploadIndex(device, index, name, false);
}

export function maskOf(device: Device, mask: unknown): Stored {
  // Kernels take any byte but zero as true, so bytes need no conversion.
  if (isTypedArray(mask) && mask.BYTES_PER_ELEMENT === 1) return uploadArray(device, mask, "bool");
  return selectorOf(device, mask) ?? uploadAs(device, mask, "bool");
}

/** Plain data takes the destination's dtype. */
export function sourceOf({ storage: { device }, dtype }: Stored, source: unknown): Stored {
  return Tensor.handleOf(source) ? valuesOn(device, viewOf(source)) : uploadAs(device, source, dtype);
}

/** A 0-d view. A tensor of another dtype goes by way of its value, so that it is refused if it does not fit. */
export function fillValueOf({ storage: { device }, dtype }: Stored, value: unknown): Stored {
  if (!Tensor.handleOf(value)) return uploadScalar(device, value, dtype);
  const view = viewOf(value);
  if (view.rank > 0)
    throw new ShapeError(`the value has shape ${formatList(view.shape)}, expected a scalar or a 0-d tensor`);
  if (view.dtype === dtype) return valuesOn(device, view);
  return view.storage.device.canWait
    ? uploadScalar(device, downloadScalar(view, true), dtype)
    : checkedCast(view, dtype);
}

function quantizationScalars(device: Device, { scale, zeroPoint }: Quantization): [Stored, Stored] {
  return [uploadScalar(device, scale, "float64"), uploadScalar(device, zeroPoint, "float64")];
}

export function quantized(view: Stored, dtype: DType, quantization: Quantization): Stored {
  return quantize(view, dtype, ...quantizationScalars(view.storage.device, quantization));
}

/** The real numbers that a tensor stands for. */
export function realViewOf({ liveView: view, quantization }: Pick<Handle, "liveView" | "quantization">): Stored {
  return quantization ? dequantize(view, ...quantizationScalars(view.storage.device, quantization)) : view;
}

/** The value of an assignment, which may have any dtype. `bring` says which tensors may come from another device. */
export function assignedOf(destination: Handle, value: unknown, bring = valuesOn): Stored {
  const { view, quantization } = destination;
  const { device } = view.storage;
  const handle = Tensor.handleOf(value);
  if (handle?.view.dtype === view.dtype && sameQuantization(handle.quantization, quantization))
    return bring(device, handle.liveView);
  const dtype = isQuantized(view.dtype) ? "float32" : view.dtype;
  const real = handle ? bring(device, realViewOf(handle)) : uploadAs(device, value, dtype);
  return quantization ? quantized(real, view.dtype, quantization) : real;
}

/** An index or a mask, where a uint8 tensor would be a mask. */
function indexOrMaskOf(device: Device, item: unknown, list: string, position: number): Stored {
  const view = selectorOf(device, item);
  if (view) return view;
  const name = `${list}[${position}]`;
  if (isTypedArray(item) && DTYPES[dtypeOfArray(item)].part === "uint8") {
    const remedies = 'tensor(bytes, {dtype: "bool"}) for a mask, or Int32Array.from(bytes) for positions';
    throw new ArgumentError(`${name} is a Uint8Array, which could mean a mask or positions; pass ${remedies}`);
  }
  return uploadIndex(device, item, name, true);
}

function itemOf(device: Device, item: unknown, position: number): Item {
  if (typeof item === "string") return item === "..." ? item : parseSlice(item);
  if (item === null || item instanceof Slice) return item;
  if (Number.isSafeInteger(item) || (typeof item === "bigint" && Number.isSafeInteger(Number(item))))
    return Number(item) + 0;
  return indexOrMaskOf(device, item, "items", position);
}

function indexEntryOf(device: Device, index: unknown, position: number): Item {
  return index === null ? undefined : indexOrMaskOf(device, index, "indices", position);
}

function listOf({ storage }: Stored, list: unknown, name: string, convert: typeof itemOf): Item[] {
  if (!Array.isArray(list)) throw new ArgumentError(`${name} must be an array, got ${describe(list)}`);
  const converted = new Array<Item>(list.length);
  for (let i = 0; i < converted.length; i++) converted[i] = convert(storage.device, list[i], i);
  return converted;
}

export const itemsOf = (input: Stored, items: unknown): Item[] => listOf(input, items, "items", itemOf);

/** The `indices` of `index` and `indexPut`, in which `null` leaves a dimension as it is. */
export function indicesOf(input: Stored, indices: unknown): Item[] {
  const items = listOf(input, indices, "indices", indexEntryOf);
  if (items.length > input.rank) throw tooManyIndices(items.length, input);
  return items;
}
