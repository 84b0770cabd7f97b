/** `exp`, `log`, `sqrt` and `abs` over the whole range of real and complex floats, to within about two last bits. */
import { convert, type Element } from "./element.ts";
import {
  constant,
  FLOAT_FORMATS,
  type FloatType,
  integerType,
  isFloatType,
  isSignedType,
  select,
  sizeOf,
  type Value,
} from "./ir.ts";
import { angle, factorial, LN2_PARTS, series, unitCircle } from "./math.ts";

const FORMATS = {
  f32: { ...FLOAT_FORMATS.f32, ln2: [0.693359375, Math.LN2 - 0.693359375], expTerms: 8, logTerms: 5 },
  f64: { ...FLOAT_FORMATS.f64, ln2: LN2_PARTS, expTerms: 14, logTerms: 11 },
} as const;

const bitsOf = (x: Value): Value => x.bitcast(integerType(sizeOf(x.type), false));

function realExp(x: Value): Value {
  const { fraction, bias, ln2, expTerms } = FORMATS[x.type as FloatType];
  // Just past where the result becomes zero or infinite.
  const clipped = x.max(-(bias + fraction + 1) * Math.LN2).min((bias + 2) * Math.LN2);
  // Adding this leaves the nearest power of two in the low bits, with twice the bias.
  const rounder = 1.5 * 2 ** fraction + 2 * bias;
  const rounded = clipped.multiplyAdd(x.like(Math.LOG2E), rounder);
  const twos = rounded.sub(rounder);
  const rest = [...ln2].reduce((left, part) => twos.multiplyAdd(x.like(-part), left), clipped);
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
  const bits = bitsOf(select(isSubnormal, x.mul(2 ** fraction), x));
  const [one, root, whole] = [1, Math.SQRT1_2, 2 ** fraction].map((value) => bitsOf(x.like(value)));
  // x is 2^twos * m, with m between √½ and √2, and ln m = 2 atanh((m - 1) / (m + 1)).
  const biased = bits.add(one.sub(root)).shr(fraction);
  const m = bits.sub(biased.shl(fraction)).add(one).bitcast(x.type);
  const twos = biased
    .or(whole)
    .bitcast(x.type)
    .sub(2 ** fraction + bias)
    .sub(select(isSubnormal, x.like(fraction), 0));
  const ratio = m.sub(1).div(m.add(1));
  const logarithm = twos.multiplyAdd(
    x.like(Math.LN2),
    series(ratio.mul(ratio), logTerms, (n) => 2 / (2 * n + 1)).mul(ratio),
  );
  const atEdges = select(x.lt(0), Number.NaN, select(x.eq(0), -Infinity, x));
  return select(x.gt(0).and(x.lt(Infinity)), logarithm, atEdges);
}

/** The size of a complex f64, whose parts' squares may be out of range. */
function magnitude([re, im]: Element): Value {
  const [a, b] = [re.abs(), im.abs()];
  const ratio = select(a.eq(b), 1, select(a.lt(b), a.div(b), b.div(a)));
  return select(a.eq(Infinity).or(b.eq(Infinity)), Infinity, a.max(b).mul(ratio.mul(ratio).add(1).sqrt()));
}

function withSignOf(size: Value, sign: Value): Value {
  return bitsOf(size)
    .or(bitsOf(sign).and(bitsOf(constant(sign.type, -0))))
    .bitcast(size.type);
}

export function exp(z: Element): Element {
  if (z.length === 1) return [realExp(z[0])];
  const [re, im] = convert(z, "f64");
  const size = realExp(re);
  const [cos, sin] = unitCircle(im);
  return [cos.mul(size), select(im.eq(0), im, sin.mul(size))];
}

export function log(z: Element): Element {
  if (z.length === 1) return [realLog(z[0])];
  const [re, im] = convert(z, "f64");
  return [realLog(magnitude([re, im])), withSignOf(angle(re, im.abs()), im)];
}

export function sqrt(z: Element): Element {
  if (z.length === 1) return [z[0].sqrt()];
  const [re, im] = convert(z, "f64");
  const larger = magnitude([re, im]).mul(0.5).add(re.abs().mul(0.5)).sqrt();
  const smaller = select(larger.eq(0), 0, im.abs().div(larger.mul(2)));
  return [select(re.lt(0), smaller, larger), withSignOf(select(re.lt(0), larger, smaller), im)];
}

export function abs(z: Element): Element {
  if (z.length === 2) return [magnitude(convert(z, "f64"))];
  const [x] = z;
  if (isFloatType(x.type)) return [x.abs()];
  return [isSignedType(x.type) ? x.max(x.like(0).sub(x)) : x];
}
