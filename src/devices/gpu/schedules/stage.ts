/**
 * Passes one operand of a scan's tile through the group's memory. Towards the card's memory the threads work side by
 * side in the operand's own order, so that their accesses merge. Towards the scan each has a run of its line.
 */
import { widthOf } from "../../../core/dtype.ts";
import { range } from "../../../core/shape.ts";
import { decode, type Element } from "../../../kernel/element.ts";
import { GROUP_SIZE, type GridBuilder } from "../../../kernel/grid.ts";
import type { Memory, Value } from "../../../kernel/ir.ts";
import { VECTOR_BYTES } from "../runtime.ts";
import type { Bound } from "../spec.ts";
import { u32 } from "../status.ts";
import { depositParts, fetchParts } from "./ports.ts";
import { DIRECTIONS, type Directions, type Passage, sidesOf, type Tile, type Tiled } from "./tile.ts";
import { chunksOf, loadsOf, type Parts, storeElements, unpack } from "./words.ts";

/** Some bits of an element's number within the tile, how far they move it in one direction, and how far on the stage. */
interface Field {
  readonly size: number;
  readonly direction: (typeof DIRECTIONS)[number];
  readonly weight: number;
  readonly bytes: number;
}

/** The bytes on the stage between items, columns and runs. The padding keeps a team's threads in different banks. */
function pitchesOf(
  { items, columns }: Tile,
  width: number,
  isAcross: boolean,
): { item: number; column: number; run: number } {
  if (isAcross)
    return { item: columns * width, column: width, run: (items + (columns < 32 ? 1 : 0)) * columns * width };
  const column = items * width + (items * width > VECTOR_BYTES ? VECTOR_BYTES : 0);
  return { item: width, column, run: columns * column };
}

export function stageBytes(tile: Tile, width: number, isAcross: boolean): number {
  return tile.lines * tile.runs * pitchesOf(tile, width, isAcross).run;
}

const CACHE_LINE_BYTES = 128;

/** One access of a thread to the card's memory. */
interface Piece {
  readonly offset: Value;
  readonly onStage: Value;
  readonly isLive: Value;
}

export class Stage implements Passage {
  readonly #pitches: ReturnType<typeof pitchesOf>;
  /** Where this thread's run starts on the stage. */
  readonly #run: Value;

  /** The stage lies `start` bytes into `memory`. The tile starts at `origin` in the operand, with `room` left there. */
  constructor(
    private readonly k: GridBuilder,
    private readonly tile: Tile,
    private readonly operand: Bound<Tiled>,
    private readonly memory: Memory,
    private readonly start: number,
    private readonly origin: Value,
    private readonly room: Directions<Value>,
  ) {
    this.#pitches = pitchesOf(tile, widthOf(operand.port.dtype), operand.isAcross);
    const { run, column } = this.#pitches;
    const [runs, columns] = [k.thread.shr(Math.log2(tile.columns)), k.thread.and(tile.columns - 1)];
    this.#run = runs.mul(run).add(columns.mul(column)).add(start);
  }

  fetch(): () => void {
    const { k, memory, operand } = this;
    const pieces = this.#pieces();
    const fetched = pieces.map(({ offset, isLive }) => fetchParts(k, operand.port, offset, isLive));
    return () => {
      for (const [i, { onStage }] of pieces.entries())
        storeElements(k, memory, operand.port.dtype, onStage, fetched[i]);
    };
  }

  prefetch(): void {
    const { port } = this.operand;
    const apart = Math.min(CACHE_LINE_BYTES / widthOf(port.dtype), this.tile.items);
    for (const { offset, isLive } of this.#pieces(apart)) this.k.if(isLive, () => this.k.prefetch(port.memory, offset));
  }

  readRun(): Element[] {
    const { k, memory } = this;
    const { dtype } = this.operand.port;
    const [start, length] = [k.let("run", this.#run), this.#neighbours];
    const loads = range(this.tile.items / length).flatMap((i) =>
      loadsOf(memory, dtype, start.add(i * length * this.#pitches.item), length),
    );
    return unpack(dtype, k.variables("items", loads)).map((parts) => decode(dtype, parts));
  }

  writeRun(elements: readonly Parts[]): void {
    const { k, memory } = this;
    const { port } = this.operand;
    k.barrier();
    const [start, length] = [k.let("run", this.#run), this.#neighbours];
    for (const [i, chunk] of chunksOf(elements, length).entries())
      storeElements(k, memory, port.dtype, start.add(i * length * this.#pitches.item), chunk);
    k.barrier();
    for (const { offset, onStage, isLive } of this.#pieces()) {
      const results = unpack(port.dtype, k.variables("result", loadsOf(memory, port.dtype, onStage, port.lanes)));
      k.if(isLive, () => depositParts(k, port, offset, results));
    }
  }

  /** How many of a run's items lie together on the stage. */
  get #neighbours(): number {
    return this.operand.isAcross ? 1 : this.tile.items;
  }

  /** From the lowest bits up. */
  get #fields(): Field[] {
    const { lines, runs, columns, items } = this.tile;
    const { item, column, run } = this.#pitches;
    const along: Field[] = [
      { size: items, direction: "along", weight: 1, bytes: item },
      { size: runs, direction: "along", weight: items, bytes: run },
    ];
    const across: Field = { size: columns, direction: "across", weight: 1, bytes: column };
    const inner = this.operand.isAcross ? [across, ...along] : [...along, across];
    return [...inner, { size: lines, direction: "lines", weight: 1, bytes: runs * run }];
  }

  /** A thread's number and a piece's fill different bits of an element's, so each adds its own share to everything. */
  #pieces(lanes = this.operand.port.lanes): Piece[] {
    const { k, operand, room } = this;
    const share = (digitAt: (shift: number, size: number) => Value): Directions<Value> & { bytes: Value } => {
      const sums = { lines: u32(0), along: u32(0), across: u32(0), bytes: u32(0) };
      let shift = 0;
      for (const { size, direction, weight, bytes } of this.#fields.filter((field) => field.size > 1)) {
        const digit = digitAt(shift, size);
        sums[direction] = sums[direction].add(digit.mul(weight));
        sums.bytes = sums.bytes.add(digit.mul(bytes));
        shift += Math.log2(size);
      }
      return sums;
    };
    const own = share((shift, size) =>
      k.thread
        .mul(lanes)
        .shr(shift)
        .and(size - 1),
    );
    const moves = DIRECTIONS.filter((direction) => sidesOf(this.tile)[direction] > 1 || direction === "along");
    const first = k.let(
      "first",
      moves.reduce((sum, way) => sum.add(k.index(own[way]).mul(operand.strides[way])), this.origin),
    );
    const onStage = k.let("onStage", own.bytes);
    const left = moves.map((way) => k.let("left", room[way].sub(own[way]).bitcast("i32")));

    return range(this.tile.items / lanes).map((piece) => {
      const ahead = share((shift, size) => u32(((piece * GROUP_SIZE * lanes) >> shift) & (size - 1)));
      const steps = moves.map((way) => Number(ahead[way].literal));
      return {
        offset: moves.reduce((sum, way, i) => sum.add(operand.strides[way].mul(steps[i])), first),
        onStage: onStage.add(ahead.bytes.add(this.start)),
        isLive: left.map((count, i) => count.gt(steps[i])).reduce((a, b) => a.and(b)),
      };
    });
  }
}
