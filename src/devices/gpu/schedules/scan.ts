/** The scan and reduce primitives: who takes which elements, and how the tiles of a line are linked. */

import { UnsupportedError } from "../../../core/errors.ts";
import { type Loop, planLoops, singleStep } from "../../../core/loops.ts";
import type { Combiner } from "../../../kernel/combiners.ts";
import { dtypeStoredAs } from "../../../kernel/element.ts";
import { GROUP_SIZE, TEAM_SIZE, TEAMS } from "../../../kernel/grid.ts";
import type { Launch, ScanTask } from "../../device.ts";
import { type Stream, stepsOf, streamOf, stridesOf } from "../../streams.ts";
import { tuning } from "../../tuning.ts";
import { byAlignment, inSequence, type Phases, type Runtime, VECTOR_BYTES } from "../runtime.ts";
import type { Scratch } from "../scratch.ts";
import { Given } from "../spec.ts";
import { lookbackFor } from "./lookback.ts";
import { axesOf, portOf, scalarPort, tablePort, widestLanes } from "./ports.ts";
import { tableBytes } from "./prefix.ts";
import { onStates, type Relay } from "./relay.ts";
import { lineSchedule } from "./scan-lines.ts";
import { type TileSpec, tileSchedule } from "./scan-tiles.ts";
import { stageBytes } from "./stage.ts";
import { type Directions, sidesOf, type Tile, type Tiled } from "./tile.ts";
import { costOfLanes, type Demand, legsOf, tileFor, totallingOf } from "./tile-shape.ts";
import { inBlocks, walkOf } from "./walk.ts";

const withCounters = (loop: Loop, ...steps: number[]): Loop => ({ ...loop, strides: [...loop.strides, ...steps] });

/** What a relay takes: `chains` lines of `chunks` tiles. */
interface Track extends Pick<Relay, "width" | "legs"> {
  readonly chunks: number;
  readonly chains: number;
  /** Set if the last tile of each line needs launches of its own, so that the others can move in vectors. */
  readonly isRagged: boolean;
}

class Scan {
  readonly #streams: readonly Stream[];
  readonly #loops: readonly Loop[];
  readonly #line: Loop;
  readonly #outputCount: number;

  constructor(
    private readonly runtime: Runtime,
    { outputs, inputs, dim }: ScanTask,
    private readonly reduces: boolean,
    private readonly scratch: Scratch,
  ) {
    this.#streams = [...outputs, ...inputs].map(streamOf);
    this.#loops = planLoops(outputs[0].shape, stridesOf(this.#streams), (other) => (other === dim ? "kept" : "free"));
    this.#line = this.#loops.find(({ role }) => role === "kept") as Loop;
    this.#outputCount = outputs.length;
  }

  get isTiny(): boolean {
    return this.#line.size <= tuning.serialLine && stepsOf(this.#loops) < tuning.fullGrid;
  }

