/**
 * IEEE 754 in integer arithmetic, rounding to nearest, for a target that has no float64 and whose float32 comparisons and
 * division cannot be trusted with NaN, infinities and subnormals.
 */
import type { KernelBuilder } from "./builder.ts";
import {
  constant,
  FLOAT_FORMATS,
  type FloatType,
  integerType,
  isSignedType,
  select,
  sizeOf,
  type Type,
  type Value,
} from "./ir.ts";

const u64 = (value: number | bigint): Value => constant("u64", value);
const signBitOf = (type: Type): bigint => 1n << BigInt(8 * sizeOf(type) - 1);
const bitsOf = (x: Value): Value => x.bitcast(integerType(sizeOf(x.type), false));
const sizeBitsOf = (x: Value): Value => bitsOf(x).and(signBitOf(x.type) - 1n);

const isNegative = (x: Value): Value => bitsOf(x).ge(signBitOf(x.type));
const isZero = (x: Value): Value => sizeBitsOf(x).eq(0);
const isInfinite = (x: Value): Value => sizeBitsOf(x).eq(bitsOf(x.like(Infinity)));
export const isNotNumber = (x: Value): Value => sizeBitsOf(x).gt(bitsOf(x.like(Infinity)));

function signed(size: Value, negates: Value): Value {
  const bits = bitsOf(size);
  return bits.or(select(negates, bits.like(signBitOf(size.type)), 0)).bitcast(size.type);
}

export const negate = (x: Value): Value => bitsOf(x).xor(signBitOf(x.type)).bitcast(x.type);
export const absolute = (x: Value): Value => sizeBitsOf(x).bitcast(x.type);

export function compare(op: "eq" | "lt" | "le", a: Value, b: Value): Value {
  const [x, y] = [a, b].map((value) => {
    const size = sizeBitsOf(value).bitcast(integerType(sizeOf(value.type), true));
    return select(isNegative(value), size.like(0).sub(size), size);
  });
  return x[op](y).and(isNotNumber(a).or(isNotNumber(b)).not());
}

/** A finite size: a uint64 times two to the power of an int32. */
interface Unpacked {
  readonly digits: Value;
  readonly exponent: Value;
}

function unpack(x: Value): Unpacked {
  const { fraction, bias } = FLOAT_FORMATS[x.type as FloatType];
  const field = sizeBitsOf(x).shr(fraction).to("i32").max(1);
  return {
    digits: sizeBitsOf(x).to("u64").sub(field.sub(1).to("u64").shl(fraction)),
    exponent: field.sub(bias + fraction),
  };
}

/** With the highest digit in bit `top`, which is not below where it was. */
function normalise({ digits, exponent }: Unpacked, top: number): Unpacked {
  const shift = digits
    .clz()
    .min(63)
    .sub(63 - top);
  return { digits: digits.shl(shift), exponent: exponent.sub(shift.to("i32")) };
}

/** The lowest bit is set if `isInexact`, so that a value just past a tie is not taken for one. */
const sticky = (digits: Value, isInexact: Value): Value => digits.or(isInexact.to("u64"));

function shiftOut(digits: Value, count: Value): Value {
  const shift = count.min(63).to("u32");
  const kept = digits.shr(shift);
  return sticky(kept, kept.shl(shift).ne(digits));
}

function round(type: FloatType, size: Unpacked): Value {
  const { fraction, bias } = FLOAT_FORMATS[type];
  const { digits, exponent } = normalise(size, 63);
  // One less than the exponent's field, which the leading digit makes up as it is added.
  const field = exponent.add(63 + bias - 1);
  const guarded = shiftOut(digits, field.like(61 - fraction).sub(field.min(0)));
  const rounded = guarded.add(guarded.shr(2).and(1)).add(1).shr(2);
  const bits = field.max(0).to("u64").shl(fraction).add(rounded);
  const finite = bits.to(integerType(sizeOf(type), false)).bitcast(type);
  return select(digits.eq(0), 0, select(field.ge(2 * bias), Infinity, finite));
}

/** The result, unless the operands make it NaN, infinite or zero. */
function unless(size: Value, isInvalid: Value, overflows: Value, vanishes: Value, negates: Value): Value {
  return select(isInvalid, Number.NaN, signed(select(overflows, Infinity, select(vanishes, 0, size)), negates));
}

export function add(a: Value, b: Value): Value {
  const swaps = sizeBitsOf(a).lt(sizeBitsOf(b));
  const [larger, smaller] = [select(swaps, b, a), select(swaps, a, b)];
  const [high, low] = [unpack(larger), unpack(smaller)];
  const opposes = isNegative(a).xor(isNegative(b));
  const [base, change] = [high.digits.shl(9), shiftOut(low.digits.shl(9), high.exponent.sub(low.exponent))];
  const digits = select(opposes, base.sub(change), base.add(change));
  const cancels = opposes.and(digits.eq(0));
  const size = round("f64", { digits, exponent: high.exponent.sub(9) });
  const isInvalid = isNotNumber(larger).or(isInfinite(smaller).and(opposes));
  return unless(size, isInvalid, isInfinite(larger), cancels, isNegative(larger).and(cancels.not()));
}

