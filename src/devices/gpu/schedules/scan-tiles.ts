/** Scans and reductions in which a group takes a tile at a time. */
import { widthOf } from "../../../core/dtype.ts";
import { range } from "../../../core/shape.ts";
import { type Combiner, type State, stateBytes } from "../../../kernel/combiners.ts";
import { choose, encode } from "../../../kernel/element.ts";
import type { GridBuilder } from "../../../kernel/grid.ts";
import { constant, type Memory, type Value } from "../../../kernel/ir.ts";
import { tuning } from "../../tuning.ts";
import type { Bound, Given, Schedule } from "../spec.ts";
import { followsFault } from "../status.ts";
import { drawTile, type Lookback, Tree } from "./lookback.ts";
import { deposit } from "./ports.ts";
import { type Formation, type Prefixes, placeIn, StateTable, scanGroup } from "./prefix.ts";
import { rake } from "./rake.ts";
import { carryInto, leaveTotal, type Relay } from "./relay.ts";
import { Stage, stageBytes } from "./stage.ts";
import {
  type Directions,
  DirectPassage,
  distanceOf,
  formationOf,
  type Passage,
  sidesOf,
  startOfRun,
  type Tile,
  type Tiled,
} from "./tile.ts";
import { offsetsAt, type Walk } from "./walk.ts";
import { chunksOf } from "./words.ts";

/** The streams are the outputs, the inputs, and then three counters that say where a tile starts in each direction. */
export interface TileSpec {
  readonly combiner: Combiner;
  readonly reduces: boolean;
  readonly tile: Tile;
  /** Whether a launch that only totals does so with `rake`. */
  readonly isRaked: boolean;
  readonly tiles: Walk;
  readonly sizes: Directions<Given>;
  readonly outputs: readonly Tiled[];
  readonly inputs: readonly Tiled[];
  /** One of these is set if a line takes several tiles. The outermost loop of the tiles then runs along it. */
  readonly lookback: Lookback | undefined;
  readonly relay: Relay | undefined;
  /** A group then takes all the tiles of a line in turn, whose numbers are this far apart. */
  readonly sweep: Given | undefined;
  /** If set, each group prefetches the inputs of the tile this much later. */
  readonly lead: Given | undefined;
}

/** Where a tile lies: its origin in each stream, its start along the line, and how much of it is within the operands. */
interface Site {
  readonly origins: readonly Value[];
  readonly start: Value;
  readonly room: Directions<Value>;
}

/** How many stretches of a run CUDA totals side by side, so that a thread need not wait for each step before the next. */
const STRANDS = 4;

/**
 * Each thread totals its run, the group scans those totals, and each thread then scans its run from where that leaves
 * it. Whatever lies past the end of a line is computed too, but it comes after all that is kept, and is never written.
 */
class TileWriter {
  readonly #isSkipped: Value;
  /** It holds all the staged inputs, and then one output at a time. */
  readonly #stage: Memory;
  readonly #number: Value;
  readonly #site: Site;
  readonly #inputs: readonly Passage[];
  /** This thread's run, counting along the line within the tile. */
  readonly #run: Value;

