import { DTypeError } from "./errors.ts";

export type SignedDType = "int8" | "int16" | "int32" | "int64";
export type UnsignedDType = "uint8" | "uint16" | "uint32" | "uint64";
export type IntegerDType = SignedDType | UnsignedDType;
export type FloatDType = "float16" | "bfloat16" | "float32" | "float64";
export type ComplexDType = "complex32" | "complex64" | "complex128";
export type QuantizedDType = "quint8" | "qint8" | "qint32";

/** The type of a tensor's elements. */
export type DType = "bool" | IntegerDType | FloatDType | ComplexDType | QuantizedDType;

/** A dtype that is not made of another. */
export type RealDType = "bool" | IntegerDType | FloatDType;

type Kind = "bool" | "signed" | "unsigned" | "float" | "complex" | "quantized";

interface Traits {
  readonly kind: Kind;
  /** Bytes in one element. */
  readonly width: number;
  /** What is stored: half of a complex number, the integer behind a quantized one, or else the dtype itself. */
  readonly part: RealDType;
}

export const DTYPES: Readonly<Record<DType, Traits>> = {
  bool: { kind: "bool", width: 1, part: "bool" },
  int8: { kind: "signed", width: 1, part: "int8" },
  int16: { kind: "signed", width: 2, part: "int16" },
  int32: { kind: "signed", width: 4, part: "int32" },
  int64: { kind: "signed", width: 8, part: "int64" },
  uint8: { kind: "unsigned", width: 1, part: "uint8" },
  uint16: { kind: "unsigned", width: 2, part: "uint16" },
  uint32: { kind: "unsigned", width: 4, part: "uint32" },
  uint64: { kind: "unsigned", width: 8, part: "uint64" },
  float16: { kind: "float", width: 2, part: "float16" },
  bfloat16: { kind: "float", width: 2, part: "bfloat16" },
  float32: { kind: "float", width: 4, part: "float32" },
  float64: { kind: "float", width: 8, part: "float64" },
  complex32: { kind: "complex", width: 4, part: "float16" },
  complex64: { kind: "complex", width: 8, part: "float32" },
  complex128: { kind: "complex", width: 16, part: "float64" },
  quint8: { kind: "quantized", width: 1, part: "uint8" },
  qint8: { kind: "quantized", width: 1, part: "int8" },
  qint32: { kind: "quantized", width: 4, part: "int32" },
};

export const DTYPE_NAMES = Object.keys(DTYPES) as readonly DType[];

export const widthOf = (dtype: DType): number => DTYPES[dtype].width;
export const isInteger = (dtype: DType): boolean => ["signed", "unsigned"].includes(DTYPES[dtype].kind);
export const isFloat = (dtype: DType): boolean => DTYPES[dtype].kind === "float";
export const isComplex = (dtype: DType): boolean => DTYPES[dtype].kind === "complex";
export const isQuantized = (dtype: DType): boolean => DTYPES[dtype].kind === "quantized";
export const isInexact = (dtype: DType): boolean => isFloat(dtype) || isComplex(dtype);

function find(kind: Kind, width: number): DType | undefined {
  return DTYPE_NAMES.find((dtype) => DTYPES[dtype].kind === kind && DTYPES[dtype].width === width);
}

/** The dtype in which elements are moved without being interpreted, so that every bit survives. */
export function bitsOf(dtype: DType): DType {
  return find("unsigned", widthOf(dtype)) ?? dtype;
}

/** The 32-bit dtype that stands in for one made of 16-bit floats, which neither JavaScript nor kernels compute in. */
export function withoutHalves(dtype: DType): DType {
  if (dtype === "float16" || dtype === "bfloat16") return "float32";
  return dtype === "complex32" ? "complex64" : dtype;
}

/** The narrower of the dtypes that kernels count in, if it reaches `most`. */
export const counterDType = (most: number): "uint32" | "uint64" => (most < 2 ** 32 ? "uint32" : "uint64");

/** The least and the greatest value of an integer dtype. */
export function integerRange(dtype: DType): readonly [bigint, bigint] {
  const { kind, width } = DTYPES[DTYPES[dtype].part];
  const count = 1n << BigInt(8 * width);
  return kind === "signed" ? [-count / 2n, count / 2n - 1n] : [0n, count - 1n];
}

export function requireUnquantized(dtype: DType): void {
  if (isQuantized(dtype)) throw new DTypeError(`${dtype} is quantized, which this does not take; dequantize() first`);
}

export function requireOrdered(dtype: DType): DType {
  if (isComplex(dtype)) throw new DTypeError(`the input has dtype ${dtype}, whose values have no order`);
  return dtype;
}

export function requireDType(name: string, actual: DType, expected: DType): void {
  if (actual !== expected) throw new DTypeError(`${name} has dtype ${actual}, expected ${expected}`);
}

const CATEGORIES: Readonly<Record<Kind, number>> = {
  bool: 0,
  signed: 1,
  unsigned: 1,
  quantized: 1,
  float: 2,
  complex: 3,
};

/** Bools, integers, floats and complex numbers, from 0 up. */
export const categoryOf = (dtype: DType): number => CATEGORIES[DTYPES[dtype].kind];

function complexOf(part: DType): DType {
  return part === "bfloat16" ? "complex64" : (find("complex", 2 * widthOf(part)) as DType);
}

/** The dtype of a result computed from `a` and `b`, by PyTorch's rules. */
export function promote(a: DType, b: DType): DType {
  if (a === b) return a;
  const [low, high] = categoryOf(a) <= categoryOf(b) ? [a, b] : [b, a];
  if (isComplex(high) && isInexact(low)) return complexOf(promote(DTYPES[low].part, DTYPES[high].part));
  if (categoryOf(low) < categoryOf(high)) return high;
  if (isFloat(a) && widthOf(a) === widthOf(b)) return "float32";
  if (DTYPES[a].kind === DTYPES[b].kind) return widthOf(a) > widthOf(b) ? a : b;
  const [signed, unsigned] = DTYPES[a].kind === "signed" ? [a, b] : [b, a];
  const holdsBoth = find("signed", Math.max(widthOf(signed), 2 * widthOf(unsigned)));
  if (holdsBoth === undefined) throw new DTypeError(`no dtype holds both ${a} and ${b}; convert one with to()`);
  return holdsBoth;
}

/** Promotion where `weak` is a scalar or a 0-d tensor: it counts only if it is of a higher category. */
export function promoteWeakly(strong: DType, weak: DType): DType {
  if (categoryOf(weak) <= categoryOf(strong)) return strong;
  return isFloat(strong) ? complexOf(strong) : weak;
}
