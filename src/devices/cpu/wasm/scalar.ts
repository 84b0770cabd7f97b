/** Instructions for values of one lane. */
import { isFloatType, isSignedType, type Node, sizeOf, type Type } from "../../../kernel/ir.ts";
import { type Code, type FunctionText, localTypeOf } from "./function.ts";

export const signOf = (type: Type): string => (isFloatType(type) ? "" : isSignedType(type) ? "_s" : "_u");

export function scalarConstant(type: Type, value: number | bigint): Code {
  const local = localTypeOf(type);
  if (local === "i64") return ["i64.const", String(BigInt.asIntN(64, BigInt(value)))];
  if (local === "i32") return ["i32.const", Number(value) | 0];
  return [`${local}.const`, Object.is(value, -0) ? "-0" : String(value).replace("Infinity", "inf").toLowerCase()];
}

/** Restores the form in which a narrow integer is held. */
function wrap(type: Type, code: Code): Code {
  const bits = 8 * sizeOf(type);
  if (type === "bool" || bits >= 32) return code;
  return isSignedType(type) ? [`i32.extend${bits}_s`, code] : ["i32.and", code, ["i32.const", 2 ** bits - 1]];
}

function convert(text: FunctionText, from: Type, to: Type, code: Code): Code {
  const [source, target] = [localTypeOf(from), localTypeOf(to)];
  if (isFloatType(to)) {
    if (isFloatType(from)) return [to === "f64" ? "f64.promote_f32" : "f32.demote_f64", code];
    return [`${to}.convert_${source}${signOf(from)}`, code];
  }
  if (!isFloatType(from)) {
    if (source === target) return wrap(to, code);
    return target === "i64" ? [`i64.extend_i32${signOf(from)}`, code] : wrap(to, ["i32.wrap_i64", code]);
  }
  if (to === "u32") return ["i32.wrap_i64", convert(text, from, "i64", code)];
  if (to !== "u64") return wrap(to, [`${target}.trunc_sat_${from}_s`, code]);
  const value = text.pin(code, source);
  const isNegative = [`${from}.lt`, value, scalarConstant(from, 0)];
  return ["select", convert(text, from, "i64", value), [`i64.trunc_sat_${from}_u`, value], isNegative];
}

/** One lane of an operation that gives `type`, and whose first argument is of type `from`. */
export function scalarOperation(text: FunctionText, node: Node, type: Type, from: Type, args: readonly Code[]): Code {
  const local = localTypeOf(from);
  const [a, b, c] = args;
  switch (node.op) {
    case "add":
    case "sub":
    case "mul":
      return wrap(type, [`${local}.${node.op}`, a, b]);
    case "div":
    case "rem":
    case "lt":
    case "le":
      return [`${local}.${node.op}${signOf(from)}`, a, b];
    case "min":
    case "max": {
      if (isFloatType(type)) {
        // V8 would turn a select of floats into a branch, which random data mispredicts.
        const shape = type === "f32" ? "f32x4" : "f64x2";
        return [`${shape}.extract_lane`, 0, [`${shape}.p${node.op}`, [`${shape}.splat`, a], [`${shape}.splat`, b]]];
      }
      const [x, y] = [text.pin(a, local), text.pin(b, local)];
      return ["select", y, x, [`${local}.lt${signOf(from)}`, ...(node.op === "max" ? [x, y] : [y, x])]];
    }
    case "shl":
      return wrap(type, [`${local}.shl`, a, scalarConstant(type, node.count)]);
    case "shr":
      return [`${local}.shr${signOf(from)}`, a, scalarConstant(type, node.count)];
    case "shrBy":
      return [`${local}.shr${signOf(from)}`, a, convert(text, "u32", type, b)];
    case "not":
      return type === "bool" ? ["i32.eqz", a] : wrap(type, [`${local}.xor`, a, scalarConstant(type, -1)]);
    case "select":
      return ["select", b, c, a];
    case "convert":
      return convert(text, from, type, a);
    case "bitcast":
      return local === localTypeOf(type) ? wrap(type, a) : [`${localTypeOf(type)}.reinterpret_${local}`, a];
    default:
      return [`${local}.${node.op}`, ...args];
  }
}
