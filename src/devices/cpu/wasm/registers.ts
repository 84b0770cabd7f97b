/** Vectors of any length, laid over 128-bit registers, and the ways to move their lanes about. */
import { range } from "../../../core/shape.ts";
import { isFloatType, sizeOf, type Type } from "../../../kernel/ir.ts";
import type { Code, FunctionText } from "./function.ts";
import { scalarConstant, signOf } from "./scalar.ts";

export const VECTOR_BYTES = 16;

/**
 * Lanes fill the registers in order, and what is left of the last is garbage. A bool lane is all ones or all zeros,
 * as wide as the comparison that made it. A scalar is one code.
 */
export interface Registers {
  readonly codes: readonly Code[];
  readonly laneBytes: number;
}

export const registerCount = (lanes: number, laneBytes: number): number =>
  Math.ceil((lanes * laneBytes) / VECTOR_BYTES);

/** The prefix of a type's vector instructions, such as `f32x4`. */
export function shapeOf(type: Type, laneBytes: number = sizeOf(type)): string {
  return `${isFloatType(type) ? "f" : "i"}${8 * laneBytes}x${VECTOR_BYTES / laneBytes}`;
}

export function vectorConstant(text: FunctionText, type: Type, value: number | bigint): Code {
  return text.hoist([`${shapeOf(type)}.splat`, scalarConstant(type, type === "bool" ? -value : value)]);
}

export function pinRegisters(text: FunctionText, { codes, laneBytes }: Registers): Registers {
  return { codes: codes.map((code) => text.pin(code, "v128")), laneBytes };
}

export function extractLane({ codes, laneBytes }: Registers, type: Type, lane: number): Code {
  const perRegister = VECTOR_BYTES / laneBytes;
  const extract = `${shapeOf(type, laneBytes)}.extract_lane${laneBytes < 4 ? signOf(type) : ""}`;
  const code = [extract, lane % perRegister, codes[Math.floor(lane / perRegister)]];
  if (type !== "bool") return code;
  return ["i32.and", laneBytes === 8 ? ["i32.wrap_i64", code] : code, ["i32.const", 1]];
}

const LOW_WORDS = [0, 1, 2, 3, 8, 9, 10, 11, 16, 17, 18, 19, 24, 25, 26, 27];

/** Changes the width of integer or bool lanes, halving or doubling it until it is `laneBytes`. */
export function resize(text: FunctionText, from: Registers, type: Type, lanes: number, laneBytes: number): Registers {
  if (from.laneBytes === laneBytes) return from;
  const next = from.laneBytes < laneBytes ? 2 * from.laneBytes : from.laneBytes / 2;
  const [source, target] = [shapeOf("bool", from.laneBytes), shapeOf("bool", next)];
  const { codes } = pinRegisters(text, from);
  const resized = range(registerCount(lanes, next)).map((i): Code => {
    if (next > from.laneBytes) {
      // A bool lane twice over is the wider one, and that is one instruction for either half.
      if (type === "bool") return zip(codes[i >> 1], codes[i >> 1], i % 2, from.laneBytes);
      return [`${target}.extend_${i % 2 ? "high" : "low"}_${source}${signOf(type)}`, codes[i >> 1]];
    }
    const pair = [codes[2 * i], codes[2 * i + 1] ?? codes[2 * i]];
    if (next === 4) return ["i8x16.shuffle", ...LOW_WORDS, ...pair];
    if (type === "bool") return [`${target}.narrow_${source}_s`, ...pair];
    // Narrowing saturates, so the high bits are cleared first.
    const lowBits = vectorConstant(text, next === 2 ? "u32" : "u16", 256 ** next - 1);
    return [`${target}.narrow_${source}_u`, ...pair.map((code) => ["v128.and", code, lowBits])];
  });
  return resize(text, { codes: resized, laneBytes: next }, type, lanes, laneBytes);
}

const NO_BYTE = 255;

/** Units of `bytes` from the low or the high halves of two registers, taken in turn. */
function zip(a: Code, b: Code, half: number, bytes: number): Code {
  const pattern = range(VECTOR_BYTES).map((i) => {
    const unit = Math.floor(i / bytes);
    return (unit % 2) * VECTOR_BYTES + 8 * half + (unit >> 1) * bytes + (i % bytes);
  });
  return ["i8x16.shuffle", ...pattern, a, b];
}

/** One register from bytes of `sources`, numbered end to end. Any bytes past the list are garbage. */
function gatherBytes(text: FunctionText, sources: readonly Code[], picks: readonly number[]): Code {
  const registerOf = (byte: number): number => Math.floor(byte / VECTOR_BYTES);
  const used = [...new Set(picks.map(registerOf))];
  if (used.length === 1 && picks.every((byte, i) => byte % VECTOR_BYTES === i)) return sources[used[0]];
  const movesWords = picks.every((byte, i) => byte === picks[i - (i % 4)] + (i % 4) && byte % 4 === i % 4);
  if (used.length <= 2 && movesWords) {
    const pattern = range(VECTOR_BYTES).map((i) => {
      const byte = picks[i] ?? picks[0] + (i % 4);
      return used.indexOf(registerOf(byte)) * VECTOR_BYTES + (byte % VECTOR_BYTES);
    });
    return text.share(["i8x16.shuffle", ...pattern, sources[used[0]], sources[used.at(-1) as number]]);
  }
  if (
    used.length === 4 &&
    movesWords &&
    picks.every((byte, i) => byte % VECTOR_BYTES === picks[i % 4] % VECTOR_BYTES)
  ) {
    // A row of a transposed block. The four rows share their first zips.
    const word = (picks[0] % VECTOR_BYTES) / 4;
    const [a, b, c, d] = used.map((register) => sources[register]);
    return zip(text.share(zip(a, b, word >> 1, 4)), text.share(zip(c, d, word >> 1, 4)), word % 2, 8);
  }
  // V8 rebuilds the pattern of a byte shuffle at every use, while a swizzle's can stay in a register.
  return used
    .map((register): Code => {
      const pattern = range(VECTOR_BYTES).map((i) =>
        registerOf(picks[i]) === register ? picks[i] % VECTOR_BYTES : NO_BYTE,
      );
      return ["i8x16.swizzle", sources[register], text.hoist(["v128.const", "i8x16", ...pattern.map(String)])];
    })
    .reduce((a, b) => ["v128.or", a, b]);
}

/** Lays out the chosen lanes of pinned vectors that share a lane width. Each pick is a source and a lane of it. */
export function gatherLanes(
  text: FunctionText,
  sources: readonly Registers[],
  picks: readonly [number, number][],
): Registers {
  const { laneBytes } = sources[0];
  const firstByte = [0];
  for (const { codes } of sources) firstByte.push(firstByte[firstByte.length - 1] + VECTOR_BYTES * codes.length);
  const bytes: number[] = [];
  for (const [source, lane] of picks) {
    for (let i = 0; i < laneBytes; i++) bytes.push(firstByte[source] + lane * laneBytes + i);
  }
  const registers = sources.flatMap(({ codes }) => codes);
  const codes = range(registerCount(picks.length, laneBytes)).map((i) =>
    gatherBytes(text, registers, bytes.slice(i * VECTOR_BYTES, (i + 1) * VECTOR_BYTES)),
  );
  return { codes, laneBytes };
}
