/** The 16-bit floats, to and from float32, rounding to nearest with ties to even. */
import { select, type Value } from "./ir.ts";

const SIGN_32 = 1 << 31;
const INFINITY_32 = 0xff << 23;
const INFINITY_16 = 0x1f << 10;
/** float32 has 13 more fraction bits than float16, and an exponent bias that is 112 higher. */
const EXTRA_BITS = 13;
const EXTRA_BIAS = 112 << 23;

/** Drops low bits, rounding. A carry out of the fraction raises the exponent, which is the right result. */
function roundOff(bits: Value, count: number): Value {
  const isOdd = bits.shr(count).and(1);
  return bits
    .add(isOdd)
    .add(2 ** (count - 1) - 1)
    .shr(count);
}

export function fromFloat16(stored: Value): Value {
  const bits = stored.bitcast("i16").to("i32");
  const magnitude = bits.and(0x7fff);
  const normal = magnitude.shl(EXTRA_BITS).add(EXTRA_BIAS);
  const subnormal = magnitude
    .to("f32")
    .mul(2 ** -24)
    .bitcast("i32");
  const special = select(magnitude.gt(INFINITY_16 - 1), bits.like(INFINITY_32), 0);
  return select(magnitude.lt(1 << 10), subnormal, normal)
    .or(special)
    .or(bits.and(SIGN_32))
    .bitcast("f32");
}

export function toFloat16(value: Value): Value {
  const size = value.abs();
  const magnitude = size.bitcast("i32");
  const normal = roundOff(magnitude.sub(EXTRA_BIAS), EXTRA_BITS).min(INFINITY_16);
  // Floats near one half are spaced as float16's subnormals are, so the addition does the rounding.
  const subnormal = size.add(0.5).bitcast("i32").and(0x7ff);
  const quietNaN = select(value.isNaN(), magnitude.like(INFINITY_16 | (1 << 9)), 0);
  const sign = value.bitcast("i32").shr(16).and(0x8000);
  return select(size.lt(2 ** -14), subnormal, normal)
    .or(quietNaN)
    .or(sign)
    .to("u16");
}

export function fromBfloat16(stored: Value): Value {
  return stored.to("u32").shl(16).bitcast("f32");
}

export function toBfloat16(value: Value): Value {
  return select(value.isNaN(), 0x7fc0, roundOff(value.bitcast("u32"), 16)).to("u16");
}
