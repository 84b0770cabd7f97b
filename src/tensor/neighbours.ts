/** The tensors of other libraries, known by their fields, so that none of them is a dependency. */
import { bytesOf, dtypeOfArray, isTypedArray } from "../core/arrays.ts";
import { DTYPE_NAMES, type DType, isComplex, isQuantized } from "../core/dtype.ts";
import { ArgumentError, DTypeError, describe, formatList, IndexError, ShapeError } from "../core/errors.ts";
import { isList } from "../core/nested.ts";
import { numelOf, requireShape } from "../core/shape.ts";
import { View } from "../core/view.ts";
import type { Device, Stored } from "../devices/device.ts";
import { contiguous } from "../ops/copies.ts";
import { integerOf, integersOf } from "./checks.ts";
import { inferDType, uploadAs, uploadBytes } from "./upload.ts";

/** A tensor of onnxruntime or transformers.js. */
export interface OnnxTensor {
  readonly data: unknown;
  readonly dims: readonly number[];
  readonly type: string;
}

/** An array of scijs's `ndarray`. */
export interface StridedArray {
  readonly data: unknown;
  readonly shape: readonly number[];
  readonly stride: readonly number[];
  readonly offset: number;
}

/** Those libraries name their dtypes as we do. */
export const isSharedDType = (type: unknown): type is DType =>
  DTYPE_NAMES.includes(type as DType) &&
  !isComplex(type as DType) &&
  !isQuantized(type as DType) &&
  type !== "bfloat16";

function uploadOnnx(device: Device, tensor: OnnxTensor): Stored {
  const { type, dims, location = "cpu" } = tensor as OnnxTensor & { location?: string };
  if (!isSharedDType(type)) throw new DTypeError(`the tensor has type ${describe(type)}, for which there is no dtype`);
  if (!String(location).startsWith("cpu"))
    throw new ArgumentError(
      `the tensor's location is ${describe(location)}; unless it was disposed, first await its getData()`,
    );
  const [shape, { data }] = [integersOf(dims, "dims"), tensor];
  requireShape(shape);
  // Without a Float16Array, float16 comes as its bits.
  const stored = type === "bool" ? "uint8" : type === "float16" ? "uint16" : type;
  if (!isTypedArray(data) || (dtypeOfArray(data) !== stored && dtypeOfArray(data) !== type))
    throw new DTypeError(`the tensor has type "${type}", but its data is ${describe(data)}`);
  if (data.length !== numelOf(shape))
    throw new ShapeError(`dims ${formatList(shape)} do not fit ${data.length} elements`);
  return uploadBytes(device, bytesOf(data), type, shape);
}

function uploadStrided(device: Device, array: StridedArray, asked: DType | undefined): Stored {
  const { data } = array;
  if (!isList(data))
    throw new ArgumentError(`the ndarray's data must be a plain or typed array, got ${describe(data)}`);
  const [shape, strides] = [integersOf(array.shape, "shape"), integersOf(array.stride, "stride")];
  requireShape(shape);
  if (strides.length !== shape.length)
    throw new ShapeError(`shape ${formatList(shape)} and stride ${formatList(strides)} differ in length`);
  const layout = new View(data, "uint8", shape, strides, integerOf(array.offset, "offset"));
  const [low, high] = layout.numel === 0 ? [0, -1] : layout.span;
  if (low < 0 || high >= data.length)
    throw new IndexError(`the ndarray reaches element ${low < 0 ? low : high} of ${data.length}`);
  const reached = isTypedArray(data) ? data.subarray(low, high + 1) : (data as unknown[]).slice(low, high + 1);
  const dtype = isTypedArray(data) ? dtypeOfArray(data) : (asked ?? inferDType(device, reached));
  const flat = uploadAs(device, reached, dtype);
  if (flat.rank !== 1) throw new ShapeError("the ndarray's data must be flat");
  return contiguous(flat.restride(shape, strides, layout.numel === 0 ? 0 : layout.offset - low));
}

/** A row-major copy, if `value` is another library's tensor. */
export function uploadNeighbour(device: Device, value: unknown, dtype: DType | undefined): Stored | undefined {
  if (typeof value !== "object" || value === null || isList(value)) return undefined;
  if ((value as OnnxTensor).dims !== undefined) return contiguous(uploadOnnx(device, value as OnnxTensor), dtype);
  return "stride" in value ? contiguous(uploadStrided(device, value as StridedArray, dtype), dtype) : undefined;
}
