/** Tensor elements in the IR: how each dtype is stored, and arithmetic that serves real and complex ones alike. */
import { DTYPE_NAMES, DTYPES, type DType, isComplex, type RealDType } from "../core/dtype.ts";
import { fromBfloat16, fromFloat16, toBfloat16, toFloat16 } from "./half.ts";
import { constant, FLOAT_FORMATS, type FloatType, type Operand, select, type Type, type Value } from "./ir.ts";

/** The parts of a number: one if it is real, and the real then the imaginary one if it is complex. */
export type Element = readonly Value[];

interface Format {
  readonly stored: Type;
  readonly computed: Type;
  readonly decode?: (stored: Value) => Value;
  readonly encode?: (computed: Value) => Value;
}

const plain = (type: Type): Format => ({ stored: type, computed: type });

const FORMATS: Readonly<Record<RealDType, Format>> = {
  bool: { stored: "u8", computed: "bool" },
  int8: plain("i8"),
  int16: plain("i16"),
  int32: plain("i32"),
  int64: plain("i64"),
  uint8: plain("u8"),
  uint16: plain("u16"),
  uint32: plain("u32"),
  uint64: plain("u64"),
  float16: { stored: "u16", computed: "f32", decode: fromFloat16, encode: toFloat16 },
  bfloat16: { stored: "u16", computed: "f32", decode: fromBfloat16, encode: toBfloat16 },
  float32: plain("f32"),
  float64: plain("f64"),
};

const formatOf = (dtype: DType): Format => FORMATS[DTYPES[dtype].part];

export const storedType = (dtype: DType): Type => formatOf(dtype).stored;
export const computedType = (dtype: DType): Type => formatOf(dtype).computed;
export const dtypeStoredAs = (type: Type): DType =>
  DTYPE_NAMES.find((dtype) => dtype !== "bool" && storedType(dtype) === type) as DType;
export const partCount = (dtype: DType): number => (isComplex(dtype) ? 2 : 1);

/** Gives stored parts their meaning. */
export function decode(dtype: DType, stored: readonly Value[]): Element {
  const format = formatOf(dtype);
  return stored.map((part) => format.decode?.(part) ?? part.to(format.computed));
}

/** Casts an element of any type to `dtype`, as the parts to store. */
export function encode(dtype: DType, element: Element): Value[] {
  const format = formatOf(dtype);
  if (dtype === "bool") return [isNonzero(element).to(format.stored)];
  const [re, im = re.to(format.computed).like(0)] = element;
  return [re, im].slice(0, partCount(dtype)).map((part) => {
    const computed = part.to(format.computed);
    return format.encode?.(computed) ?? computed;
  });
}

/** The element that would be read back after storing one of dtype `from` as `to`. */
export function cast(element: Element, from: DType, to: DType): Element {
  return from === to ? element : decode(to, encode(to, element));
}

/** A real constant with as many parts as `dtype` has. */
export function elementOf(dtype: DType, type: Type, re: number | bigint, im = 0): Element {
  return [re, im].slice(0, partCount(dtype)).map((part) => constant(type, part));
}

export function convert(element: Element, type: Type): Element {
  return element.map((part) => part.to(type));
}

export function isNonzero(element: Element): Value {
  return element.map((part) => part.to("bool")).reduce((a, b) => a.or(b));
}

export function choose(condition: Value, a: Element, b: Element): Element {
  return a.map((part, i) => select(condition, part, b[i]));
}

/** On bools, `or`. */
export function add(a: Element, b: Element): Element {
  return a.map((part, i) => (part.type === "bool" ? part.or(b[i]) : part.add(b[i])));
}

export function subtract(a: Element, b: Element): Element {
  return a.map((part, i) => part.sub(b[i]));
}

/** On bools, `and`. */
export function multiply(a: Element, b: Element): Element {
  if (a.length === 1) return [a[0].type === "bool" ? a[0].and(b[0]) : a[0].mul(b[0])];
  return [a[0].mul(b[0]).sub(a[1].mul(b[1])), a[0].mul(b[1]).add(a[1].mul(b[0]))];
}

/** For floats. */
export function multiplyAdd(a: Element, b: Element, term: Element): Element {
  return a.length === 1 ? [a[0].multiplyAdd(b[0], term[0])] : add(multiply(a, b), term);
}

/** Divides by a real number. Integers round down, as PyTorch's integer means do. */
export function divideByReal(element: Element, divisor: Value): Element {
  return element.map((part) => {
    const by = divisor.to(part.type);
    if (part.type[0] !== "i") return part.div(by);
    return part.div(by).sub(part.rem(by).lt(0).to(part.type));
  });
}

/** Smith's method, which squares nothing, and gives PyTorch's infinities and NaNs. */
export function divide(a: Element, b: Element): Element {
  if (a.length === 1) return [a[0].div(b[0])];
  // Halving both keeps the sums below from overflowing.
  const largest = [...a, ...b].map((part) => part.abs()).reduce((x, y) => x.max(y));
  const scale = select(largest.ge(2 ** FLOAT_FORMATS[largest.type as FloatType].bias), largest.like(0.5), 1);
  // Both are turned by a right angle if that makes the divisor's real part the larger.
  const isUpright = b[0].abs().lt(b[1].abs());
  const [[x, y], [larger, smaller]] = [a, b].map(([re, im]) =>
    choose(isUpright, [im, re.neg()], [re, im]).map((part) => part.mul(scale)),
  );
  const ratio = smaller.div(larger);
  const isByZero = larger.eq(0).and(smaller.eq(0));
  return divideByReal(
    choose(isByZero, [x, y], [x.add(y.mul(ratio)), y.sub(x.mul(ratio))]),
    select(isByZero, 0, larger.add(smaller.mul(ratio))),
  );
}

export function conjugate(element: Element): Element {
  return element.map((part, i) => (i === 0 ? part : part.neg()));
}

export function equals(a: Element, b: readonly Operand[]): Value {
  return a.map((part, i) => part.eq(b[i])).reduce((x, y) => x.and(y));
}
