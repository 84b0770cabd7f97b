/** One operation on one lane. A narrow integer is kept extended to 32 bits, by its own sign. */
import type { KernelBuilder } from "../../../kernel/builder.ts";
import {
  bitsOfConstant,
  isFloatType,
  isSignedType,
  select,
  sizeOf,
  type Type,
  type Value,
} from "../../../kernel/ir.ts";
import * as soft from "../../../kernel/soft-float.ts";

export const holderOf = (type: Type): string => (type === "bool" ? type : sizeOf(type) === 8 ? "vec2u" : "u32");

export function literalOf(type: Type, value: number | bigint): string {
  const bits = bitsOfConstant(type, value);
  const [low, high] = [bits, bits >> 32n].map((word) => `${BigInt.asUintN(32, word)}u`);
  return type === "bool" ? String(bits !== 0n) : sizeOf(type) === 8 ? `vec2u(${low}, ${high})` : low;
}

/** The low bits of a word, in the form in which `type` is held. */
export function narrowed(type: Type, word: string): string {
  const spare = 32 - 8 * sizeOf(type);
  if (spare <= 0) return word;
  return isSignedType(type) ? `u32(i32((${word}) << ${spare}u) >> ${spare}u)` : `(${word}) & ${2 ** (32 - spare) - 1}u`;
}

/** An operation in terms of simpler ones. A module has each that it needs once, as a function. */
export type Emulation = (k: KernelBuilder, ...operands: Value[]) => Value;

const magnitude = (x: Value): Value => select(x.lt(0), x.like(0).sub(x), x);

const COMMON: Readonly<Record<string, Emulation>> = {
  min: (_, a, b) => select(b.lt(a), b, a),
  max: (_, a, b) => select(b.gt(a), b, a),
};

const FLOATS: typeof COMMON = {
  ...COMMON,
  eq: (_, a, b) => soft.compare("eq", a, b),
  ne: (_, a, b) => a.eq(b).not(),
  lt: (_, a, b) => soft.compare("lt", a, b),
  le: (_, a, b) => soft.compare("le", a, b),
  neg: (_, a) => soft.negate(a),
  abs: (_, a) => soft.absolute(a),
  div: soft.divide,
  sqrt: soft.squareRoot,
};

const WIDE_INTEGERS: typeof COMMON = {
  ...COMMON,
  le: (_, a, b) => b.lt(a).not(),
  rem: (_, a, b) => a.sub(a.div(b).mul(b)),
};

const EMULATIONS: Partial<Record<Type, typeof COMMON>> = {
  f32: FLOATS,
  f64: {
    ...FLOATS,
    add: (_, a, b) => soft.add(a, b),
    sub: (_, a, b) => a.add(b.neg()),
    mul: (_, a, b) => soft.multiply(a, b),
  },
  u64: WIDE_INTEGERS,
  i64: {
    ...WIDE_INTEGERS,
    div(_, a, b) {
      const size = magnitude(a).bitcast("u64").div(magnitude(b).bitcast("u64")).bitcast("i64");
      return select(a.xor(b).lt(0), size.like(0).sub(size), size);
    },
  },
};

/** The type of the values that an operation works on. */
export const operandTypeOf = ({ node, args }: Value): Type => args[node.op === "select" ? 1 : 0].type;

export function emulationOf(value: Value): Emulation | undefined {
  const [{ op }, from, to] = [value.node, operandTypeOf(value), value.type];
  if (op !== "convert") return EMULATIONS[from]?.[op];
  // Integers of up to 16 bits are exact in float32, so only for them is WGSL's choice of rounding of no account.
  const isNative = from === "bool" || !(isFloatType(from) || isFloatType(to)) || (to === "f32" && sizeOf(from) < 4);
  return isNative ? undefined : (_, x) => soft.convert(x, to);
}

function convert(from: Type, to: Type, value: string): string {
  if (from === "bool") return `select(${literalOf(to, 0)}, ${literalOf(to, 1)}, ${value})`;
  if (to === "f32") return `bitcast<u32>(f32(i32(${value})))`;
  if (sizeOf(to) < 8) return narrowed(to, sizeOf(from) === 8 ? `${value}.x` : value);
  return sizeOf(from) === 8 ? value : `vec2u(${value}, ${isSignedType(from) ? `u32(i32(${value}) >> 31u)` : "0u"})`;
}

const SYMBOLS: Readonly<Record<string, string>> = {
  add: "+",
  sub: "-",
  mul: "*",
  div: "/",
  rem: "%",
  and: "&",
  or: "|",
  xor: "^",
  eq: "==",
  ne: "!=",
  lt: "<",
  le: "<=",
  shl: "<<",
  shr: ">>",
};

const BUILT_IN: Readonly<Record<string, string>> = { min: "min", max: "max", popcnt: "countOneBits" };
const DEPENDS_ON_SIGN = ["div", "rem", "lt", "le", "min", "max", "shr"];

/** The expression for an operation that needs no emulation. */
export function scalarOperation(value: Value, operands: readonly string[]): string {
  const [{ node, type }, from] = [value, operandTypeOf(value)];
  const op = node.op.replace(/By$/, "");
  const [a, b, c] = "count" in node ? [operands[0], `${node.count}u`] : operands;
  if (op === "convert") return convert(from, type, a);
  if (op === "select") return `select(${c}, ${b}, ${a})`;
  if (op === "bitcast") return narrowed(type, a);
  if (from === "bool") return op === "not" ? `!${a}` : `${a} ${SYMBOLS[op === "xor" ? "ne" : op]} ${b}`;
  if (op === "not") return narrowed(type, `~${a}`);
  if (from === "f32") return `${op}_f32(${operands.join(", ")})`;

  const isSigned = isSignedType(from) && DEPENDS_ON_SIGN.includes(op);
  if (sizeOf(from) === 8) {
    if (op === "eq" || op === "ne") return `${op === "eq" ? "all" : "any"}(${a} ${SYMBOLS[op]} ${b})`;
    if (op === "and" || op === "or" || op === "xor") return `${a} ${SYMBOLS[op]} ${b}`;
    return `${op}_${isSigned ? "i64" : "u64"}(${b === undefined ? a : `${a}, ${b}`})`;
  }
  const [x, y] = isSigned ? [`i32(${a})`, op === "shr" ? b : `i32(${b})`] : [a, b];
  const result = op in BUILT_IN ? `${BUILT_IN[op]}(${y === undefined ? x : `${x}, ${y}`})` : `${x} ${SYMBOLS[op]} ${y}`;
  return type === "bool" ? result : narrowed(type, isSigned ? `u32(${result})` : result);
}
