/** JavaScript's scalars, and the rules by which they become elements. */
import type { TypedArray } from "./arrays.ts";
import { DTYPE_NAMES, DTYPES, type DType, integerRange, type RealDType } from "./dtype.ts";
import { ArgumentError, DTypeError, describe } from "./errors.ts";

/** A complex number. */
export interface Complex {
  readonly re: number;
  readonly im: number;
}

/** One value of any dtype. */
export type Scalar = number | bigint | boolean | Complex;

export function isScalar(value: unknown): value is Scalar {
  if (typeof value !== "object")
    return typeof value === "number" || typeof value === "bigint" || typeof value === "boolean";
  return value !== null && typeof (value as Complex).re === "number" && typeof (value as Complex).im === "number";
}

/** A scalar's dtype in type promotion, where a whole number counts as an integer. */
export function weakDTypeOf(value: Scalar): DType {
  if (typeof value === "object") return "complex64";
  if (typeof value === "boolean") return "bool";
  return typeof value === "bigint" || Number.isSafeInteger(value) ? "int64" : "float32";
}

export const LARGEST_FLOAT: Partial<Record<RealDType, number>> = {
  float16: 65504,
  bfloat16: 2 ** 128 - 2 ** 120,
  float32: 2 ** 128 - 2 ** 104,
  float64: Number.MAX_VALUE,
};

function refuse(value: unknown, dtype: DType, reason: string): never {
  if (!isScalar(value))
    throw new ArgumentError(`expected a number, bigint, boolean or {re, im}, got ${describe(value)}`);
  const shown = typeof value === "object" ? `{re: ${value.re}, im: ${value.im}}` : String(value);
  throw new DTypeError(`${dtype} cannot hold ${shown} (${reason})`);
}

function realOf(value: unknown, dtype: DType): number | bigint {
  if (typeof value === "number" || typeof value === "bigint") return value;
  if (typeof value === "boolean") return Number(value);
  return isScalar(value) && (value as Complex).im === 0
    ? (value as Complex).re
    : refuse(value, dtype, "it is not real");
}

function floatOf(value: number | bigint, dtype: DType, largest: number): number {
  const size = Math.abs(Number(value));
  const fits = !(size > largest) || value === Infinity || value === -Infinity;
  // The short decimal form of the largest float32 lies just above it, and must not be refused.
  return fits || Math.fround(size) === largest
    ? Number(value)
    : refuse(value, dtype, `its largest value is ${largest}`);
}

/** Stores a value as element `position` of an array of the dtype's parts, 16-bit floats being held as float32. */
export type ScalarWriter = (parts: TypedArray, position: number, value: unknown) => void;

function makeWriter(dtype: DType): ScalarWriter {
  const { kind, width, part } = DTYPES[dtype];
  const largest = LARGEST_FLOAT[part] as number;
  if (kind === "bool") {
    return (parts, position, value) => {
      const isImaginary = typeof value === "object" && isScalar(value) && value.im !== 0;
      parts[position] = isImaginary || Number(realOf(value, dtype)) !== 0 ? 1 : 0;
    };
  }
  if (kind === "float") {
    return (parts, position, value) => {
      parts[position] = floatOf(realOf(value, dtype), dtype, largest);
    };
  }
  if (kind === "complex") {
    return (parts, position, value) => {
      const { re, im } = typeof value === "object" && isScalar(value) ? value : { re: realOf(value, dtype), im: 0 };
      parts[2 * position] = floatOf(re, dtype, largest);
      parts[2 * position + 1] = floatOf(im, dtype, largest);
    };
  }
  const [least, greatest] = integerRange(dtype);
  // Both are zero or powers of two, and so exact.
  const [low, end] = [Number(least), Number(greatest + 1n)];
  return (parts, position, value) => {
    const real = realOf(value, dtype);
    if (!(real >= low && real < end)) refuse(value, dtype, `its range is ${least} to ${greatest}`);
    if (width < 8) parts[position] = Number(real);
    else parts[position] = typeof real === "bigint" ? real : BigInt(Math.trunc(real));
  };
}

const WRITERS = new Map(DTYPE_NAMES.map((dtype) => [dtype, makeWriter(dtype)]));

/** The writer refuses what the dtype cannot hold. Fractions are cut off for integers, as in PyTorch. */
export function scalarWriter(dtype: DType): ScalarWriter {
  return WRITERS.get(dtype) as ScalarWriter;
}
