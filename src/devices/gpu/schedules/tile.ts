/** A scan's tile: its shape, and how each of its threads gets at its run of an operand. */
import { range } from "../../../core/shape.ts";
import { choose, decode, type Element } from "../../../kernel/element.ts";
import type { GridBuilder } from "../../../kernel/grid.ts";
import { select, type Value } from "../../../kernel/ir.ts";
import type { Bound, Given } from "../spec.ts";
import { depositParts, fetchParts, type Port } from "./ports.ts";
import { type Formation, placeIn, withinTeam } from "./prefix.ts";
import { chunksOf, type Parts } from "./words.ts";

/** A tile has `lines * runs * columns` threads, in that order, and each takes a run of `items`. All are powers of two. */
export interface Tile {
  readonly lines: number;
  readonly runs: number;
  readonly columns: number;
  readonly items: number;
  /**
   * How many of those are neighbours. If fewer than all, the run takes several rounds, in each of which a team has one
   * unbroken stretch of the line. That is only for scans on a portable card, and never with a stage.
   */
  readonly together: number;
}

export const formationOf = ({ runs, columns }: Tile): Formation => ({ length: runs, width: columns });

export const DIRECTIONS = ["lines", "along", "across"] as const;

/** Something for each direction of a tile: from one line to the next, along them, and across their columns. */
export type Directions<Each> = { readonly [Direction in (typeof DIRECTIONS)[number]]: Each };

export const sidesOf = ({ lines, runs, items, columns }: Tile): Directions<number> => ({
  lines,
  along: runs * items,
  across: columns,
});

/** Where in the tile this thread's run starts. */
export function startOfRun(k: GridBuilder, tile: Tile): Directions<Value> {
  const { runs, columns, items, together } = tile;
  const [inGroup, inTeam] = [placeIn(k, formationOf(tile)), placeIn(k, withinTeam(formationOf(tile)))];
  return {
    lines: k.thread.shr(Math.log2(runs * columns)),
    along: inGroup.mul(items).sub(inTeam.mul(items - together)),
    across: k.thread.and(columns - 1),
  };
}

/** How far along the line an item lies from the start of its run. */
export function distanceOf(tile: Tile, item: number): number {
  const inRound = item % tile.together;
  return (item - inRound) * withinTeam(formationOf(tile)).length + inRound;
}

export interface Tiled {
  readonly port: Port;
  readonly strides: Directions<Given>;
  /** Whether its neighbours in memory lie across the columns and not along the line. */
  readonly isAcross: boolean;
  /** Whether it passes through the group's memory. Otherwise each thread moves its own run. */
  readonly isStaged: boolean;
  /** Whether pairs of threads trade vectors, so that between them each store fills a whole sector of the cache. */
  readonly trades: boolean;
}

/** The way between one operand's tile and the threads' runs. */
export interface Passage {
  /** Starts to load the tile, and returns what must be done, before a barrier, for `readRun` to find it. */
  fetch(): () => void;
  /** Brings the tile into the card's cache. */
  prefetch?(): void;
  readRun(): Element[];
  /** All the group's threads call this together. */
  writeRun(elements: readonly Parts[]): void;
}

/** The even lane gives its second vector for the odd lane's first. */
function trade(k: GridBuilder, vectors: readonly Parts[][]): Parts[][] {
  const [first, second] = vectors.map((vector) => vector.flat());
  const isOdd = k.lane.and(1).ne(0);
  const taken = choose(isOdd, first, second).map((part) => k.readLane(part, k.lane.xor(1)));
  return [choose(isOdd, taken, first), choose(isOdd, second, taken)].map((parts) =>
    chunksOf(k.variables("traded", parts), vectors[0][0].length),
  );
}

/** Keeps a run in its thread's registers. The tile starts at `origin` in the operand, with `room` left there. */
export class DirectPassage implements Passage {
  #run: readonly Parts[] = [];

  constructor(
    private readonly k: GridBuilder,
    private readonly tile: Tile,
    private readonly operand: Bound<Tiled>,
    private readonly origin: Value,
    private readonly room: Directions<Value>,
  ) {}

  fetch(): () => void {
    this.#run = this.#pieces(1).flatMap(({ offset, isLive }) => fetchParts(this.k, this.operand.port, offset, isLive));
    return () => {};
  }

  readRun(): Element[] {
    return this.#run.map((parts) => decode(this.operand.port.dtype, parts));
  }

  writeRun(elements: readonly Parts[]): void {
    const { k } = this;
    const { port, trades } = this.operand;
    const own = chunksOf(elements, port.lanes);
    const vectors = trades ? chunksOf(own, 2).flatMap((pair) => trade(k, pair)) : own;
    for (const [i, { offset, isLive }] of this.#pieces(trades ? 2 : 1).entries())
      k.if(isLive, () => depositParts(k, port, offset, vectors[i]));
  }

  /** Where each of this thread's vectors lies, once so many threads have traded theirs. */
  #pieces(traders: number): { offset: Value; isLive: Value }[] {
    const { k, tile, room } = this;
    const { port, strides } = this.operand;
    const own = startOfRun(k, tile);
    const start = { ...own, along: own.along.sub(k.thread.and(traders - 1).mul(tile.together - port.lanes)) };
    const first = k.let(
      "first",
      DIRECTIONS.reduce((sum, way) => sum.add(k.index(start[way]).mul(strides[way])), this.origin),
    );
    const isInside = start.lines.lt(room.lines).and(start.across.lt(room.across));
    const left = k.let("left", select(isInside, room.along.sub(start.along), 0).bitcast("i32"));
    return range(tile.items / port.lanes).map((piece) => {
      const trader = piece % traders;
      const distance = distanceOf(tile, (piece - trader) * port.lanes) + trader * tile.together;
      return { offset: first.add(strides.along.mul(distance)), isLive: left.gt(distance) };
    });
  }
}
