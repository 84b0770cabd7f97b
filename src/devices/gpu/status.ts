/**
 * The block of memory through which kernels report a fault. A launch that finds one writes its serial number there,
 * and every later launch then does nothing, until the host has looked.
 *
 * Many threads may find faults at once, and the first by position must be reported with its value. So a record is
 * several words, each with the position in its high bits and a piece of the value below. Taking the minimum of each word
 * keeps the pieces of one fault together, with no lock.
 */
import { MAX_RANK, range } from "../../core/shape.ts";
import { type GridBuilder, type IndexType, read, readLatest } from "../../kernel/grid.ts";
import { constant, type Memory, sizeOf, type Value } from "../../kernel/ir.ts";

const FAILED_SERIAL = 0;
/** Counts the groups of a launch as they start, and is zero between launches. */
export const TICKETS = 4;
const RECORDS = 8;

const NO_SERIAL = 2 ** 32 - 1;
export const LAST_SERIAL = NO_SERIAL - 1;

/** A portable card's words have 32 bits, of which a position takes all but one. */
function recordFor(isPortable: boolean): { type: IndexType; pieceBits: number; bytes: number } {
  const [type, pieceBits] = isPortable ? (["u32", 1] as const) : (["u64", 22] as const);
  return { type, pieceBits, bytes: Math.ceil(64 / pieceBits) * sizeOf(type) };
}

export function cleanStatus(isPortable: boolean): Uint8Array {
  return new Uint8Array(RECORDS + MAX_RANK * recordFor(isPortable).bytes).fill(0xff).fill(0, TICKETS, TICKETS + 4);
}

export const u32 = (value: number): Value => constant("u32", value);

/** All the threads of a launch agree on this, whatever they themselves report. */
export function followsFault(k: GridBuilder, status: Memory): Value {
  return read(status, "u32", u32(FAILED_SERIAL)).lt(k.serial);
}

/** Reports an integer that failed the launch's check number `check`. */
export function reportFault(k: GridBuilder, status: Memory, check: number, position: Value, value: Value): void {
  const { type, pieceBits, bytes } = recordFor(k.traits.isPortable);
  const record = RECORDS + check * bytes;
  const rank = k.let("rank", position.to(type).shl(pieceBits));
  // If every index is bad, most threads stop here and do not queue for the atomics.
  k.if(rank.le(readLatest(status, type, u32(record))), () => {
    k.atomic("min", status, u32(FAILED_SERIAL), k.serial);
    const [bits, at] = k.variables("piece", [value.to("i64").bitcast("u64"), u32(record)]);
    k.while(at.lt(record + bytes), () => {
      k.atomic(
        "min",
        status,
        at,
        bits
          .to(type)
          .and(2 ** pieceBits - 1)
          .or(rank),
      );
      k.setAll([bits, at], [bits.shr(pieceBits), at.add(sizeOf(type))]);
    });
  });
}

export interface Fault {
  readonly serial: number;
  readonly check: number;
  readonly position: number;
  /** The value's 64 bits, as an unsigned number. */
  readonly bits: bigint;
}

export function faultIn(status: Uint8Array, isPortable: boolean): Fault | undefined {
  const view = new DataView(status.buffer, status.byteOffset);
  const serial = view.getUint32(FAILED_SERIAL, true);
  if (serial === NO_SERIAL) return undefined;
  const { type, pieceBits, bytes } = recordFor(isPortable);
  const wordAt = (at: number): bigint =>
    type === "u64" ? view.getBigUint64(at, true) : BigInt(view.getUint32(at, true));
  const check = range(MAX_RANK).findIndex(
    (each) => BigInt.asIntN(8 * sizeOf(type), wordAt(RECORDS + each * bytes)) !== -1n,
  );
  const words = range(bytes / sizeOf(type)).map((i) => wordAt(RECORDS + check * bytes + i * sizeOf(type)));
  const bits = words.reduceRight((high, word) => (high << BigInt(pieceBits)) | BigInt.asUintN(pieceBits, word), 0n);
  return { serial, check, position: Number(words[0] >> BigInt(pieceBits)), bits };
}
