/** `exp`, `log`, `sqrt` and `abs` over the whole range of real and complex floats, to within a few last bits. */
import { angle, proportionsOf, timesSignOf, unitCircle } from "./circle.ts";
import { convert, type Element } from "./element.ts";
import {
  FLOAT_FORMATS,
  type FloatType,
  integerType,
  isFloatType,
  isSignedType,
  select,
  sizeOf,
  type Value,
} from "./ir.ts";
import { factorial, LN2_PARTS, log1p, series } from "./math.ts";

const FORMATS = {
  f32: { ...FLOAT_FORMATS.f32, ln2: [0.693359375, Math.LN2 - 0.693359375], expTerms: 8, logTerms: 5 },
  f64: { ...FLOAT_FORMATS.f64, ln2: LN2_PARTS, expTerms: 14, logTerms: 11 },
} as const;

const bitsOf = (x: Value): Value => x.bitcast(integerType(sizeOf(x.type), false));

/** Just past where e^x becomes zero, and infinite. */
function expLimits({ type }: Value): [low: number, high: number] {
  const { fraction, bias } = FORMATS[type as FloatType];
  return [-(bias + fraction + 1) * Math.LN2, (bias + 2) * Math.LN2];
}

function realExp(x: Value): Value {
  const [low, high] = expLimits(x);
  return expWithinLimits(x.max(low).min(high));
}

/** e^x for x ≤ 0, and anything for NaN. The bits of such an x grow as it falls, so clipping it takes no comparison of floats. */
export function decay(x: Value): Value {
  return expWithinLimits(
    bitsOf(x)
      .min(bitsOf(x.like(expLimits(x)[0])))
      .bitcast(x.type),
  );
}

function expWithinLimits(x: Value): Value {
  const { fraction, bias, ln2, expTerms } = FORMATS[x.type as FloatType];
  // Adding this leaves the nearest power of two in the low bits, with twice the bias.
  const rounder = 1.5 * 2 ** fraction + 2 * bias;
  const rounded = x.multiplyAdd(x.like(Math.LOG2E), rounder);
  const twos = rounded.sub(rounder);
  const rest = [...ln2].reduce((left, part) => twos.multiplyAdd(x.like(-part), left), x);
  // The power is applied in two halves, since it may be out of range where the result is not.
  const half = bitsOf(rounded).shr(1);
  return [half, bitsOf(rounded).sub(half)].reduce(
    (product, power) => product.mul(power.shl(fraction).bitcast(x.type)),
    series(rest, expTerms, (n) => 1 / factorial(n)),
  );
}

function realLog(x: Value): Value {
  const { fraction, bias, logTerms } = FORMATS[x.type as FloatType];
  const isSubnormal = x.lt(2 ** (1 - bias));
  const [one, root, whole] = [1, Math.SQRT1_2, 2 ** fraction].map((value) => bitsOf(x.like(value)));
  const floatOf = (integer: Value): Value =>
    integer
      .or(whole)
      .bitcast(x.type)
      .sub(2 ** fraction);
  // A card may multiply a subnormal as zero, so its bits are read as a whole number instead.
  const bits = bitsOf(select(isSubnormal, floatOf(bitsOf(x)), x));
  // x is 2^twos * m, with m between √½ and √2, and ln m = 2 atanh((m - 1) / (m + 1)).
  const biased = bits.add(one.sub(root)).shr(fraction);
  const m = bits.sub(biased.shl(fraction)).add(one).bitcast(x.type);
  const twos = floatOf(biased).sub(select(isSubnormal, x.like(2 * bias + fraction - 1), bias));
  const ratio = m.sub(1).div(m.add(1));
  const logarithm = twos.multiplyAdd(
    x.like(Math.LN2),
    series(ratio.mul(ratio), logTerms, (n) => 2 / (2 * n + 1)).mul(ratio),
  );
  const atEdges = select(x.lt(0), Number.NaN, select(x.eq(0), -Infinity, x));
  return select(x.gt(0).and(x.lt(Infinity)), logarithm, atEdges);
}

/** A complex number with an infinite part is infinitely large, even if the other is NaN. */
const unlessInfinite = ([re, im]: Element, size: Value): Value =>
  select(re.abs().eq(Infinity).or(im.abs().eq(Infinity)), Infinity, size);

/** The size of a complex f64, whose parts' squares may be out of range. */
function magnitude(z: Element): Value {
  const [larger, ratio] = proportionsOf(z[0], z[1]);
  return unlessInfinite(z, larger.mul(ratio.mul(ratio).add(1).sqrt()));
}

export function exp(z: Element): Element {
  if (z.length === 1) return [realExp(z[0])];
  const [re, im] = convert(z, "f64");
  // A size that is out of range, where its parts may not be, is applied in two halves.
  const isHuge = re.gt(709);
  const size = realExp(select(isHuge, re.mul(0.5), re));
  const [cos, sin] = unitCircle(im);
  const [x, y] = [cos, sin].map((part) => part.mul(size).mul(select(isHuge, size, 1)));
  // Zero and infinity need no angle.
  const isAimless = cos.isNaN().and(re.abs().eq(Infinity));
  return [select(isAimless, size, x), select(im.eq(0), im, select(isAimless, timesSignOf(size.sub(size), im), y))];
}

export function log(z: Element): Element {
  if (z.length === 1) return [realLog(z[0])];
  const [re, im] = convert(z, "f64");
  // The size itself could overflow, and close to 1 it would lose the digits that count.
  const [larger, ratio] = proportionsOf(re, im);
  const logSize = realLog(larger).add(log1p(ratio.mul(ratio), "double").mul(0.5));
  return [unlessInfinite([re, im], logSize), angle(re, im)];
}

export function sqrt(z: Element): Element {
  if (z.length === 1) return [z[0].sqrt()];
  const [re, im] = convert(z, "f64");
  // An even power of two keeps the sum below from overflowing, and from being subnormal.
  const isLarge = re.abs().max(im.abs()).gt(1);
  const [root, inverse] = [1, -1].map((sign) => select(isLarge, re.like(2 ** -sign), 2 ** (54 * sign)));
  const scaled = [re, im].map((part) => part.mul(root).mul(root));
  const mean = magnitude(scaled).add(scaled[0].abs()).mul(0.5);
  const larger = select(im.abs().eq(Infinity), Infinity, mean.sqrt().mul(inverse));
  const smaller = select(larger.eq(0).or(im.abs().eq(Infinity)), im.abs(), im.abs().div(larger.mul(2)));
  return [select(re.lt(0), smaller, larger), timesSignOf(select(re.lt(0), larger, smaller), im)];
}

export function abs(z: Element): Element {
  if (z.length === 2) return [magnitude(convert(z, "f64"))];
  const [x] = z;
  if (isFloatType(x.type)) return [x.abs()];
  return [isSignedType(x.type) ? x.max(x.like(0).sub(x)) : x];
}
