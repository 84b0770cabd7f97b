/**
 * Elementary functions on f64 lanes, with no branches and no tables. Each reduces its argument and sums a Taylor
 * series, cut off where the result's precision allows.
 */
import { range } from "../core/shape.ts";
import { FLOAT_FORMATS, select, type Value } from "./ir.ts";

/** How many bits of a result must be right. */
export type Precision = "single" | "double";

/** Adding this to a small float leaves the nearest integer in the sum's low bits. */
const ROUNDER = 1.5 * 2 ** 52;
const { fraction: FRACTION_BITS, bias: EXPONENT_BIAS } = FLOAT_FORMATS.f64;

/** ln 2 as a sum whose leading part is short, so that multiples of that are exact. */
export const LN2_PARTS = [0.6931471803691238, 1.9082149292705877e-10];

export const factorial = (n: number): number => (n < 2 ? 1 : n * factorial(n - 1));

/** The sum of `coefficient(n) * x^n` over the first `terms` values of n. */
export function series(x: Value, terms: number, coefficient: (n: number) => number): Value {
  // Neighbouring terms are joined in pairs, and then those, which keeps the chain of dependent operations short.
  const fold = (sums: readonly Value[], power: Value): Value => {
    if (sums.length === 1) return sums[0];
    const pairs = range(Math.ceil(sums.length / 2)).map(
      (i) => sums[2 * i + 1]?.multiplyAdd(power, sums[2 * i]) ?? sums[2 * i],
    );
    return fold(pairs, power.mul(power));
  };
  const coefficients = range(terms).map((n) => x.like(coefficient(n)));
  const sum = fold(coefficients, x);
  return x.type === "f32" ? sum.orShortcut("polynomial", x, ...coefficients) : sum;
}

/** e^x for x ≤ 0, or NaN. */
export function expOfNonPositive(x: Value, precision: Precision): Value {
  const isDouble = precision === "double";
  // Below these, e^x is zero at that precision.
  const clipped = x.max(isDouble ? -750 : -140);
  const rounded = clipped.mul(Math.LOG2E).add(ROUNDER);
  const twos = rounded.sub(ROUNDER);
  const rest = (isDouble ? LN2_PARTS : [Math.LN2]).reduce((left, part) => left.sub(twos.mul(part)), clipped);
  // The power of two is built too large and then scaled down, so that subnormal results round correctly.
  const headroom = isDouble ? 64 : 0;
  const power = rounded
    .bitcast("i64")
    .add(EXPONENT_BIAS + headroom)
    .shl(FRACTION_BITS)
    .bitcast("f64");
  const result = series(rest, isDouble ? 14 : 8, (n) => 1 / factorial(n)).mul(power);
  return isDouble ? result.mul(2 ** -headroom) : result;
}

/** ln(1 + x) for finite x > -1, or NaN. */
export function log1p(x: Value, precision: Precision): Value {
  // With 1 + x = 2^k * m and m between √½ and √2, the result is k ln 2 + 2 atanh((m - 1) / (m + 1)).
  const biased = x.add(1).mul(Math.SQRT2).bitcast("u64").shr(FRACTION_BITS);
  const power = biased.shl(FRACTION_BITS).bitcast("f64");
  const twos = biased
    .or(x.like(2 ** 52).bitcast("u64"))
    .bitcast("f64")
    .sub(2 ** 52 + EXPONENT_BIAS);
  // Taken from x and not from 1 + x, the ratio keeps the digits of a small x.
  const ratio = x.sub(power.sub(1)).div(x.add(power.add(1)));
  const atanh = series(ratio.mul(ratio), precision === "double" ? 11 : 5, (n) => 2 / (2 * n + 1)).mul(ratio);
  return twos.mul(Math.LN2).add(atanh);
}

/** ln(1 + x) for a float32 x ≥ 0, on a GPU. Its `log2` has an absolute error, which would swamp a small result. */
export function quickLog1p(x: Value): Value {
  const nearZero = series(x, 7, (n) => (-1) ** n / (n + 1)).mul(x);
  return select(x.bitcast("u32").lt(x.like(1 / 8).bitcast("u32")), nearZero, x.add(1).log2().mul(Math.LN2));
}
