/**
 * Real or complex floats whose power of two is kept apart, as an i32 in front of their parts. However a product of
 * these is grouped, nothing overflows or underflows until the result is read.
 *
 * Parts of float32 are followed by their residues. Factors close to 1 round downwards more often than upwards, which
 * without those would take 1% from a product of a million.
 */
import { add, type Element, isNonzero, multiply, multiplyAdd } from "./element.ts";
import { constant, FLOAT_FORMATS, type FloatType, select, type Value } from "./ir.ts";
import { absorb, residueOfMultiply } from "./residues.ts";

export type Scaled = readonly Value[];

interface Fields {
  readonly exponent: Value;
  readonly parts: Element;
  readonly residues: Element;
}

const hasResidues = ({ type }: Value): boolean => type === "f32";
const flatten = ({ exponent, parts, residues }: Fields): Scaled => [exponent, ...parts, ...residues];

function fieldsOf([exponent, ...floats]: Scaled): Fields {
  const count = floats.length / (hasResidues(floats[0]) ? 2 : 1);
  return { exponent, parts: floats.slice(0, count), residues: floats.slice(count) };
}

/** Far beyond any float, and two of these add up without wrapping. */
const MOST_EXPONENT = 2 ** 29;

/** A float's exponent lies in its high word, from bit `shift` up. */
function formatOf([{ type }]: Element): { bias: number; shift: number; fromHighWord(word: Value): Value } {
  const { bias, fraction } = FLOAT_FORMATS[type as FloatType];
  const fromHighWord = (word: Value): Value =>
    (type === "f32" ? word : word.bitcast("u32").to("u64").shl(32)).bitcast(type);
  return { bias, shift: fraction % 32, fromHighWord };
}

const highWordOf = (x: Value): Value => (x.type === "f32" ? x.bitcast("i32") : x.bitcast("u64").shr(32).to("i32"));

/** Brings the larger part near 1. That is done by multiplying, which leaves zero, infinity and NaN as they are. */
function normalise({ exponent, parts, residues }: Fields): Fields {
  const { bias, shift, fromHighWord } = formatOf(parts);
  const field = parts
    .map((part) => highWordOf(part).and((2 * bias + 1) << shift))
    .reduce((a, b) => a.max(b))
    .min((2 * bias - 1) << shift);
  const factor = fromHighWord(field.like((2 * bias) << shift).sub(field));
  const scale = (element: Element): Element => element.map((part) => part.mul(factor));
  return { exponent: exponent.add(field.shr(shift)).sub(bias), parts: scale(parts), residues: scale(residues) };
}

function settle(fields: Fields): Scaled {
  const normal = normalise(fields);
  return flatten({ ...normal, exponent: normal.exponent.min(MOST_EXPONENT).max(-MOST_EXPONENT) });
}

/** `isWide` is for parts of which two could overflow when multiplied, as float32 values in an f64 cannot. */
export function scaledOf(parts: Element, isWide: boolean): Scaled {
  const plain = { exponent: constant("i32", 0, parts[0].lanes), parts, residues: [] };
  const residues = hasResidues(parts[0]) ? parts.map((part) => part.like(0)) : [];
  return flatten({ ...(isWide ? normalise(plain) : plain), residues });
}

/** Leaves out the residues of `b`. */
function productOf(a: Fields, b: Fields): Fields {
  return {
    exponent: a.exponent.add(b.exponent),
    parts: multiply(a.parts, b.parts),
    residues: hasResidues(a.parts[0]) ? multiplyAdd(a.residues, b.parts, residueOfMultiply(a.parts, b.parts)) : [],
  };
}

/** Multiplies by one element, and leaves the parts to drift from 1, which over three they cannot do far enough to matter. */
export function multiplyBriefly(a: Scaled, element: Scaled): Scaled {
  return flatten(productOf(fieldsOf(a), fieldsOf(element)));
}

/** Multiplies by one element, and leaves the residues to grow. If only the parts are read, a compiler drops them. */
export function multiplyInRun(a: Scaled, element: Scaled): Scaled {
  return flatten(normalise(productOf(fieldsOf(a), fieldsOf(element))));
}

export function multiplyScaled(earlier: Scaled, later: Scaled): Scaled {
  const [a, b] = [earlier, later].map(fieldsOf);
  const product = productOf(a, b);
  const [parts, residues] = hasResidues(a.parts[0])
    ? absorb(product.parts, multiplyAdd(a.parts, b.residues, product.residues))
    : [product.parts, []];
  return settle({ ...product, parts, residues });
}

/** Sums do not drift, so they keep no residues. */
export function addScaled(a: Scaled, b: Scaled): Scaled {
  // The exponent of a zero means nothing.
  const exponents = [a, b]
    .map(fieldsOf)
    .map(({ exponent, parts }) => select(isNonzero(parts), exponent, -2 * MOST_EXPONENT));
  const exponent = exponents[0].max(exponents[1]);
  const [x, y] = [a, b].map((term, i) => unscale(term.with(0, exponents[i].sub(exponent)), false));
  return settle({ ...fieldsOf(scaledOf(add(x, y), false)), exponent });
}

/**
 * As a plain element, and times `factor` if there is one. Unless `isWide`, the result is right only as far as float32
 * reaches, which spares a multiplication.
 */
export function unscale(scaled: Scaled, isWide: boolean, factor?: Element): Element {
  const { exponent, parts: fraction } = fieldsOf(scaled);
  const parts = factor ? multiply(fraction, factor) : fraction;
  const { bias, shift, fromHighWord } = formatOf(parts);
  const powerOfTwo = (power: Value): Value => fromHighWord(power.add(bias).shl(shift));
  if (!isWide) return parts.map((part) => part.mul(powerOfTwo(exponent.min(bias - 1).max(1 - bias))));
  // One float cannot hold every power of two that leads to another.
  const bounded = exponent.min(2 * (bias - 1)).max(-2 * (bias - 1));
  const half = bounded.shr(1);
  return parts.map((part) => part.mul(powerOfTwo(half)).mul(powerOfTwo(bounded.sub(half))));
}

/** As a plain element of float64. Parts of float32 get there by their bits, which is quick where float64 is emulated. */
export function unscaleToFloat64(scaled: Scaled): Element {
  const { exponent, parts } = fieldsOf(scaled);
  if (parts[0].type === "f64") return unscale(scaled, true);
  const { f32, f64 } = FLOAT_FORMATS;
  const [narrowTop, wideTop] = [f32, f64].map(({ bias }) => 2 * bias + 1);
  return parts.map((part) => {
    const bits = part.bitcast("u32");
    const field = bits.shr(f32.fraction).and(narrowTop).to("i32");
    const moved = field.add(exponent).add(f64.bias - f32.bias);
    const isSpecial = field.eq(narrowTop);
    const wideField = select(isSpecial, wideTop, select(field.eq(0), 0, moved.max(0).min(wideTop)));
    const keepsDigits = isSpecial.or(wideField.ne(0).and(wideField.ne(wideTop)));
    const digits = select(keepsDigits, bits.and(2 ** f32.fraction - 1), 0);
    const head = bits
      .shr(31)
      .mul(wideTop + 1)
      .or(wideField.to("u32"));
    return head
      .to("u64")
      .shl(f64.fraction)
      .or(digits.to("u64").shl(f64.fraction - f32.fraction))
      .bitcast("f64");
  });
}
