/** SIMD instructions for operations that work lane by lane. */
import { range } from "../../../core/shape.ts";
import { isFloatType, sizeOf, type Type, type Value } from "../../../kernel/ir.ts";
import type { Code, FunctionText } from "./function.ts";
import {
  gatherLanes,
  pinRegisters,
  type Registers,
  registerCount,
  resize,
  shapeOf,
  vectorConstant,
} from "./registers.ts";
import { signOf } from "./scalar.ts";

function each({ codes, laneBytes }: Registers, instruction: string): Registers {
  return { codes: codes.map((code) => [instruction, code]), laneBytes };
}

/** Widens 32-bit lanes to 64 with an instruction that reads only a register's low half. */
function widenPairs(text: FunctionText, source: Registers, lanes: number, instruction: string): Registers {
  const pinned = pinRegisters(text, source);
  const codes = range(registerCount(lanes, 8)).map((i) => {
    const pair = gatherLanes(
      text,
      [pinned],
      [
        [0, 2 * i],
        [0, 2 * i + 1],
      ],
    );
    return [instruction, pair.codes[0]];
  });
  return { codes, laneBytes: 8 };
}

/** Narrows 64-bit lanes to 32 with an instruction that fills only a register's low half. */
function narrowPairs(text: FunctionText, source: Registers, lanes: number, instruction: string): Registers {
  const pairs = source.codes.map((code) => pinRegisters(text, { codes: [[instruction, code]], laneBytes: 4 }));
  // Whole pairs are asked for, since engines know that pattern.
  return gatherLanes(
    text,
    pairs,
    range(lanes + (lanes % 2)).map((lane) => [lane >> 1, lane % 2]),
  );
}

function convert(text: FunctionText, source: Registers, from: Type, to: Type, lanes: number): Registers | undefined {
  if (from === "bool") {
    const { codes, laneBytes } = resize(text, source, from, lanes, sizeOf(to));
    return { codes: codes.map((code) => ["v128.and", code, vectorConstant(text, to, 1)]), laneBytes };
  }
  if (isFloatType(from) && isFloatType(to)) {
    if (to === "f64") return widenPairs(text, source, lanes, "f64x2.promote_low_f32x4");
    return narrowPairs(text, source, lanes, "f32x4.demote_f64x2_zero");
  }
  if (isFloatType(to)) {
    if (sizeOf(from) === 8) return undefined;
    const [words, sign] = [resize(text, source, from, lanes, 4), from === "u32" ? "_u" : "_s"];
    if (to === "f32") return each(words, `f32x4.convert_i32x4${sign}`);
    return widenPairs(text, words, lanes, `f64x2.convert_low_i32x4${sign}`);
  }
  if (!isFloatType(from)) return resize(text, source, from, lanes, sizeOf(to));
  if (sizeOf(to) === 8 || to === "u32") return undefined;
  const words =
    from === "f32"
      ? each(source, "i32x4.trunc_sat_f32x4_s")
      : narrowPairs(text, source, lanes, "i32x4.trunc_sat_f64x2_s_zero");
  return resize(text, words, "i32", lanes, sizeOf(to));
}

/** There is no such instruction, so the even and the odd bytes are each multiplied in 16-bit lanes. */
function multiplyBytes(text: FunctionText, ...operands: Code[]): Code {
  const [a, b] = pinRegisters(text, { codes: operands, laneBytes: 1 }).codes;
  const lowBytes = vectorConstant(text, "u16", 0xff);
  const odd = ["i16x8.mul", ["i16x8.shr_u", a, ["i32.const", 8]], ["v128.andnot", b, lowBytes]];
  return ["v128.or", ["v128.and", ["i16x8.mul", a, b], lowBytes], odd];
}

function chooseWide(text: FunctionText, comparison: string, ...operands: Code[]): Code {
  const [a, b] = pinRegisters(text, { codes: operands, laneBytes: 8 }).codes;
  return ["v128.bitselect", a, b, [`i64x2.${comparison}`, a, b]];
}

/** How to compute one register of the result, or undefined where WebAssembly has no such instruction. */
function instructionFor(text: FunctionText, { node, args }: Value): ((...args: Code[]) => Code) | undefined {
  const [{ type }] = args;
  const shape = shapeOf(type);
  const named =
    (name: string) =>
    (...args: Code[]): Code => [name, ...args];
  switch (node.op) {
    case "and":
    case "or":
    case "xor":
    case "not":
      return named(`v128.${node.op}`);
    case "select":
      // A full select takes three instructions on x86.
      if (Object.is(args[1].literal, 0)) return (condition, _, b) => ["v128.andnot", b, condition];
      if (!Object.is(args[2].literal, 0)) return (condition, a, b) => ["v128.bitselect", a, b, condition];
      return args[1].literal === -1 && !isFloatType(args[1].type)
        ? (condition) => condition
        : (condition, a) => ["v128.and", a, condition];
    case "bitcast":
      return (a) => a;
    case "swizzle":
      return named("i8x16.swizzle");
    case "shl":
    case "shr":
      return (a) => [`${shape}.${node.op}${node.op === "shr" ? signOf(type) : ""}`, a, ["i32.const", node.count]];
    case "lt":
    case "le": {
      if (type !== "u64") return named(`${shape}.${node.op}${signOf(type)}`);
      // There is only a signed comparison, which agrees once the top bits are flipped.
      const top = vectorConstant(text, type, 1n << 63n);
      return (a, b) => [`${shape}.${node.op}_s`, ["v128.xor", a, top], ["v128.xor", b, top]];
    }
    case "min":
    case "max":
      if (isFloatType(type)) return named(`${shape}.p${node.op}`);
      if (sizeOf(type) < 8) return named(`${shape}.${node.op}${signOf(type)}`);
      return type === "i64" ? (a, b) => chooseWide(text, node.op === "min" ? "lt_s" : "gt_s", a, b) : undefined;
    case "mul":
      return sizeOf(type) > 1 ? named(`${shape}.mul`) : (a, b) => multiplyBytes(text, a, b);
    case "div":
      return isFloatType(type) ? named(`${shape}.div`) : undefined;
    case "rem":
    case "popcnt":
    case "ctz":
      return undefined;
    default:
      return named(`${shape}.${node.op}`);
  }
}

/** The registers of `value`, or undefined if it must be computed one lane at a time. */
export function vectorOperation(text: FunctionText, value: Value, args: readonly Registers[]): Registers | undefined {
  if (value.node.op === "convert") return convert(text, args[0], value.args[0].type, value.type, value.lanes);
  const instruction = instructionFor(text, value);
  if (!instruction) return undefined;
  // Only bools can differ in width from the last argument.
  const { laneBytes, codes } = args.at(-1) as Registers;
  const aligned = args.map((arg) => resize(text, arg, "bool", value.lanes, laneBytes));
  return { codes: codes.map((_, i) => instruction(...aligned.map((arg) => arg.codes[i]))), laneBytes };
}

export function bitmask(text: FunctionText, mask: Registers, lanes: number): Code {
  const { codes, laneBytes } = mask.codes.length > 1 ? resize(text, mask, "bool", lanes, 1) : mask;
  const bits = codes
    .map((code): Code => [`${shapeOf("bool", laneBytes)}.bitmask`, code])
    .reduceRight((high, low) => ["i32.or", low, ["i32.shl", high, ["i32.const", 16]]]);
  return (lanes * laneBytes) % 16 === 0 ? bits : ["i32.and", bits, ["i32.const", 2 ** lanes - 1]];
}
