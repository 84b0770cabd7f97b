/** The updates that the card's atomic instructions can make. */
import { DTYPES, type DType, isInexact } from "../../../core/dtype.ts";
import { range } from "../../../core/shape.ts";
import type { Extreme } from "../../../kernel/combiners.ts";
import type { Element } from "../../../kernel/element.ts";
import type { Update } from "../../../kernel/formulas.ts";
import { GROUP_SIZE, type GridBuilder, read, readLatest } from "../../../kernel/grid.ts";
import { integerType, isFloatType, type Memory, sizeOf, type Value } from "../../../kernel/ir.ts";

/** Only sums of floats depend on the order in which atomics arrive. */
export function hasAtomic({ join }: Update, dtype: DType, mustRepeat: boolean, isPortable: boolean): boolean {
  if (isPortable && DTYPES[dtype].width !== 4) return false;
  if (join === "product" || DTYPES[DTYPES[dtype].part].width < 4) return false;
  return !(mustRepeat && join === "sum" && isInexact(dtype));
}

/**
 * As integers, the bits of positive floats are in their order, and those of negative ones in reverse. So there is an
 * integer atomic for either sign, and a NaN that neither can displace.
 */
function floatExtreme(k: GridBuilder, extreme: Extreme, memory: Memory, offset: Value, value: Value): void {
  const [signed, unsigned] = [true, false].map((isSigned) => integerType(sizeOf(value.type), isSigned));
  const allOnes = value.bitcast(unsigned).like(-1);
  const bits = k.variable("bits", value.bitcast(unsigned));
  k.if(value.isNaN(), () => k.set(bits, extreme === "max" ? allOnes.shr(1) : allOnes));
  k.if(
    bits.bitcast(signed).lt(0),
    () => k.atomic(extreme === "max" ? "min" : "max", memory, offset, bits),
    () => k.atomic(extreme, memory, offset, bits.bitcast(signed)),
  );
}

/**
 * Runs `body` if `isNews` holds of a word that only moves one way. The nearest cache is asked first: its copy may be
 * old, but it spares a crowded place most of its visitors.
 */
export function ifStillNews(
  k: GridBuilder,
  memory: Memory,
  offset: Value,
  known: Value,
  isNews: (current: Value) => Value,
  body: () => void,
): void {
  k.if(isNews(known), () => k.if(isNews(k.let("current", readLatest(memory, known.type, offset))), body));
}

/** An update that is to be made atomically. */
export interface AtomicUpdate {
  readonly isLive: Value;
  readonly offset: Value;
  readonly term: Element;
}

/** Few values are new extremes, and the rest need no atomic. */
function raiseAll(k: GridBuilder, extreme: Extreme, memory: Memory, updates: readonly AtomicUpdate[]): void {
  const known = updates.map(({ isLive, offset, term: [value] }) => {
    const current = k.variable("known", value);
    k.if(isLive, () => k.set(current, read(memory, value.type, offset)));
    return current;
  });
  for (const [
    i,
    {
      offset,
      term: [value],
    },
  ] of updates.entries()) {
    const bits = integerType(sizeOf(value.type), false);
    const isNews = (current: Value): Value => {
      const isBeaten = extreme === "max" ? value.lt(current) : value.gt(current);
      return isBeaten
        .or(value.bitcast(bits).eq(current.bitcast(bits)))
        .or(current.isNaN())
        .not();
    };
    ifStillNews(k, memory, offset, known[i], isNews, () =>
      isFloatType(value.type)
        ? floatExtreme(k, extreme, memory, offset, value)
        : k.atomic(extreme, memory, offset, value),
    );
  }
}

function add(k: GridBuilder, memory: Memory, offset: Value, term: Element): void {
  for (const [i, part] of term.entries()) k.atomic("add", memory, offset.add(i * sizeOf(part.type)), part);
}

/**
 * Atomics on one line of memory queue up. So the group's updates first compete for the slots of a small table, where
 * a crowded place all but surely wins its own, and whatever goes to a winner is added up there.
 */
function addByGroup(k: GridBuilder, memory: Memory, updates: readonly AtomicUpdate[]): void {
  const [{ offset: sample, term: sampleTerm }] = updates;
  const [keyBytes, width] = [sizeOf(sample.type), sizeOf(sampleTerm[0].type) * sampleTerm.length];
  const slots = GROUP_SIZE * updates.length;
  const [keys, sums] = [k.shared("keys", slots * keyBytes), k.shared("sums", slots * width)];
  const partsAt = (slot: Value): Value[] => sampleTerm.map(({ type }, i) => slot.mul(width).add(i * sizeOf(type)));
  const ownSlots = range(updates.length).map((i) => k.thread.add(i * GROUP_SIZE));
  // No element of four bytes or more lies at an odd offset.
  const vacant = sample.like(1);

  for (const slot of ownSlots) {
    k.write(keys, slot.mul(keyBytes), vacant);
    for (const [i, at] of partsAt(slot).entries()) k.write(sums, at, sampleTerm[i].like(-0));
  }
  k.barrier();
  const slotsOf = updates.map(({ offset }) =>
    k.let(
      "slot",
      offset
        .shr(Math.log2(width))
        .to("u32")
        .and(slots - 1),
    ),
  );
  for (const [i, { isLive, offset }] of updates.entries())
    k.if(isLive, () => k.publish(keys, slotsOf[i].mul(keyBytes), offset));
  k.barrier();
  for (const [i, { isLive, offset, term }] of updates.entries()) {
    const hasWon = read(keys, sample.type, slotsOf[i].mul(keyBytes)).eq(offset);
    k.if(isLive, () =>
      k.if(
        hasWon,
        () => add(k, sums, slotsOf[i].mul(width), term),
        () => add(k, memory, offset, term),
      ),
    );
  }
  k.barrier();
  for (const slot of ownSlots) {
    const key = k.let("key", read(keys, sample.type, slot.mul(keyBytes)));
    k.if(key.ne(vacant), () =>
      add(
        k,
        memory,
        key,
        partsAt(slot).map((at, i) => read(sums, sampleTerm[i].type, at)),
      ),
    );
  }
}

/** For all the threads of a group to call together. */
export function updateAtomically(
  k: GridBuilder,
  { join }: Update,
  memory: Memory,
  updates: readonly AtomicUpdate[],
): void {
  if (join === "max" || join === "min") raiseAll(k, join, memory, updates);
  else if (updates.length > 1) addByGroup(k, memory, updates);
  else for (const { isLive, offset, term } of updates) k.if(isLive, () => add(k, memory, offset, term));
}
