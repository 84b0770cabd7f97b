/** From plain JavaScript data to views. All that is made here is temporary until a tensor owns it. */
import { bytesOf, dtypeOfArray, isTypedArray, partsOf, type TypedArray } from "../core/arrays.ts";
import { DTYPE_NAMES, type DType, promote, widthOf, withoutHalves } from "../core/dtype.ts";
import { ArgumentError, DTypeError, describe, formatList, IndexError } from "../core/errors.ts";
import { forEachRow, isList, raggedError, shapeOfNested } from "../core/nested.ts";
import { isScalar, scalarWriter } from "../core/scalar.ts";
import { numelOf, type Shape, unravel } from "../core/shape.ts";
import { cpu } from "../devices/cpu/device.ts";
import type { Device, Stored } from "../devices/device.ts";
import { contiguous } from "../ops/copies.ts";
import { allocateView } from "../ops/temporaries.ts";
import { transfer } from "../ops/transfer.ts";
import { constantOn } from "./constants.ts";

export function uploadBytes(device: Device, bytes: Uint8Array, dtype: DType, shape: Shape): Stored {
  const view = allocateView(device, dtype, shape);
  view.storage.write(0, bytes);
  return view;
}

export function uploadArray(device: Device, array: TypedArray, dtype: DType = dtypeOfArray(array)): Stored {
  return uploadBytes(device, bytesOf(array), dtype, [array.length]);
}

/** Room for one element of each dtype, as the parts that a writer takes and as bytes. */
const SCALAR_STAGES = new Map(
  DTYPE_NAMES.map((dtype) => {
    const staged = withoutHalves(dtype);
    const bytes = new Uint8Array(widthOf(staged));
    return [dtype, { staged, bytes, parts: partsOf(bytes, staged), write: scalarWriter(dtype) }];
  }),
);

/**
 * A 0-d view, only to be read, of a value that `dtype` can hold. For 16-bit floats it may have 32-bit parts, and
 * plans cast it.
 */
export function uploadScalar(device: Device, value: unknown, dtype: DType): Stored {
  const { staged, bytes, parts, write } = SCALAR_STAGES.get(dtype) as NonNullable<ReturnType<typeof SCALAR_STAGES.get>>;
  write(parts, 0, value);
  if (!device.isGpu) return uploadBytes(device, bytes, staged, []);
  // The CPU does any cast, since a launch may be skipped.
  return constantOn(device, dtype, bytes, () =>
    transfer(contiguous(uploadBytes(cpu(), bytes, staged, []), dtype), device),
  );
}

/** Refuses at once an array that repeats its rows past any size we could hold, before anything walks through it. */
function checkedShapeOf(device: Device, data: unknown): Shape {
  const shape = shapeOfNested(data);
  device.requireRoom(numelOf(shape.map((size) => size || 16)));
  return shape;
}

export function forEachCheckedRow(device: Device, data: unknown, visit: (row: ArrayLike<unknown>) => void): void {
  forEachRow(data, checkedShapeOf(device, data), visit);
}

function uploadRows(device: Device, data: unknown, shape: Shape, dtype: DType, write = scalarWriter(dtype)): Stored {
  const view = allocateView(device, withoutHalves(dtype), shape);
  view.storage.compose((bytes) => {
    const parts = partsOf(bytes, view.dtype);
    forEachRow(data, shape, (row, start) => {
      for (let i = 0; i < row.length; i++) {
        const value = row[i];
        if (typeof value === "object" && isList(value)) throw raggedError(value, shape, shape.length, start + i);
        write(parts, start + i, value);
      }
    });
  });
  return contiguous(view, dtype);
}

/** A typed array is cast as a tensor would be. The values of a plain one must each fit `dtype`. */
export function uploadAs(device: Device, data: unknown, dtype: DType): Stored {
  if (isTypedArray(data)) return contiguous(uploadArray(device, data), dtype);
  if (!Array.isArray(data)) return contiguous(uploadScalar(device, data, dtype), dtype);
  return uploadRows(device, data, checkedShapeOf(device, data), dtype);
}

function defaultDTypeOf(value: unknown): DType {
  if (typeof value === "number") return "float32";
  if (typeof value === "boolean") return "bool";
  return typeof value === "bigint" ? "int64" : isScalar(value) ? "complex64" : "bool";
}

/** The dtype for data that comes without one. Whole numbers are often identifiers, so none may be rounded silently. */
export function inferDType(device: Device, data: unknown): DType {
  let dtype: DType | undefined;
  let rounded: number | bigint | undefined;
  const include = (found: DType): void => {
    if (found !== dtype) dtype = promote(found, dtype ?? found);
  };
  forEachCheckedRow(device, data, (row) => {
    if (isTypedArray(row)) return include(dtypeOfArray(row));
    for (let i = 0; i < row.length; i++) {
      const value = row[i] as number | bigint;
      include(defaultDTypeOf(value));
      const isWhole = typeof value === "bigint" || Number.isSafeInteger(value);
      if (isWhole && Math.fround(Number(value)) !== Number(value)) rounded ??= value;
    }
  });
  if (rounded !== undefined && (dtype === "float32" || dtype === "complex64")) {
    const remedy = 'pass {dtype: "int64"} or {dtype: "float64"} to keep it, or {dtype: "float32"} to round it';
    throw new DTypeError(`float32 would turn ${rounded} into ${Math.fround(Number(rounded))}; ${remedy}`);
  }
  return dtype ?? "float32";
}

/** Integers, or booleans if `takesMask`. */
export function uploadIndex(device: Device, data: unknown, name: string, takesMask: boolean): Stored {
  if (isTypedArray(data)) return uploadArray(device, data);
  const shape = checkedShapeOf(device, data);
  const first = shape.reduce<unknown>((level) => (level as unknown[] | undefined)?.[0], data);
  const isMask = takesMask && typeof first === "boolean";
  const refuse = (value: unknown, position: number): never => {
    const where = shape.length === 0 ? name : `${name}${formatList(unravel(position, shape))}`;
    const isNumeric = typeof value === "number" || typeof value === "bigint";
    const expected = isMask ? "a boolean like the others" : "an integer that can index a tensor";
    throw new (isNumeric && !isMask ? IndexError : ArgumentError)(
      `${where} is ${describe(value)}, expected ${expected}`,
    );
  };
  if (isMask) {
    return uploadRows(device, data, shape, "bool", (parts, position, value) => {
      parts[position] = typeof value === "boolean" ? Number(value) : refuse(value, position);
    });
  }
  // Nearly all indices fit 32 bits, and those need no bigints.
  let fits = true;
  const narrow = uploadRows(device, data, shape, "int32", (parts, position, value) => {
    const index = typeof value === "bigint" ? Number(value) : (value as number);
    if (!Number.isSafeInteger(index)) refuse(value, position);
    parts[position] = index;
    fits &&= (index | 0) === index;
  });
  return fits ? narrow : uploadRows(device, data, shape, "int64");
}
