/**
 * The kernel of gathers and scatters: elementwise work in which one stream is moved by indices. It checks each index
 * that it follows, so it stays inside its tensors whatever was or was not checked before.
 */
import type { DType } from "../../../core/dtype.ts";
import { range } from "../../../core/shape.ts";
import { type Divisor, divisorOf, plainPlace, unravel, wrappedPlace } from "../../../kernel/bounds.ts";
import type { KernelBuilder } from "../../../kernel/builder.ts";
import { load, type Value } from "../../../kernel/ir.ts";
import { tuning } from "../../tuning.ts";
import type { Schedule } from "../kernels.ts";
import { FAULT, PHASE } from "../memory/map.ts";
import { placeAt, readElement, writeElement } from "./lanes.ts";
import { Cursor, enterNest, type LoopForm, type Nest, type Pointers, u32, walk } from "./nest.ts";
import { type Elementwise, writeRow, writeVector } from "./row.ts";

export interface LookupForm {
  readonly dtype: DType;
  /** Each axis's stride in bytes, if it is built in. */
  readonly strides: readonly (number | undefined)[];
}

/** The streams are those of `work`, then one for each lookup. The extras are each lookup's size and its axes'. */
export interface IndexedVariant {
  readonly work: Elementwise;
  /** Which of the work's streams the lookups move. */
  readonly moved: number;
  readonly lookups: readonly LookupForm[];
  readonly nest: readonly LoopForm[];
  /** Whether the indices stand still along the innermost loop, and so pick whole rows. */
  readonly hasRows: boolean;
  /** Whether the outermost loop counts owners, each of which applies only the updates to its part of the target. */
  readonly isOwned: boolean;
}

/** Picks in one pass of the loop. Scattered writes all read their indices first, and each holds a register until its turn. */
const COPY_GROUP = 8;
const UPDATE_GROUP = 4;

type PlaceRule = typeof plainPlace;
type Visitor = (pointers: Pointers) => void;

export function enterIndexedNest(k: KernelBuilder, { work, lookups, nest }: IndexedVariant): Nest {
  const operands = work.dtypes.map((_, i) => (i === 0 ? "output" : "input"));
  return enterNest(k, nest, [...operands, ...lookups.map(() => "index")]);
}

export class Lookups {
  readonly #axes: { size: Value; sizes: Divisor[]; strides: Value[] }[];

  constructor(
    private readonly k: KernelBuilder,
    private readonly variant: IndexedVariant,
    { extra }: Nest,
    firstExtra = 0,
  ) {
    let next = firstExtra;
    this.#axes = variant.lookups.map(({ strides }) => ({
      size: k.let("limit", extra("size", next++).to("u64")),
      sizes: strides.slice(1).map(() => divisorOf(k, extra("axisSize", next++))),
      strides: strides.map((known) => (known === undefined ? extra("axisStride", next++) : u32(known))),
    }));
  }

  /** Reads the indices at `pointers`, hands `onBad` each one's test, and returns the work's pointers, moved. */
  follow(pointers: Pointers, placeOf: PlaceRule, onBad: (isBad: Value) => void): Pointers {
    const { work, lookups, moved } = this.variant;
    let address = pointers[moved];
    for (const [i, { size, sizes, strides }] of this.#axes.entries()) {
      const [index] = readElement(lookups[i].dtype, placeAt(pointers[work.dtypes.length + i]));
      const place = this.k.let("place", placeOf(index, size));
      onBad(place.ge(size));
      address = unravel(place.to("u32"), sizes).reduce(
        (sum, coordinate, axis) => sum.add(coordinate.mul(strides[axis])),
        address,
      );
    }
    return pointers.slice(0, work.dtypes.length).with(moved, address);
  }

  /** Follows indices of either sign, and ends the tile at a bad one. */
  followOrFault(pointers: Pointers): Pointers {
    const { k } = this;
    return this.follow(pointers, wrappedPlace, (isBad) => {
      k.if(isBad, () => {
        k.store(u32(FAULT), u32(1));
        k.return();
      });
    });
  }
}

