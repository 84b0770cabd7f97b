/** The instructions for one operation on one lane. */
import { isFloatType, isSignedType, type Node, type Shortcut, sizeOf, type Type } from "../../../kernel/ir.ts";
import { type Body, bitsOf, immediate, registerTypeOf, suffixOf } from "./registers.ts";

/** Restores the form in which a narrow integer is held. */
function wrap(body: Body, type: Type, register: string): string {
  const bits = 8 * sizeOf(type);
  if (type === "bool" || bits >= 32) return register;
  if (isSignedType(type)) return body.compute("b32", `cvt.s32.s${bits}`, register);
  return body.compute("b32", "and.b32", register, String(2 ** bits - 1));
}

function truncate(body: Body, from: Type, to: Type, value: string): string {
  if (to === "u32") return body.compute("b32", "cvt.u32.u64", truncate(body, from, "i64", value));
  const [bits, register] = [bitsOf(to), registerTypeOf(to)];
  const choose = (a: string, b: string, condition: string): string =>
    body.compute(register, `selp.b${bits}`, a, b, condition);
  let whole = body.compute(register, `cvt.rzi.s${bits}.${from}`, value);
  if (to === "u64") {
    const zero = body.compute(registerTypeOf(from), `mov.b${bitsOf(from)}`, "0");
    whole = choose(
      whole,
      body.compute(register, `cvt.rzi.u64.${from}`, value),
      body.compute("pred", `setp.lt.${from}`, value, zero),
    );
  }
  // The instruction gives NaN a value that depends on both types.
  return wrap(body, to, choose("0", whole, body.compute("pred", `setp.nan.${from}`, value, value)));
}

function convert(body: Body, from: Type, to: Type, value: string): string {
  const register = registerTypeOf(to);
  if (from === "bool") return body.compute(register, `selp.${register}`, immediate(to, 1), "0", value);
  if (isFloatType(to))
    return body.compute(register, `cvt${from === "f32" ? "" : ".rn"}.${to}.${suffixOf(from)}`, value);
  if (isFloatType(from)) return truncate(body, from, to, value);
  if (bitsOf(from) === bitsOf(to)) return wrap(body, to, value);
  const instruction = bitsOf(to) === 32 ? "cvt.u32.u64" : isSignedType(from) ? "cvt.s64.s32" : "cvt.u64.u32";
  return wrap(body, to, body.compute(register, instruction, value));
}

function boolOperation(body: Body, op: Node["op"], [a, b, c]: readonly string[]): string {
  const compute = (instruction: string, ...operands: string[]): string =>
    body.compute("pred", `${instruction}.pred`, ...operands);
  if (op === "select") return compute("or", compute("and", a, b), compute("and", compute("not", a), c));
  if (op === "eq") return compute("not", compute("xor", a, b));
  return op === "not" ? compute(op, a) : compute(op === "ne" ? "xor" : op, a, b);
}

/** One lane of an operation that gives `type`. `from` is the type of the values that it works on. */
export function scalarOperation(body: Body, node: Node, type: Type, from: Type, args: readonly string[]): string {
  const { op } = node;
  const [a, b, c] = args;
  if (op === "convert") return convert(body, from, type, a);
  if (from === "bool") return boolOperation(body, op, args);

  const [register, suffix, isFloat] = [registerTypeOf(type), suffixOf(from), isFloatType(from)];
  const compute = (instruction: string, ...operands: string[]): string =>
    body.compute(register, instruction, ...operands);
  switch (op) {
    case "add":
    case "sub":
    case "mul":
    case "div":
    case "rem":
      // Naming the rounding keeps a product and a sum from being fused, so they round as on the CPU.
      return wrap(body, type, compute(`${op}${isFloat ? ".rn" : op === "mul" ? ".lo" : ""}.${suffix}`, a, b));
    case "min":
    case "max":
      if (!isFloat) return compute(`${op}.${suffix}`, a, b);
      return compute(
        `selp.${register}`,
        b,
        a,
        body.compute("pred", `setp.${op === "max" ? "gt" : "lt"}.${suffix}`, b, a),
      );
    case "eq":
    case "ne":
    case "lt":
    case "le":
      return compute(`setp.${op}${isFloat && op === "ne" ? "u" : ""}.${suffix}`, a, b);
    case "and":
    case "or":
    case "xor":
      return compute(`${op}.${register}`, a, b);
    case "not":
      return wrap(body, type, compute(`not.${register}`, a));
    case "neg":
    case "abs":
      return wrap(body, type, compute(`${op}.${isFloat ? suffix : `s${bitsOf(from)}`}`, a));
    case "shl":
    case "shlBy":
      return wrap(body, type, compute(`shl.${register}`, a, "count" in node ? String(node.count) : b));
    case "shr":
    case "shrBy":
      return compute(`shr.${suffix}`, a, "count" in node ? String(node.count) : b);
    case "sqrt":
      return compute(`sqrt.rn.${suffix}`, a);
    case "nearest":
      return compute(`cvt.rni.${suffix}.${suffix}`, a);
    case "popcnt":
      return convert(body, "u32", type, body.compute("b32", `popc.${register}`, a));
    case "exp2":
    case "log2":
      return compute(`${op === "exp2" ? "ex2" : "lg2"}.approx.ftz.f32`, a);
    case "select":
      return compute(`selp.${register}`, b, c, a);
    case "bitcast":
      return wrap(body, type, a);
    default:
      throw new TypeError(`only a CPU's kernel can have a ${op}`);
  }
}

export function hasShortcut({ name }: Shortcut, architecture: number): boolean {
  return architecture >= 80 || (name !== "toBfloat16" && name !== "maxOrNaN");
}

export function takeShortcut(body: Body, { name }: Shortcut, type: Type, args: readonly string[]): string {
  if (name === "multiplyAdd") return body.compute(registerTypeOf(type), `fma.rn.${type}`, ...args);
  if (name === "polynomial")
    return args
      .slice(1)
      .reduceRight((sum, coefficient) => body.compute("b32", "fma.rn.f32", sum, args[0], coefficient));
  if (name === "maxOrNaN") return body.compute("b32", "max.NaN.f32", ...args);
  if (name === "saturate") return body.compute("b32", "cvt.sat.f32.f32", ...args);
  if (name === "fromFloat16") return body.compute("b32", "cvt.f32.f16", body.compute("b16", "cvt.u16.u32", ...args));
  return body.compute(
    "b32",
    "cvt.u32.u16",
    body.compute("b16", `cvt.rn.${name === "toFloat16" ? "f16" : "bf16"}.f32`, ...args),
  );
}
