/** Loads and stores of any length, touching exactly the bytes that they name. */
import { range } from "../../../core/shape.ts";
import { sizeOf, type Type } from "../../../kernel/ir.ts";
import { type Code, localTypeOf } from "./function.ts";
import { type Registers, registerCount, VECTOR_BYTES } from "./registers.ts";
import { signOf } from "./scalar.ts";

/** The constant part of an address rides in the instruction. */
export interface Address {
  readonly base: Code;
  readonly offset: number;
}

export function access(instruction: string, { base, offset }: Address, extra = 0, lane?: number): Code {
  const code: Code[number][] = [instruction];
  if (offset + extra > 0) code.push(`offset=${offset + extra}`);
  if (lane !== undefined) code.push(lane);
  code.push(base);
  return code;
}

export function loadScalar(type: Type, address: Address): Code {
  const narrow = sizeOf(type) < 4 ? `${8 * sizeOf(type)}${signOf(type)}` : "";
  return access(`${localTypeOf(type)}.load${narrow}`, address);
}

export function storeScalar(type: Type, address: Address, value: Code): Code {
  return [...access(`${localTypeOf(type)}.store${sizeOf(type) < 4 ? 8 * sizeOf(type) : ""}`, address), value];
}

/** Loads one lane of `bytes` bytes into a register, or into a new one if it is the first. */
export function loadLane(
  register: Code | undefined,
  address: Address,
  extra: number,
  bytes: number,
  lane: number,
): Code {
  if (bytes === VECTOR_BYTES) return access("v128.load", address, extra);
  if (!register) return access(`v128.load${8 * bytes}_${bytes < 4 ? "splat" : "zero"}`, address, extra);
  return [...access(`v128.load${8 * bytes}_lane`, address, extra, lane), register];
}

/** Splits what register `index` holds of `total` bytes into pieces, each a size and where in the register it starts. */
function piecesOf(total: number, index: number): [number, number][] {
  const bytes = Math.min(total - index * VECTOR_BYTES, VECTOR_BYTES);
  return [16, 8, 4, 2, 1].filter((size) => bytes & size).map((size) => [size, bytes - (bytes % (2 * size))]);
}

export function loadVector(address: Address, lanes: number, laneBytes: number): Registers {
  const codes = range(registerCount(lanes, laneBytes)).map((i) => {
    let register: Code | undefined;
    for (const [size, start] of piecesOf(lanes * laneBytes, i)) {
      register = loadLane(register, address, i * VECTOR_BYTES + start, size, start / size);
    }
    return register as Code;
  });
  return { codes, laneBytes };
}

export function storeVector(address: Address, lanes: number, { codes, laneBytes }: Registers): Code[] {
  return codes.flatMap((code, i) =>
    piecesOf(lanes * laneBytes, i).map(([size, start]) => {
      const extra = i * VECTOR_BYTES + start;
      if (size === VECTOR_BYTES) return [...access("v128.store", address, extra), code];
      return [...access(`v128.store${8 * size}_lane`, address, extra, start / size), code];
    }),
  );
}
