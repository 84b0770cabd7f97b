/** The 16-bit floats, to and from float32, rounding to nearest with ties to even. */
import { select, type Value } from "./ir.ts";

const SIGN_32 = 1 << 31;
const EXPONENT_32 = 0xff << 23;
/** float32 has 13 more fraction bits than float16, and an exponent bias that is 112 higher. */
const EXTRA_BITS = 13;
const EXTRA_BIAS = 112;
const LEAST_NORMAL_16 = 2 ** -14;

export function fromFloat16(stored: Value): Value {
  const bits = stored.bitcast("i16").to("i32");
  // Adding the bias twice takes the top exponent to float32's, so infinity and NaN come out right by themselves.
  const raised = bits
    .and(0x7fff)
    .shl(EXTRA_BITS)
    .add((2 * EXTRA_BIAS) << 23);
  const ifNormal = raised.bitcast("f32").mul(2 ** -EXTRA_BIAS);
  // This takes away the leading 1 that a subnormal lacks, and it is the smaller just for those.
  const ifSubnormal = ifNormal.add(ifNormal).sub(LEAST_NORMAL_16);
  return ifNormal
    .min(ifSubnormal)
    .bitcast("i32")
    .or(bits.and(SIGN_32))
    .bitcast("f32")
    .orShortcut("fromFloat16", stored);
}

export function toFloat16(value: Value): Value {
  const size = value.abs().min(2 ** 16);
  const exponent = size
    .bitcast("i32")
    .and(EXPONENT_32)
    .max((127 - 14) << 23);
  // Floats 2^13 times as large are spaced as float16 is here, so adding one rounds, and counts the steps in its low bits.
  const rounder = exponent.add(EXTRA_BITS << 23);
  const steps = size.add(rounder.bitcast("f32")).bitcast("i32").sub(rounder);
  const magnitude = steps.add(exponent.shr(EXTRA_BITS)).sub((EXTRA_BIAS + 1) << 10);
  // A NaN's steps are arbitrary, but as an unsigned number its magnitude is always past the quiet NaN's.
  const bounded = magnitude.bitcast("u32").min(0x7e00);
  return bounded.or(value.bitcast("u32").shr(16).and(0x8000)).to("u16").orShortcut("toFloat16", value);
}

export function fromBfloat16(stored: Value): Value {
  return stored.to("u32").shl(16).bitcast("f32");
}

export function toBfloat16(value: Value): Value {
  const bits = value.bitcast("u32");
  const isOdd = bits.shr(16).and(1);
  // A carry out of the fraction raises the exponent, which is the right result. All ones is a NaN.
  return bits
    .add(isOdd)
    .add(0x7fff)
    .or(select(value.isNaN(), bits.like(-1), 0))
    .shr(16)
    .to("u16")
    .orShortcut("toBfloat16", value);
}
