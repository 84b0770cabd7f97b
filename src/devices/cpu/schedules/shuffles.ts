/** Tables of byte shuffles that pack a vector's chosen lanes to its front, or spread them back. */
import type { Arena } from "../memory/arena.ts";
import { SHUFFLES } from "../memory/map.ts";
import { VECTOR_BYTES } from "../wasm/registers.ts";

export type Direction = "select" | "place";

const MOST_LANES = 8;
const TABLE_BYTES = 2 ** MOST_LANES * VECTOR_BYTES;
/** A swizzle reads this position as zero. */
export const NOWHERE = 255;

/** How many elements one shuffle moves. Sixteen single bytes would need a table of a megabyte. */
export const shuffleLanes = (width: number): number => Math.min(VECTOR_BYTES / width, MOST_LANES);

export function tableAddress(direction: Direction, width: number): number {
  return SHUFFLES + (2 * Math.log2(width) + (direction === "place" ? 1 : 0)) * TABLE_BYTES;
}

/** Fills a table if this is its first use. Its entry for a set of chosen lanes is at that bitmask. */
export function prepareTable(arena: Arena, direction: Direction, width: number): void {
  const table = arena.window(tableAddress(direction, width), TABLE_BYTES);
  if (table[0] === NOWHERE) return;
  table.fill(NOWHERE);
  const lanes = shuffleLanes(width);
  for (let chosen = 0; chosen < 2 ** lanes; chosen++) {
    for (let spread = 0, packed = 0; spread < lanes * width; spread++) {
      if (((chosen >> Math.floor(spread / width)) & 1) === 0) continue;
      const [to, from] = direction === "select" ? [packed++, spread] : [spread, packed++];
      table[chosen * VECTOR_BYTES + to] = from;
    }
  }
}
