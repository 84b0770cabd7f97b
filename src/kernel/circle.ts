/** Between angles and points, on f64 lanes and with no branches. */
import { range } from "../core/shape.ts";
import { FLOAT_FORMATS, select, type Value } from "./ir.ts";
import { factorial, series } from "./math.ts";
import { wideProduct } from "./soft-float.ts";

const { fraction: FRACTION_BITS, bias: EXPONENT_BIAS } = FLOAT_FORMATS.f64;

/** The floats nearest to a quarter turn miss it by 2^-61, which three words of 2/π still resolve in full. */
const WINDOW_WORDS = 3;

/** 2/π in words of 64 bits, the first of which has the weight 2^54, from π/4 = 4 atan(1/5) - atan(1/239). */
function wordsOfTwoOverPi(count: number): bigint[] {
  const one = 1n << BigInt(64 * count);
  const atanOfInverse = (n: bigint): bigint => {
    let sum = 0n;
    for (let power = one / n, odd = 1n; power !== 0n; power /= -n * n, odd += 2n) sum += power / odd;
    return sum;
  };
  const bits = (one * (one >> 56n)) / (4n * atanOfInverse(5n) - atanOfInverse(239n));
  return range(count).map((i) => BigInt.asUintN(64, bits >> BigInt(64 * (count - 1 - i))));
}

/** The words of 2/π from a bit below 2^11 on, rounded down to a whole byte. Lanes cannot look up, so they shift. */
function windowAt(offset: Value): Value[] {
  const table = wordsOfTwoOverPi(WINDOW_WORDS + 17).map((word) => offset.like(word));
  return [1024, 512, 256, 128, 64, 32, 16, 8].reduce((words, step) => {
    const wordAt = (i: number): Value => words[i] ?? offset.like(0);
    const moved = (i: number): Value =>
      step < 64 ? words[i].shl(step).or(wordAt(i + 1).shr(64 - step)) : wordAt(i + step / 64);
    const stays = offset.and(step).eq(0);
    return range(WINDOW_WORDS + Math.ceil((step - 8) / 64)).map((i) => select(stays, words[i], moved(i)));
  }, table);
}

/**
 * An angle from 1/2 up as a number of quarter turns and what is left, by Payne and Hanek's method: the earlier digits
 * of 2/π would only add whole turns, and the later ones next to nothing.
 */
function quarterTurnsOf(x: Value): [quarters: Value, rest: Value] {
  const bits = x.bitcast("u64");
  const offset = bits.shr(FRACTION_BITS).sub(EXPONENT_BIAS - 1);
  const digits = [4, 2, 1].reduce(
    (shifted, step) => select(offset.and(step).eq(0), shifted, shifted.shl(step)),
    bits.and(2 ** FRACTION_BITS - 1).or(2 ** FRACTION_BITS),
  );
  const [first, second, third] = windowAt(offset);
  const [[upper, middle], [lower]] = [second, third].map((word) => wideProduct(digits, word));
  // These two words count quarter turns, with 126 bits after the point.
  const low = middle.add(lower);
  const high = digits.mul(first).add(upper).add(low.lt(lower).to("u64"));
  const quarters = high.add(2 ** 61).shr(62);
  const [coarse, fine] = [high.sub(quarters.shl(62)), low.shr(11)].map((word) => word.bitcast("i64").to("f64"));
  return [quarters, coarse.add(fine.mul(2 ** -53)).mul(Math.PI * 2 ** -63)];
}

/** The cosine and the sine. */
export function unitCircle(x: Value): [Value, Value] {
  const size = x.abs();
  const [turned, left] = quarterTurnsOf(size);
  const isSmall = size.lt(Math.PI / 4);
  // The difference is NaN for an angle that is not finite, and otherwise 0.
  const rest = select(isSmall, size, left.add(size.sub(size)));
  const negatedSquare = rest.mul(rest).neg();
  const cos = series(negatedSquare, 9, (n) => 1 / factorial(2 * n));
  const sin = series(negatedSquare, 9, (n) => 1 / factorial(2 * n + 1)).mul(rest);
  const [isQuarter, isHalf] = [1, 2].map((bit) => select(isSmall, 0, turned).and(bit).ne(0));
  const turnHalf = (part: Value): Value => select(isHalf, part.neg(), part);
  return [turnHalf(select(isQuarter, sin.neg(), cos)), timesSignOf(turnHalf(select(isQuarter, cos, sin)), x)];
}

/** The sign of a zero counts. */
export function timesSignOf(value: Value, sign: Value): Value {
  return value
    .bitcast("u64")
    .xor(sign.bitcast("u64").and(2n ** 63n))
    .bitcast("f64");
}

/** The larger size of two coordinates, and the smaller as a share of it. Two infinities are equal. */
export function proportionsOf(x: Value, y: Value): [larger: Value, ratio: Value] {
  const [a, b] = [x.abs(), y.abs()];
  const [larger, smaller] = [select(a.lt(b), b, a), select(a.lt(b), a, b)];
  return [larger, select(a.eq(b), a.ne(0).to("f64"), smaller.div(larger))];
}

/** The angle of the point (x, y), from -π to π. */
export function angle(x: Value, y: Value): Value {
  const [, ratio] = proportionsOf(x, y);
  // Turning back by an eighth of a circle brings the tangent under tan(π/8).
  const isSteep = ratio.gt(Math.SQRT2 - 1);
  const tangent = select(isSteep, ratio.sub(1).div(ratio.add(1)), ratio);
  const atan = series(tangent.mul(tangent).neg(), 21, (n) => 1 / (2 * n + 1)).mul(tangent);
  const inOctant = select(isSteep, atan.add(Math.PI / 4), atan);
  const inQuadrant = select(y.abs().gt(x.abs()), inOctant.neg().add(Math.PI / 2), inOctant);
  return timesSignOf(select(x.bitcast("i64").lt(0), inQuadrant.neg().add(Math.PI), inQuadrant), y);
}
