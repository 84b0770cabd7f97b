/** Reads and writes vectors of elements, in as few accesses as their places in memory allow. */
import { type DType, isFloat, widthOf } from "../../../core/dtype.ts";
import { range } from "../../../core/shape.ts";
import type { Store } from "../../../kernel/builder.ts";
import { decode, type Element, encode, partCount, storedType } from "../../../kernel/element.ts";
import { load, pack, shuffle, sizeOf, type Value } from "../../../kernel/ir.ts";

/** Where a lane's element lies: a known number of bytes from an address that other lanes may share. */
export interface Place {
  readonly base: Value;
  readonly offset: number;
}

/** A transposed operand is read in squares of this side, and turned in registers. */
export const TURNED_SIDE = 4;

export const placeAt = (base: Value): Place[] => [{ base, offset: 0 }];

/** `places`, followed by the same places one stride on, and so on, `count` times in all. */
export function repeatPlaces(places: readonly Place[], stride: Value, count: number): Place[] {
  const known = stride.literal;
  if (known !== undefined) {
    return range(count).flatMap((i) =>
      places.map(({ base, offset }) => ({ base, offset: offset + i * Number(known) })),
    );
  }
  const bases = new Map(places.map(({ base }) => [base, base]));
  return range(count).flatMap((i) => {
    if (i > 0) for (const [first, latest] of bases) bases.set(first, latest.add(stride));
    return places.map(({ base, offset }) => ({ base: bases.get(base) as Value, offset }));
  });
}

export function placesAlong(address: Value, stride: Value, lanes: number): Place[] {
  return repeatPlaces(placeAt(address), stride, lanes);
}

/** Neighbouring elements that one access covers, and for each, the lane that it belongs to or -1. */
interface Run {
  readonly address: Value;
  readonly lanes: number[];
}

/** Groups places into runs. Also returns where each lane's element is among the runs laid end to end. */
function runsOf(places: readonly Place[], width: number, widestGap: number): { runs: Run[]; positions: number[] } {
  const runs: Run[] = [];
  const positions: number[] = [];
  let covered = 0;
  for (const base of new Set(places.map((place) => place.base))) {
    const members = range(places.length).filter((lane) => places[lane].base === base);
    let previous = -Infinity;
    for (const lane of members.sort((a, b) => places[a].offset - places[b].offset)) {
      const { offset } = places[lane];
      const gap = (offset - previous) / width - 1;
      const added = gap > widestGap ? [lane] : gap < 0 ? [] : [...range(gap).map(() => -1), lane];
      if (gap > widestGap) runs.push({ address: base.add(offset), lanes: [] });
      runs[runs.length - 1].lanes.push(...added);
      covered += added.length;
      positions[lane] = covered - 1;
      previous = offset;
    }
  }
  return { runs, positions };
}

/** Reading across a gap this wide costs less than a second load. The gap lies inside the tensor's own storage. */
const WIDEST_READ_GAP = 3;

/** Rows of 16-bit floats are transposed while they are 32 bits wide, which takes fewer instructions. */
const isBlockOfHalves = (dtype: DType, runs: readonly Run[]): boolean =>
  isFloat(dtype) && widthOf(dtype) === 2 && runs.length > 1 && runs.every(({ lanes }) => lanes.length > 1);

export function readElement(dtype: DType, places: readonly Place[]): Element {
  const [type, parts] = [storedType(dtype), partCount(dtype)];
  const { runs, positions } = runsOf(places, widthOf(dtype), WIDEST_READ_GAP);
  if (runs.every(({ lanes }) => lanes.length === 1)) {
    const part = (i: number): Value => pack(runs.map(({ address }) => load(type, address.add(i * sizeOf(type)))));
    // One element repeated is decoded once.
    if (runs.length === 1) return decode(dtype, range(parts).map(part)).map((value) => value.splat(places.length));
    return decode(
      dtype,
      range(parts).map((i) => shuffle([part(i)], positions)),
    );
  }
  const loaded = runs.map(({ address, lanes }) => load(type, address, lanes.length * parts));
  if (isBlockOfHalves(dtype, runs))
    return [
      shuffle(
        loaded.map((run) => decode(dtype, [run])[0]),
        positions,
      ),
    ];
  return decode(
    dtype,
    range(parts).map((i) =>
      shuffle(
        loaded,
        positions.map((position) => position * parts + i),
      ),
    ),
  );
}

/** The stores that write an element to distinct places. */
export function writeElement(dtype: DType, places: readonly Place[], element: Element): Store[] {
  const { runs } = runsOf(places, widthOf(dtype), 0);
  if (isBlockOfHalves(dtype, runs)) {
    const wide = element[0].to("f32");
    return runs.map(({ address, lanes }) => ({
      address,
      value: encode(dtype, [shuffle([wide.splat(places.length)], lanes)])[0],
    }));
  }
  const parts = encode(dtype, element).map((part) => part.splat(places.length));
  return runs.flatMap(({ address, lanes }) => {
    if (lanes.length === 1) {
      return parts.map((part, i) => ({ address: address.add(i * sizeOf(part.type)), value: part.lane(lanes[0]) }));
    }
    return [
      {
        address,
        value: shuffle(
          parts,
          lanes.flatMap((lane) => parts.map((_, i) => i * places.length + lane)),
        ),
      },
    ];
  });
}

/** Combines the upper halves of vectors with their lower halves, until `lanes` are left. */
export function foldLanes(
  vectors: readonly Value[],
  lanes: number,
  combine: (a: readonly Value[], b: readonly Value[]) => readonly Value[],
): readonly Value[] {
  const half = vectors[0].lanes / 2;
  if (half < lanes) return vectors;
  const [low, high] = [0, half].map((first) =>
    vectors.map((vector) =>
      shuffle(
        [vector],
        range(half).map((lane) => first + lane),
      ),
    ),
  );
  return foldLanes(combine(low, high), lanes, combine);
}