  /** A thread for each line, or if a `piece` is given, for each so many elements of one. */
  byLines(combiner: Combiner, piece = this.#line.size): Launch {
    const { runtime, reduces } = this;
    const line = withCounters(this.#line, 1);
    const others = this.#loops.filter((loop) => loop !== this.#line).map((loop) => withCounters(loop, 0));
    const [chunks, chains] = [inBlocks(line, piece), stepsOf(others)];
    const ports = this.#divide(this.#streams.map((stream, i) => scalarPort(stream, axesOf(this.#loops, i))));
    const steps = combiner.isCostly || runtime.emulates(combiner) ? 1 : tuning.serialBatch;
    const prepare = (threads: number, relay?: Relay): Launch => {
      const lines = walkOf([{ ...chunks, size: (threads + (relay?.first.given ?? 0)) / chains }, ...others]);
      const pieces = relay && { relay, length: new Given(line.size) };
      const spec = {
        combiner,
        reduces,
        lines,
        line: walkOf([{ ...line, size: Math.min(piece, line.size) }]),
        steps,
        ...ports,
        pieces,
      };
      return runtime.prepare(lineSchedule, spec, Math.ceil(threads / GROUP_SIZE));
    };
    return chunks.size === 1
      ? prepare(chains)
      : this.#inRelay(combiner, { chunks: chunks.size, chains, width: 1, legs: 1, isRagged: false }, prepare);
  }

  byTiles(combiner: Combiner): Launch {
    const { runtime, reduces } = this;
    const { outer, ...loops } = this.#arrange();
    const demand = this.#demandOf(combiner, loops);
    const tile = tileFor(demand, runtime.backend);
    const sides = sidesOf(tile);
    // Lines advance together, so where there are many, a tile's predecessors finished long ago.
    const [chunks, ...chains] = [
      inBlocks(withCounters(loops.along, 0, 1, 0), sides.along),
      ...outer.map((loop) => withCounters(loop, 0, 0, 0)),
      inBlocks(withCounters(loops.lines, 1, 0, 0), sides.lines),
      inBlocks(withCounters(loops.across, 0, 0, 1), sides.across),
    ];
    const [tiles, chainCount] = [walkOf([chunks, ...chains]), stepsOf(chains)];
    const sizes = {
      lines: new Given(loops.lines.size),
      along: new Given(loops.along.size),
      across: new Given(loops.across.size),
    };
    const prepare = (groups: number, links: Pick<TileSpec, "lookback" | "relay" | "sweep" | "lead">): Launch => {
      const stopsShort = links.relay !== undefined && links.relay.last.given < tiles.count.given - chainCount;
      const taken = stopsShort ? { ...loops, along: { ...loops.along, size: (chunks.size - 1) * sides.along } } : loops;
      const work = links.relay?.totals ? totallingOf(tile, demand, runtime.backend) : { tile, isRaked: false };
      return byAlignment(this.#streams, (phases) => {
        const operands = this.#divide(this.#streams.map((_, i) => this.#tiled(i, work.tile, taken, phases)));
        const spec = { combiner, reduces, ...work, tiles, sizes, ...links, ...operands };
        return runtime.prepare(tileSchedule, spec, groups);
      });
    };
    const unlinked = { lookback: undefined, relay: undefined, sweep: undefined, lead: undefined };
    if (chunks.size === 1) return prepare(chainCount, unlinked);
    if (runtime.backend.isPortable) {
      const bytesAtOnce = chainCount * GROUP_SIZE * tile.items * this.#busiest((i) => this.#streams[i].width);
      if (chunks.size <= tuning.sweptTiles || bytesAtOnce >= tuning.sweptBytes)
        return prepare(chainCount, { ...unlinked, sweep: new Given(chainCount) });
      const endsMidVector = demand.widths.some((width) => (loops.along.size * width) % VECTOR_BYTES !== 0);
      const isRagged = endsMidVector && chainCount * tile.columns === 1 && loops.along.size >= tuning.splitTail;
      const track = {
        chunks: chunks.size,
        chains: chainCount,
        width: tile.columns,
        legs: legsOf(tile, demand),
        isRagged,
      };
      return this.#inRelay(combiner, track, (groups, relay) => prepare(groups, { ...unlinked, relay }));
    }

    const lookback = lookbackFor(runtime, combiner, chunks.size, chainCount, tile.columns);
    const isLong = chunks.size > 2 * tuning.prefetchLead && chainCount <= tuning.prefetchedChains;
    return prepare(tiles.count.given, {
      ...unlinked,
      lookback,
      lead: isLong ? new Given(tuning.prefetchLead) : undefined,
    });
  }