  constructor(
    private readonly k: GridBuilder,
    private readonly spec: Bound<TileSpec>,
    status: Memory,
    number: Value,
  ) {
    const { tile, tiles, inputs, outputs, reduces, lookback, relay, lead } = spec;
    const outputBytes = reduces || relay?.totals ? [] : outputs.map((output) => this.#bytesOf([output]));
    this.#stage = k.shared("stage", Math.max(this.#bytesOf(inputs), ...outputBytes));
    this.#isSkipped = k.let("isSkipped", followsFault(k, status));
    if (lead) {
      // A tile waits for the slowest of those just before it. With their inputs in the cache, none is slow.
      const later = k.let("later", number.add(lead));
      k.if(later.lt(tiles.count), () => {
        for (const input of this.#inputsAt(this.#siteOf(later))) input.prefetch?.();
      });
    }
    this.#number = lookback ? drawTile(k, status, tiles.count) : number;
    this.#site = this.#siteOf(this.#number);
    this.#inputs = this.#inputsAt(this.#site);
    this.#run = k.let("run", placeIn(k, formationOf(tile)));
  }

  /** `carry` is the state before the runs that are joined, if known. `leave` gets their total, in one thread of each column. */
  write(carry?: State, leave?: (total: State) => void): void {
    const { k } = this;
    const { combiner, tile, reduces } = this.spec;
    this.#load();
    const prefixes = tile.runs > 1 ? this.#scanRuns(leave) : undefined;
    const starts = prefixes ? this.#statesBefore(prefixes, carry) : [combiner.identity];
    const before = starts.map((state) => k.variables("before", state));
    if (reduces) this.#writeLast(before[0]);
    else this.#writeAll(before);
  }

  /** The first launch of a relay. */
  leaveTotals(relay: Bound<Relay>): void {
    const { k } = this;
    const { combiner, isRaked } = this.spec;
    const leave = (total: State, leg: Value): void => leaveTotal(k, relay, this.#legNumber(relay, leg), total);
    this.#load();
    if (isRaked) {
      const total = rake(k, combiner, this.#joined, this.#totalRounds()[0]);
      k.if(this.#run.lt(relay.legs), () => leave(total, this.#run));
    } else this.#scanRuns((total) => leave(total, this.#leg));
  }

  /** The last launch of a relay. */
  takeOver(relay: Bound<Relay>): void {
    this.write(carryInto(this.k, relay, this.#legNumber(relay, this.#leg), this.spec.combiner));
  }

  #load(): void {
    const { k } = this;
    const placings = this.#inputs.map((input) => input.fetch());
    // Reading does no harm, so it need not wait for this answer.
    k.if(this.#isSkipped, () => k.return());
    for (const place of placings) place();
    if (this.#readsStage) k.barrier();
  }

  /** The runs that the group itself joins: those of a tile, or of one leg. */
  get #joined(): Formation {
    const { tile, relay } = this.spec;
    return { length: tile.runs / (relay?.legs ?? 1), width: tile.columns };
  }

  get #leg(): Value {
    return this.#run.shr(Math.log2(this.#joined.length));
  }

  /** How many tiles come before this one in its line. */
  get #chunk(): Value {
    return this.#site.start.shr(Math.log2(sidesOf(this.spec.tile).along));
  }

  /** Legs are numbered as tiles are: the first of every line, and then the second of every line. */
  #legNumber({ legs, chains }: Bound<Relay>, leg: Value): Value {
    if (legs === 1) return this.#number;
    return this.#number.add(
      this.#chunk
        .mul(legs - 1)
        .add(this.k.index(leg))
        .mul(chains),
    );
  }

  #siteOf(number: Value): Site {
    const { k } = this;
    const { tile, tiles, sizes } = this.spec;
    const origins = k.variables("origin", offsetsAt(k, tiles, number));
    const [lines, along, across] = origins.slice(-3);
    const roomFrom = (start: Value, way: keyof Site["room"]): Value =>
      k.let("room", sizes[way].sub(start).min(sidesOf(tile)[way]).to("u32"));
    return {
      origins,
      start: along,
      room: { lines: roomFrom(lines, "lines"), along: roomFrom(along, "along"), across: roomFrom(across, "across") },
    };
  }

  #bytesOf(operands: Bound<readonly Tiled[]>): number {
    return operands.reduce(
      (sum, { port, isAcross, isStaged }) =>
        sum + (isStaged ? stageBytes(this.spec.tile, widthOf(port.dtype), isAcross) : 0),
      0,
    );
  }

  #passageOf(operand: Bound<Tiled>, onStage: number, origin: Value, room: Site["room"]): Passage {
    const { k, spec } = this;
    return operand.isStaged
      ? new Stage(k, spec.tile, operand, this.#stage, onStage, origin, room)
      : new DirectPassage(k, spec.tile, operand, origin, room);
  }

  #inputsAt({ origins, room }: Site): Passage[] {
    const { inputs, outputs } = this.spec;
    return inputs.map((input, i) =>
      this.#passageOf(input, this.#bytesOf(inputs.slice(0, i)), origins[outputs.length + i], room),
    );
  }

  /** The state of each item of this thread's run. It is read anew for each use, which frees registers in between. */
  #readRun(): State[] {
    const { k } = this;
    const { tile, combiner } = this.spec;
    const runs = this.#inputs.map((input) => input.readRun());
    const first = k.let("position", this.#site.start.add(k.index(startOfRun(k, tile).along)));
    return range(tile.items).map((i) =>
      combiner.lift(
        runs.map((run) => run[i]),
        first.add(distanceOf(tile, i)),
      ),
    );
  }