/** Lists a batch's pointers in scratch memory, keeping those that this tile's owner must apply, then applies them. */
function applyOwned(
  k: KernelBuilder,
  nest: Nest,
  batch: Cursor,
  follow: (pointers: Pointers, visit: Visitor) => void,
  apply: Visitor,
): void {
  const ownerMask = k.let("ownerMask", load("u32", u32(PHASE)));
  const end = k.variable("end", nest.scratch);
  let entry: Pointers = [];
  batch.sweep(1, (pointers) => {
    follow(pointers, (moved) => {
      entry = k.variables("entry", moved);
      k.storeAll(entry.map((value, i) => ({ address: end.add(4 * i), value })));
      const isOwn = entry[0].shr(tuning.ownedBlockShift).and(ownerMask).eq(nest.spans[0].start);
      k.set(end, end.add(isOwn.to("u32").mul(4 * entry.length)));
    });
  });
  const next = k.variable("next", nest.scratch);
  k.while(next.ne(end), () => {
    apply(
      k.variables(
        "owned",
        entry.map((_, i) => load("u32", next.add(4 * i))),
      ),
    );
    k.set(next, next.add(4 * entry.length));
  });
}

/** Whether a group's updates all go to one place, as with padding or a sorted index. */
function meet([[first], ...others]: readonly Pointers[]): Value {
  return others
    .map(([other]) => other.xor(first))
    .reduce((a, b) => a.or(b))
    .eq(0);
}

/** Applies such a group in a register. Each step through memory would wait for the store before it. */
function updateOnce(
  k: KernelBuilder,
  { dtypes: [target, ...inputs], formula }: Elementwise,
  group: readonly Pointers[],
): void {
  const place = placeAt(group[0][0]);
  const updated = group.reduce(
    (element, pointers) =>
      formula.apply(element, ...inputs.map((dtype, i) => readElement(dtype, placeAt(pointers[i + 1])))),
    readElement(target, place),
  );
  k.storeAll(writeElement(target, place, updated));
}

function write(k: KernelBuilder, variant: IndexedVariant): void {
  const { work, hasRows, isOwned } = variant;
  const nest = enterIndexedNest(k, variant);
  const lookups = new Lookups(k, variant, nest);
  const outer = nest.spans.slice(isOwned ? 1 : 0);
  const row = hasRows ? outer.pop() : undefined;
  // A loop of picks that is short enough to be built in is unrolled, as part of each step of the loop around it.
  const [few] = outer[outer.length - 1].count.literal === undefined ? [] : outer.splice(-1);
  const [picks] = outer.splice(-1);
  const picksAt = (pointers: Pointers): Pointers[] =>
    few
      ? range(Number(few.count.literal)).map((step) => pointers.map((at, i) => at.add(few.strides[i].mul(step))))
      : [pointers];

  const apply: Visitor = (pointers) => {
    if (row) writeRow(k, work, row, pointers);
    else writeVector(k, work, (i) => placeAt(pointers[i]));
  };
  const follow = (pointers: Pointers, visit: Visitor): void => {
    for (const pick of picksAt(pointers)) visit(lookups.followOrFault(pick));
  };

  walk(k, outer, nest.origin, (start) => {
    const cursor = new Cursor(k, picks, start);
    if (isOwned) {
      cursor.sweepUpTo(tuning.ownedBatch, (pointers, count) => {
        applyOwned(k, nest, new Cursor(k, { count, strides: picks.strides }, pointers), follow, apply);
      });
      return;
    }
    if (row === undefined || Number(row.count.literal) <= tuning.shortRow) {
      // Most indices count from the start. This loop leaves the first that does not, and the rest, to the next one.
      const readsAhead = work.updates || (variant.moved === 0 && row === undefined);
      const steps = Math.ceil((readsAhead ? UPDATE_GROUP : COPY_GROUP) / picksAt(start).length);
      cursor.sweep(steps, () => {
        const group = range(steps).flatMap((i) => picksAt(cursor.ahead(i)));
        const followPlain = (pick: Pointers): Pointers => lookups.follow(pick, plainPlace, (isBad) => k.breakIf(isBad));
        if (!readsAhead) {
          // Copies can be done again, so leaving halfway through a group does no harm.
          for (const pick of group) apply(followPlain(pick));
          return;
        }
        const moved = group.map(followPlain);
        const oneByOne = (): void => moved.forEach(apply);
        if (row || few || !work.updates) oneByOne();
        else {
          // The ends are compared first, which is all that scattered updates pay.
          const endsMeet = meet([moved[0], moved[moved.length - 1]]);
          k.if(endsMeet, () => k.if(meet(moved), () => updateOnce(k, work, moved), oneByOne), oneByOne);
        }
      });
    }
    cursor.sweep(1, (pointers) => follow(pointers, apply));
  });
}

export const gatherSchedule: Schedule<IndexedVariant> = { name: "gather", write };
export const scatterSchedule: Schedule<IndexedVariant> = { name: "scatter", write };
