/**
 * Real or complex floats whose power of two is kept apart, as an i32 in front of their parts. However a product of
 * these is grouped, nothing overflows or underflows until the result is read.
 */
import { type Element, multiply } from "./element.ts";
import { constant, FLOAT_FORMATS, type FloatType, type Value } from "./ir.ts";

export type Scaled = readonly Value[];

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
function normalise(exponent: Value, parts: Element): Scaled {
  const { bias, shift, fromHighWord } = formatOf(parts);
  const field = parts
    .map((part) => highWordOf(part).and((2 * bias + 1) << shift))
    .reduce((a, b) => a.max(b))
    .min((2 * bias - 1) << shift);
  const factor = fromHighWord(field.like((2 * bias) << shift).sub(field));
  return [exponent.add(field.shr(shift)).sub(bias), ...parts.map((part) => part.mul(factor))];
}

/** `isWide` is for parts of which two could overflow when multiplied, as float32 values in an f64 cannot. */
export function scaledOf(parts: Element, isWide: boolean): Scaled {
  const zero = constant("i32", 0, parts[0].lanes);
  return isWide ? normalise(zero, parts) : [zero, ...parts];
}

/** Leaves the parts to drift from 1, which over three elements they cannot do far enough to matter. */
export function multiplyBriefly([exponentA, ...a]: Scaled, [exponentB, ...b]: Scaled): Scaled {
  return [exponentA.add(exponentB), ...multiply(a, b)];
}

export function multiplyScaled(a: Scaled, b: Scaled): Scaled {
  const [drifted, ...product] = multiplyBriefly(a, b);
  const [exponent, ...parts] = normalise(drifted, product);
  return [exponent.min(MOST_EXPONENT).max(-MOST_EXPONENT), ...parts];
}

/** Unless `isWide`, the result is right only as far as float32 reaches, which spares a multiplication. */
export function unscale([exponent, ...parts]: Scaled, isWide: boolean): Element {
  const { bias, shift, fromHighWord } = formatOf(parts);
  const powerOfTwo = (power: Value): Value => fromHighWord(power.add(bias).shl(shift));
  if (!isWide) return parts.map((part) => part.mul(powerOfTwo(exponent.min(bias - 1).max(1 - bias))));
  // One float cannot hold every power of two that leads to another.
  const bounded = exponent.min(2 * (bias - 1)).max(-2 * (bias - 1));
  const half = bounded.shr(1);
  return parts.map((part) => part.mul(powerOfTwo(half)).mul(powerOfTwo(bounded.sub(half))));
}
