/** The types of arguments and results. */
import type { IntegerArray, TypedArray } from "../core/arrays.ts";
import type { ComplexDType, DType, FloatDType, IntegerDType } from "../core/dtype.ts";
import type { Nested } from "../core/nested.ts";
import type { Complex, Scalar } from "../core/scalar.ts";
import type { Slice } from "../core/slice.ts";
import type { Tensor } from "./tensor.ts";

/** Integers of any dtype. Negative ones count from the end. */
export type IndexLike = Tensor<IntegerDType> | Nested<number | bigint | IntegerArray>;

/** In a plain or typed array, anything but zero counts as true. */
export type MaskLike = Tensor<"bool"> | Nested<boolean | number | TypedArray>;

/** A tensor of dtype `D`, or plain data that is converted to it. */
export type ValuesLike<D extends DType = DType> = Tensor<D> | Nested<Scalar | TypedArray>;

/** A scalar or a 0-d tensor, converted to the destination's dtype if that can hold it. */
export type FillValue = Scalar | Tensor;

/** Positions or a mask, for one or more dimensions. */
export type IndexOrMask = IndexLike | Tensor<"bool"> | Nested<boolean>;

/** One item of a subscript. A string is `"..."` or a slice in Python's syntax, and `null` adds a dimension. */
export type SubscriptItem = IndexOrMask | Slice | string | null;

export interface OutOption<D extends DType> {
  /** Where to write the result. It must have the result's shape and dtype, and is returned. */
  readonly out?: Tensor<D> | undefined;
}

export interface ValuesAndIndices<D extends DType> {
  readonly values: Tensor<D>;
  readonly indices: Tensor<"int64">;
}

export interface PairOutOption<D extends DType> {
  /** Where to write the results. They must have the results' shape and dtypes, and are returned. */
  readonly out?: ValuesAndIndices<D> | undefined;
}

export interface DTypeOption<D extends DType> {
  /** The result's dtype, to which each element is cast first. */
  readonly dtype?: D | undefined;
}

export interface DimOption {
  readonly dim?: number | undefined;
}

/** The dtype of a quotient, a root and the like: integers and bools become float32. */
export type Inexact<D extends DType> = D extends FloatDType | ComplexDType ? D : "float32";

/** The dtype of a number's size. */
export type Magnitude<D extends DType> = D extends ComplexDType
  ? { complex32: "float16"; complex64: "float32"; complex128: "float64" }[D]
  : D;

/** What two tensors may promote to. Within one kind that depends on which of them is 0-d. */
type WithTensor<A extends DType, B extends DType> = B extends "bool"
  ? A
  : A extends B | "bool"
    ? B
    : A extends IntegerDType
      ? B extends IntegerDType
        ? IntegerDType
        : B
      : B extends IntegerDType
        ? A
        : A | B extends FloatDType
          ? FloatDType
          : ComplexDType;

/** What a tensor and plain data may promote to. A `number` that is not a literal may be a fraction. */
type WithData<D extends DType, Data> = Data extends readonly (infer Entry)[]
  ? [Data] extends [Entry]
    ? DType
    : D | WithData<D, Entry>
  : D extends ComplexDType
    ? D
    : Data extends Complex
      ? ComplexDType
      : D extends FloatDType
        ? D
        : Data extends boolean
          ? D
          : Data extends TypedArray
            ? WithTensor<D, DTypeOf<Data>>
            :
                | (D extends "bool" ? "int64" : D)
                | (`${Data & (number | bigint)}` extends `${bigint}` ? never : "float32");

/** The dtypes that a tensor of `D` and an operand of type `Other` may promote to. */
export type Promoted<D extends DType, Other> = D extends unknown
  ? Other extends { readonly dtype: infer E extends DType }
    ? WithTensor<D, E>
    : WithData<D, Other>
  : never;

/** The same where either may be plain data. */
export type PromotedPair<A, B> = A extends { readonly dtype: infer D extends DType }
  ? Promoted<D, B>
  : B extends { readonly dtype: infer D extends DType }
    ? Promoted<D, A>
    : DType;

/** The dtype of a running sum or product: integers and bools become int64. */
export type Accumulated<D extends DType> = D extends FloatDType | ComplexDType ? D : "int64";

/** The JavaScript value of one element. */
export type ElementOf<D extends DType> = D extends "bool" ? boolean : D extends ComplexDType ? Complex : number;

/** The same, with 64-bit integers as bigints. */
export type BigElementOf<D extends DType> = D extends "int64" | "uint64" ? bigint : ElementOf<D>;

interface StoredArrays {
  bool: Uint8Array;
  int8: Int8Array;
  int16: Int16Array;
  int32: Int32Array;
  int64: BigInt64Array;
  uint8: Uint8Array;
  uint16: Uint16Array;
  uint32: Uint32Array;
  uint64: BigUint64Array;
  float16: Uint16Array;
  bfloat16: Uint16Array;
  float32: Float32Array;
  float64: Float64Array;
  complex32: Uint16Array;
  complex64: Float32Array;
  complex128: Float64Array;
  quint8: Uint8Array;
  qint8: Int8Array;
  qint32: Int32Array;
}

/** The typed array that shows elements as they are stored. 16-bit floats appear as their bits. */
export type StoredArrayOf<D extends DType> = StoredArrays[D];

/** The typed array that holds the elements' values. */
export type TypedArrayOf<D extends DType> = D extends "float16" | "bfloat16" | "complex32"
  ? Float32Array
  : StoredArrays[D];

/** The dtype that `tensor` gives to data of this type. */
export type DTypeOf<Data> = Data extends readonly (infer Entry)[]
  ? [Data] extends [Entry]
    ? DType
    : [Entry] extends [never]
      ? "float32"
      : DTypeOf<Entry>
  : Data extends Tensor<infer D>
    ? D
    : Data extends { readonly type: infer Type }
      ? string extends Type
        ? DType
        : Extract<Type, DType>
      : Data extends { readonly data: infer Elements }
        ? Elements extends TypedArray
          ? DTypeOf<Elements>
          : DType
        : Data extends boolean
          ? "bool"
          : Data extends bigint
            ? "int64"
            : Data extends number
              ? "float32"
              : Data extends Complex
                ? "complex64"
                : Data extends Uint8ClampedArray
                  ? "uint8"
                  : Data extends Float16Array
                    ? "float16"
                    : { [D in IntegerDType | "float32" | "float64"]: Data extends StoredArrays[D] ? D : never }[
                        | IntegerDType
                        | "float32"
                        | "float64"];

/** One of WebGPU's types, in a project that has them. */
export type WebGpuHandle<Name extends string> =
  typeof globalThis extends Record<Name, { prototype: infer Handle }> ? Handle : object;