/** All 128 bits of the product of two u64. */
export function wideProduct(a: Value, b: Value): [high: Value, low: Value] {
  const halvesOf = (word: Value): Value[] => [word.and(2 ** 32 - 1), word.shr(32)];
  const [[lowA, highA], [lowB, highB]] = [a, b].map(halvesOf);
  const [lowest, carry] = halvesOf(lowA.mul(lowB));
  const [inner, outer] = halvesOf(highA.mul(lowB).add(carry));
  const middle = lowA.mul(highB).add(inner);
  return [highA.mul(highB).add(outer).add(middle.shr(32)), middle.shl(32).or(lowest)];
}

export function multiply(a: Value, b: Value): Value {
  const [x, y] = [a, b].map((value) => normalise(unpack(value), 62));
  const [high, low] = wideProduct(x.digits, y.digits);
  const digits = sticky(high, low.ne(0));
  const size = round("f64", { digits, exponent: x.exponent.add(y.exponent).add(64) });
  const [overflows, vanishes] = [isInfinite(a).or(isInfinite(b)), isZero(a).or(isZero(b))];
  const isInvalid = isNotNumber(a).or(isNotNumber(b)).or(overflows.and(vanishes));
  return unless(size, isInvalid, overflows, vanishes, isNegative(a).xor(isNegative(b)));
}

/** Finds a result's digits one at a time. `step` gives what is left and what the next digit would take from it. */
function byDigits(
  k: KernelBuilder,
  count: number,
  first: Value,
  step: (left: Value, found: Value, i: Value) => [Value, Value],
): Value {
  const [left, found, i] = k.variables("long", [first, u64(0), constant("u32", 0)]);
  k.while(i.lt(count), () => {
    const [have, cost] = step(left, found, i);
    const fits = have.ge(cost);
    k.setAll([left, found, i], [select(fits, have.sub(cost), have), found.shl(1).or(fits.to("u64")), i.add(1)]);
  });
  return sticky(found, left.ne(0));
}

/** `x * 2^27 / y`, for 24 digits in each. Taking 8 bits at a time keeps what is left within 32. */
function shortQuotient(x: Value, y: Value): Value {
  const divisor = y.to("u32");
  let [left, found] = [x.to("u32"), constant("u32", 0)];
  for (const bits of [8, 8, 8, 3]) {
    const quotient = left.shl(bits).div(divisor);
    [left, found] = [left.shl(bits).sub(quotient.mul(divisor)), found.shl(bits).add(quotient)];
  }
  return sticky(found.to("u64"), left.ne(0));
}

export function divide(k: KernelBuilder, a: Value, b: Value): Value {
  const type = a.type as FloatType;
  const { fraction } = FLOAT_FORMATS[type];
  const [x, y] = [a, b].map((value) => normalise(unpack(value), fraction));
  const divisor = k.let("divisor", y.digits.shl(1));
  const digits =
    type === "f32"
      ? shortQuotient(x.digits, y.digits)
      : byDigits(k, fraction + 5, x.digits, (left) => [left.shl(1), divisor]);
  const size = round(type, { digits, exponent: x.exponent.sub(y.exponent).sub(fraction + 4) });
  const [overflows, vanishes] = [isInfinite(a).or(isZero(b)), isZero(a).or(isInfinite(b))];
  const isInvalid = isNotNumber(a).or(isNotNumber(b)).or(overflows.and(vanishes));
  return unless(size, isInvalid, overflows, vanishes, isNegative(a).xor(isNegative(b)));
}

export function squareRoot(k: KernelBuilder, x: Value): Value {
  const type = x.type as FloatType;
  const count = FLOAT_FORMATS[type].fraction + 3;
  const size = normalise(unpack(x), 62);
  // The exponent is made even, and the digits are then taken two at a time from the top.
  const odd = size.exponent.and(1);
  const radicand = k.let("radicand", size.digits.shl(odd.to("u32")));
  const digits = byDigits(k, count, u64(0), (left, found, i) => [
    left.shl(2).or(select(i.lt(32), radicand.shl(i.shl(1)).shr(62), 0)),
    found.shl(2).or(1),
  ]);
  const root = round(type, {
    digits,
    exponent: size.exponent
      .sub(odd)
      .shr(1)
      .add(32 - count),
  });
  return unless(root, isNotNumber(x).or(isNegative(x).and(isZero(x).not())), isInfinite(x), isZero(x), isNegative(x));
}

/** With the rules of `Value.to`. */
function truncate(x: Value, to: Type): Value {
  const { digits, exponent } = unpack(x);
  const whole = select(
    exponent.lt(0),
    digits.shr(exponent.like(0).sub(exponent).min(63).to("u32")),
    digits.shl(exponent.min(63).to("u32")),
  );
  const size = select(sizeBitsOf(x).ge(bitsOf(x.like(2 ** 64))), u64(-1), whole);
  const range = to === "u32" || sizeOf(to) === 8 ? 63n : 31n;
  const [below, above] = [size.min(1n << range), to === "u64" ? size : size.min((1n << range) - 1n)];
  return select(isNotNumber(x), 0, select(isNegative(x), u64(0).sub(below), above)).to(to);
}

/** Between a float and any other number. */
export function convert(x: Value, to: Type): Value {
  if (to !== "f32" && to !== "f64") return truncate(x, to);
  if (x.type === "f32" || x.type === "f64")
    return unless(round(to, unpack(x)), isNotNumber(x), isInfinite(x), isZero(x), isNegative(x));
  const negates = isSignedType(x.type) ? x.lt(0) : constant("bool", 0);
  const wide = x.to(integerType(8, isSignedType(x.type))).bitcast("u64");
  return signed(round(to, { digits: select(negates, u64(0).sub(wide), wide), exponent: constant("i32", 0) }), negates);
}