  /** The state after each of `items`. */
  #prefixes(before: State, items: readonly State[]): State[] {
    const { combine, combineInRun = combine, combineBriefly = combineInRun } = this.spec.combiner;
    let running = before;
    return items.map((item, i) => {
      const isBrief = i % 4 < 3 && i < items.length - 1;
      running = this.k.variables("running", (isBrief ? combineBriefly : combineInRun)(running, item));
      return running;
    });
  }

  get #readsStage(): boolean {
    return this.spec.inputs.some(({ isStaged }) => isStaged);
  }

  get #endsLine(): Value {
    return this.spec.sizes.along.sub(this.#site.start).le(sidesOf(this.spec.tile).along);
  }

  /** The total of each round of this thread's run. */
  #totalRounds(): State[] {
    const { k } = this;
    const { combiner, tile } = this.spec;
    const strand = k.traits.isPortable ? tile.items : Math.ceil(tile.items / STRANDS);
    return chunksOf(this.#readRun(), tile.together).map((round) =>
      chunksOf(round, strand)
        .map(([first, ...rest]) => this.#prefixes(first, rest).at(-1) ?? first)
        .reduce((sum, total) => k.variables("total", combiner.combine(sum, total))),
    );
  }

  /** The prefixes of each round. */
  #scanRuns(leave?: (total: State) => void): Prefixes[] {
    const [{ k }, joined] = [this, this.#joined];
    const prefixes = scanGroup(k, this.spec.combiner, joined, this.#totalRounds());
    if (leave) k.if(placeIn(k, joined).eq(joined.length - 1), () => leave(prefixes[prefixes.length - 1].inclusive));
    return prefixes;
  }

  #statesBefore(prefixes: readonly Prefixes[], carry: State | undefined): State[] {
    const { k } = this;
    const { combiner, tile, lookback, reduces } = this.spec;
    if (lookback === undefined) {
      // Without this the compiler would keep the whole run in registers for its second use.
      if (this.#readsStage) k.barrier("team");
      return prefixes.map(({ exclusive }) => (carry ? combiner.combine(carry, exclusive) : exclusive));
    }
    const [{ exclusive, inclusive }] = prefixes;
    const chunk = k.let("chunk", this.#chunk);
    const tree = new Tree(k, lookback, combiner, k.let("chain", this.#number.sub(chunk.mul(lookback.chains))), chunk);
    k.if(this.#run.eq(tile.runs - 1), () => tree.postTotal(inclusive));
    const inTile = k.variables("inTile", exclusive);
    return [combiner.combine(tree.climb(reduces ? this.#endsLine : constant("bool", 1)), inTile)];
  }

  #writeAll(before: readonly State[]): void {
    const { k } = this;
    const { combiner, tile, outputs } = this.spec;
    const { origins, room } = this.#site;
    const results = chunksOf(this.#readRun(), tile.together)
      .flatMap((round, i) => this.#prefixes(before[i], round))
      .map(combiner.finish);
    for (const [i, output] of outputs.entries()) {
      const parts = results.map((elements) => k.variables("result", encode(output.port.dtype, elements[i])));
      this.#passageOf(output, 0, origins[i], room).writeRun(parts);
    }
  }

  #writeLast(before: State): void {
    const { k } = this;
    const { combiner, tile, outputs } = this.spec;
    const { origins, room } = this.#site;
    const { lines: line, along, across: column } = startOfRun(k, tile);
    const last = k.let("last", room.along.sub(1).sub(along));
    k.if(this.#endsLine.and(last.lt(tile.items)).and(line.lt(room.lines)).and(column.lt(room.across)), () => {
      const total = this.#readRun().reduce(
        (sum, item, i) => k.variables("running", choose(last.ge(i), combiner.combine(sum, item), sum)),
        before,
      );
      for (const [i, element] of combiner.finish(total).entries()) {
        const { port, strides } = outputs[i];
        deposit(k, port, origins[i].add(k.index(line).mul(strides.lines)).add(k.index(column).mul(strides.across)), [
          element,
        ]);
      }
    });
  }
}

function writeSweep(k: GridBuilder, spec: Bound<TileSpec>, status: Memory, step: Value): void {
  const { combiner, tile, tiles } = spec;
  const carries = new StateTable(k, "carries", combiner, tile.columns);
  const column = startOfRun(k, tile).across;
  const [number, ...carry] = k.variables("swept", [k.index(k.group), ...combiner.identity]);
  k.while(number.lt(tiles.count), () => {
    new TileWriter(k, spec, status, number).write(carry, (total) =>
      carries.set(column, combiner.combine(carry, total)),
    );
    k.barrier();
    k.setAll([number, ...carry], [number.add(step), ...carries.get(column)]);
  });
}

function writeRelay(k: GridBuilder, spec: Bound<TileSpec>, status: Memory, relay: Bound<Relay>): void {
  // The last launch starts with the tiles that the first has left in the cache.
  const number = k.let("number", relay.totals ? relay.first.add(k.index(k.group)) : relay.last.sub(k.index(k.group)));
  const writer = new TileWriter(k, spec, status, number);
  if (relay.totals) writer.leaveTotals(relay);
  else writer.takeOver(relay);
}

export const tileSchedule: Schedule<TileSpec> = {
  name: "scan",
  skipsItself: true,
  write(k, spec, status) {
    k.residentGroups = stateBytes(spec.combiner) <= tuning.leanStateBytes ? tuning.scanningGroups : undefined;
    if (spec.sweep) writeSweep(k, spec, status, spec.sweep);
    else if (spec.relay) writeRelay(k, spec, status, spec.relay);
    else new TileWriter(k, spec, status, k.index(k.group)).write();
  },
};
