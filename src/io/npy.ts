import { bytesOf } from "../core/arrays.ts";
import { DTYPES, widthOf } from "../core/dtype.ts";
import { FormatError } from "../core/errors.ts";
import { range, stridesInOrder } from "../core/shape.ts";
import { View } from "../core/view.ts";
import type { Device, Stored } from "../devices/device.ts";
import { flip } from "../ops/copies.ts";
import { call, deviceOf, optionsOf } from "../tensor/checks.ts";
import { viewOf } from "../tensor/operands.ts";
import { own, type Tensor } from "../tensor/tensor.ts";
import { uploadBytes } from "../tensor/upload.ts";
import { assemble, byteCountOf, type ReadOptions } from "./common.ts";
import { readHeader, writeHeader } from "./npy-header.ts";

export function decodeNpy(device: Device, bytes: Uint8Array): Stored {
  const { dtype, shape, isBigEndian, isColumnMajor, length } = readHeader(bytes);
  const [needed, present] = [byteCountOf({ dtype, shape }), bytes.length - length];
  if (needed > present)
    throw new FormatError(`the data is shorter than the header says: ${present} bytes of ${needed}`);
  const partWidth = widthOf(DTYPES[dtype].part);
  const parts = uploadBytes(device, bytes.subarray(length, length + needed), "uint8", [needed / partWidth, partWidth]);
  const { storage } = isBigEndian ? flip(undefined, parts, [1]) : parts;
  const dims = range(shape.length);
  return new View(storage, dtype, shape, stridesInOrder(shape, isColumnMajor ? dims.reverse() : dims), 0);
}

export const encodeNpy = (view: Stored): Uint8Array => assemble(writeHeader(view.dtype, view.shape), [view]);

/**
 * The array in a .npy file of any version and byte order. One in Fortran order keeps its strides.
 *
 * @example
 * io.readNpy(io.writeNpy(sw.tensor([[1, 2]]))); // => [[1, 2]]
 * io.readNpy(Uint8Array.of(1, 2, 3)); // throws FormatError
 */
export function readNpy(bytes: ArrayBufferView | ArrayBufferLike, options?: ReadOptions): Tensor {
  return call("readNpy", () => own(decodeNpy(deviceOf(optionsOf(options, ["device"]).device), bytesOf(bytes))));
}

/**
 * The bytes of a .npy file. NumPy has no bfloat16, complex32 or quantized dtypes.
 *
 * @example
 * io.writeNpy(sw.zeros([2])).length; // => 136
 */
export function writeNpy(tensor: Tensor): Uint8Array {
  return call("writeNpy", () => encodeNpy(viewOf(tensor)));
}