  /** Nothing follows a line's last leg, so a last tile of one leg needs no total. A reduction needs no other tile's results. */
  #inRelay(
    combiner: Combiner,
    { chunks, chains, width, legs, isRagged }: Track,
    prepare: (groups: number, relay: Relay) => Launch,
  ): Launch {
    const { runtime, reduces, scratch } = this;
    const totalled = legs > 1 ? chunks : chunks - 1;
    const tables = combiner.identity.map(({ type }) =>
      scratch.take(dtypeStoredAs(type), [totalled * legs, chains * width]),
    );
    const launch = (totals: boolean, first: number, end: number): Launch => {
      if (isRagged && end === chunks && end - first > 1)
        return inSequence([launch(totals, first, end - 1), launch(totals, end - 1, end)]);
      return prepare((end - first) * chains, {
        totals,
        parts: tables.map(tablePort),
        width,
        legs,
        chains: new Given(chains),
        first: new Given(first * chains),
        last: new Given(end * chains - 1),
      });
    };
    const carries = { outputs: tables, inputs: tables, dim: 0, combiner: onStates(combiner) };
    return inSequence([
      launch(true, 0, totalled),
      ...(totalled > 1 ? [prepareScan(runtime, carries, false, scratch)] : []),
      launch(false, reduces ? chunks - 1 : 0, chunks),
    ]);
  }

  #divide<Each>(all: readonly Each[]): { outputs: Each[]; inputs: Each[] } {
    return { outputs: all.slice(0, this.#outputCount), inputs: all.slice(this.#outputCount) };
  }

  /** Whether a stream's elements lie closer together along `loop` than along the line. */
  #isFiner(stream: number, { strides }: Loop): boolean {
    return strides[stream] !== 0 && Math.abs(strides[stream]) < Math.abs(this.#line.strides[stream]);
  }

  #arrange(): Directions<Loop> & { outer: Loop[] } {
    const others = this.#loops.filter((loop) => loop !== this.#line);
    const finest = this.#streams.map(
      (_, i) =>
        others
          .filter((loop) => this.#isFiner(i, loop))
          .sort((a, b) => Math.abs(a.strides[i]) - Math.abs(b.strides[i]))[0],
    );
    const across = finest.find((loop) => loop !== undefined) ?? singleStep(this.#streams.length);
    const outer = others.filter((loop) => loop !== across);
    return { lines: outer.pop() ?? singleStep(this.#streams.length), along: this.#line, across, outer };
  }

  /** The most bytes that are on their way at once: all the inputs', or one output's. */
  #busiest(bytesOf: (stream: number) => number): number {
    const { outputs, inputs } = this.#divide([...this.#streams.keys()]);
    const sides = [inputs, ...(this.reduces ? [] : outputs.map((output) => [output]))];
    return Math.max(...sides.map((streams) => streams.reduce((sum, stream) => sum + bytesOf(stream), 0)));
  }

  #demandOf(combiner: Combiner, { along, across }: Directions<Loop>): Demand {
    const { reduces, runtime } = this;
    const widths = this.#streams.map(({ width }) => width);
    const tables = runtime.backend.isPortable ? TEAMS + 1 : 2 * TEAMS;
    const sharedBytesOf = (tile: Tile): number =>
      this.#busiest((i) => stageBytes(tile, widths[i], this.#isFiner(i, across))) +
      (tile.runs > 1 ? tableBytes(combiner.identity, tables * Math.min(tile.columns, TEAM_SIZE)) + VECTOR_BYTES : 0);
    const sizes = { along: along.size, across: across.size };
    const [elements, busiestBytes] = [stepsOf(this.#loops), this.#busiest((i) => widths[i])];
    return { combiner, reduces, sizes, elements, widths, busiestBytes, storedLanes: this.#storedLanes, sharedBytesOf };
  }

  /** As `Demand` describes it. The views' own offsets are left out, since they must not change the rounding. */
  get #storedLanes(): number {
    const [{ offset, width }] = this.#streams;
    const steps = this.#loops.filter((loop) => loop !== this.#line).map(({ strides }) => strides[0]);
    const starts = steps.reduce((bits, step) => bits | step, offset + (this.#line.strides[0] < 0 ? width : 0));
    const isAligned = starts % VECTOR_BYTES === 0;
    return this.reduces || width < 4 || isAligned ? Infinity : (starts & -starts) / width;
  }

  #tiled(i: number, tile: Tile, loops: Directions<Loop>, phases: Phases): Tiled {
    const stream = this.#streams[i];
    const isAcross = this.#isFiner(i, loops.across);
    const inner = isAcross ? loops.across : loops.along;
    const others = this.#loops.filter((loop) => loop !== (isAcross ? inner : this.#line));
    const axes = axesOf([...others, inner], i);
    const most = Math.min(VECTOR_BYTES / stream.width, tile.together, isAcross ? tile.columns : Infinity);
    const isTotal = this.reduces && i < this.#outputCount;
    const lanes = isTotal ? 1 : widestLanes(stream, axes, most, phases);
    // A team's accesses merge by themselves across a row of whole words, and along short runs of whole vectors. The
    // cache merges loads of single words too.
    const isWhole = lanes === most || (i >= this.#outputCount && stream.width >= 4);
    const merges = isAcross
      ? stream.width >= 4 && tile.columns * stream.width >= tuning.sectorBytes
      : isWhole && tile.items * stream.width <= tuning.directRunBytes;
    const isStaged = !isTotal && tile.together === tile.items && !(merges && this.runtime.backend.isPortable);
    const hasVectorPairs = stream.width >= 4 && lanes * stream.width === VECTOR_BYTES && tile.together > lanes;
    const hasNeighbours = tile.columns === 1 && tile.runs > 1 && costOfLanes(this.runtime.backend) !== "much";
    const strideOf = ({ strides }: Loop): Given => new Given(strides[i]);
    return {
      port: portOf(stream, axes, isAcross && !isStaged ? 1 : lanes, phases),
      strides: { lines: strideOf(loops.lines), along: strideOf(loops.along), across: strideOf(loops.across) },
      isAcross,
      isStaged,
      trades: i < this.#outputCount && !isTotal && !isStaged && hasVectorPairs && hasNeighbours,
    };
  }
}

export function prepareScan(runtime: Runtime, task: ScanTask, reduces: boolean, scratch: Scratch): Launch {
  const scan = new Scan(runtime, task, reduces, scratch);
  const [plain, regrouped] = [false, true].map((regroups) => runtime.formOf(task.combiner, regroups));
  if (
    regrouped.grouping === "serial" &&
    runtime.emulates(plain) &&
    task.inputs[0].shape[task.dim] > tuning.longestEmulatedLine
  )
    throw new UnsupportedError(
      `on "${runtime.backend.name}" this takes lines of at most ${tuning.longestEmulatedLine} complex elements`,
    );
  if (scan.isTiny || regrouped.grouping === "serial") return scan.byLines(plain);
  // A tile's kernel repeats its combiner some twenty times, which in emulated arithmetic takes minutes to compile.
  return runtime.emulates(regrouped) ? scan.byLines(regrouped, tuning.emulatedPiece) : scan.byTiles(regrouped);
}
