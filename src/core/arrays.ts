/** How dtypes and JavaScript's typed arrays correspond. */
import { DTYPES, type DType, type RealDType } from "./dtype.ts";
import { ArgumentError, describe } from "./errors.ts";

export type IntegerArray =
  | Int8Array
  | Int16Array
  | Int32Array
  | BigInt64Array
  | Uint8Array
  | Uint8ClampedArray
  | Uint16Array
  | Uint32Array
  | BigUint64Array;

export type TypedArray = IntegerArray | Float16Array | Float32Array | Float64Array;

interface TypedArrayClass {
  new (buffer: ArrayBufferLike, byteOffset?: number, length?: number): TypedArray;
  readonly BYTES_PER_ELEMENT: number;
}

const CLASSES: Readonly<Record<RealDType, TypedArrayClass>> = {
  bool: Uint8Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
  float16: Uint16Array,
  bfloat16: Uint16Array,
  float32: Float32Array,
  float64: Float64Array,
};

// By name, so that arrays from another realm (a vm context, an iframe) are recognised too.
const DTYPE_BY_CLASS_NAME = new Map<string, DType>([
  ["Int8Array", "int8"],
  ["Int16Array", "int16"],
  ["Int32Array", "int32"],
  ["BigInt64Array", "int64"],
  ["Uint8Array", "uint8"],
  ["Uint8ClampedArray", "uint8"],
  ["Uint16Array", "uint16"],
  ["Uint32Array", "uint32"],
  ["BigUint64Array", "uint64"],
  ["Float16Array", "float16"],
  ["Float32Array", "float32"],
  ["Float64Array", "float64"],
]);

/** The same bytes as a dtype's stored parts. 16-bit floats appear as their bits. */
export function partsOf({ buffer, byteOffset, length }: Uint8Array, dtype: DType): TypedArray {
  const PartArray = CLASSES[DTYPES[dtype].part];
  return new PartArray(buffer, byteOffset, length / PartArray.BYTES_PER_ELEMENT);
}

export function isTypedArray(value: unknown): value is TypedArray {
  return ArrayBuffer.isView(value) && DTYPE_BY_CLASS_NAME.has((value as TypedArray)[Symbol.toStringTag]);
}

export function dtypeOfArray(array: TypedArray): DType {
  return DTYPE_BY_CLASS_NAME.get(array[Symbol.toStringTag]) as DType;
}

const NO_BYTES = new Uint8Array(0);

export function bytesOf(source: ArrayBufferView | ArrayBufferLike): Uint8Array {
  const isView = ArrayBuffer.isView(source);
  if (!isView && !String(source?.[Symbol.toStringTag]).endsWith("ArrayBuffer")) {
    throw new ArgumentError(`expected an ArrayBuffer or a view of one, got ${describe(source)}`);
  }
  // A detached buffer reports no bytes, and throws if a view of it is made.
  if (source.byteLength === 0) return NO_BYTES;
  return isView ? new Uint8Array(source.buffer, source.byteOffset, source.byteLength) : new Uint8Array(source);
}
