/**
 * A stable radix sort of each line of unsigned keys, lowest digit first, which also gives the order that it found.
 *
 * A line that fits one tile is sorted by a single launch. For a longer one, each digit takes three: one counts the
 * digits in each tile, a scan of those counts says where each tile's keys go, and the last moves them.
 */
import { counterDType, type DType, widthOf } from "../../../core/dtype.ts";
import { powerAbove, powerBelow, range } from "../../../core/shape.ts";
import { unravel } from "../../../kernel/bounds.ts";
import { sum } from "../../../kernel/combiners.ts";
import { storedType } from "../../../kernel/element.ts";
import { identity } from "../../../kernel/formulas.ts";
import { GROUP_SIZE, type GridBuilder, read, TEAM_SIZE, TEAMS } from "../../../kernel/grid.ts";
import { type Memory, select, sizeOf, type Value } from "../../../kernel/ir.ts";
import type { Launch, Operand, SortTask } from "../../device.ts";
import { streamOf } from "../../streams.ts";
import { tuning } from "../../tuning.ts";
import { inSequence, type Runtime } from "../runtime.ts";
import type { Scratch } from "../scratch.ts";
import { type Bound, Extent, Given, type Region, type Schedule } from "../spec.ts";
import { u32 } from "../status.ts";
import { prepareMap } from "./map.ts";
import { regionOf } from "./ports.ts";
import { scanGroup } from "./prefix.ts";
import { prepareScan } from "./scan.ts";

/** Each digit gets a thread. */
const MOST_DIGIT_BITS = Math.log2(GROUP_SIZE);

/** All that a group keeps in shared memory besides its keys. */
const TALLY_BYTES = 4 * (TEAMS + 2) * GROUP_SIZE + 64;

/** A contiguous array. */
interface Table {
  readonly memory: Region;
  readonly dtype: DType;
}

function tableOf(operand: Operand): Table {
  const stream = streamOf(operand);
  return { memory: regionOf(stream, [{ size: operand.numel, stride: stream.width }]), dtype: operand.dtype };
}

const entryOf = ({ memory, dtype }: Bound<Table>, entry: Value): Value =>
  read(memory, storedType(dtype), entry.mul(widthOf(dtype)));

function setEntry(k: GridBuilder, { memory, dtype }: Bound<Table>, entry: Value, value: Value): void {
  k.write(memory, entry.mul(widthOf(dtype)), value.to(storedType(dtype)));
}

interface PassSpec {
  readonly keys: Table;
  readonly length: Given;
  readonly tilesInLine: Extent;
  /** The keys that each thread takes. */
  readonly items: number;
  readonly digitBits: number;
  readonly shift: Given;
  /** By line, digit and tile. Counts after the first launch, and their running sums in each line after the scan. */
  readonly counts: Table | undefined;
}

/** A group's keys. A team has neighbouring ones, and takes them a lane each at a time. */
class KeyTile {
  readonly lineStart: Value;
  readonly start: Value;
  /** Each of this thread's places within the tile, and whether the line reaches that far. */
  readonly places: readonly { place: Value; isLive: Value }[];

  readonly #line: Value;
  readonly #tile: Value;

  constructor(
    private readonly k: GridBuilder,
    private readonly spec: Bound<PassSpec>,
  ) {
    const { length, tilesInLine, items } = spec;
    [this.#line, this.#tile] = k.variables("coordinate", unravel(k.index(k.group), [tilesInLine]));
    this.lineStart = k.let("lineStart", this.#line.mul(length));
    this.start = k.let("start", this.#tile.mul(GROUP_SIZE * items));
    const room = k.let(
      "room",
      length
        .sub(this.start)
        .min(GROUP_SIZE * items)
        .to("u32"),
    );
    const first = k.let("first", k.team.mul(TEAM_SIZE * items).add(k.lane));
    this.places = range(items).map((i) => ({
      place: first.add(i * TEAM_SIZE),
      isLive: first.add(i * TEAM_SIZE).lt(room),
    }));
  }

  /** Past the end of the line come all ones, which stay at the end. */
  fetch(name: string, table: Bound<Table>): Value[] {
    const { k } = this;
    const first = k.let("firstEntry", this.lineStart.add(this.start).add(k.index(this.places[0].place)));
    return this.places.map(({ isLive }, i) => {
      const entry = entryOf(table, first.add(i * TEAM_SIZE));
      const value = k.variable(name, entry.like(-1));
      k.if(isLive, () => k.set(value, entry));
      return value;
    });
  }

  digitOf(key: Value, shift: Value): Value {
    return key
      .shr(shift.to("u32"))
      .to("u32")
      .and(2 ** this.spec.digitBits - 1);
  }

  /** Where this tile's count of the thread's digit lies among the line's counts, and where those start. */
  get countPlace(): [place: Value, lineStart: Value] {
    const { size } = this.spec.tilesInLine;
    return [this.k.index(this.k.thread).mul(size).add(this.#tile), this.#line.mul(size).mul(2 ** this.spec.digitBits)];
  }
}

const countSchedule: Schedule<PassSpec> = {
  name: "countDigits",
  write(k, spec) {
    const tile = new KeyTile(k, spec);
    const keys = tile.fetch("key", spec.keys);
    const tallies = k.shared("tallies", 4 * GROUP_SIZE);
    k.write(tallies, k.thread.mul(4), u32(0));
    k.barrier();
    for (const [i, { isLive }] of tile.places.entries()) {
      k.if(isLive, () => k.atomic("add", tallies, tile.digitOf(keys[i], spec.shift).mul(4), u32(1)));
    }
    k.barrier();
    const [place, lineStart] = tile.countPlace;
    k.if(k.thread.lt(2 ** spec.digitBits), () =>
      setEntry(k, spec.counts as Bound<Table>, lineStart.add(place), read(tallies, "u32", k.thread.mul(4))),
    );
  },
};

interface MoveSpec extends PassSpec {
  /** The digits from `shift` up to this are sorted. */
  readonly endShift: Given;
  /** Without it, the keys are in their first order. */
  readonly order: Table | undefined;
  readonly sortedKeys: Table;
  readonly sortedOrder: Table;
}

/** Without teams in hardware, one look at the others' digits is cheaper than a vote on each bit. */
function peersInMemory(k: GridBuilder, board: Memory, digit: Value): Value {
  k.write(board, k.thread.mul(4), digit);
  k.barrier("team");
  const [peers, lane] = k.variables("peers", [u32(0), u32(0)]);
  k.while(lane.lt(TEAM_SIZE), () => {
    const agrees = read(board, "u32", k.team.mul(TEAM_SIZE).add(lane).mul(4)).eq(digit);
    k.setAll([peers, lane], [peers.or(agrees.to("u32").shl(lane)), lane.add(1)]);
  });
  return peers;
}

/** The lanes of the team whose digit is this one's. */
function peersOf(k: GridBuilder, digit: Value, bits: number): Value {
  const agreements = range(bits).map((bit) => {
    const isSet = k.let("isSet", digit.and(2 ** bit).ne(0));
    const votes = k.ballot(isSet);
    return select(isSet, votes, votes.not());
  });
  return k.let(
    "peers",
    agreements.reduce((a, b) => a.and(b)),
  );
}

/** Each digit's place in the tile once it is sorted, and where the digit of this thread's own number starts there. */
function rankDigits(k: GridBuilder, digits: readonly Value[], bits: number): { ranks: Value[]; start: Value } {
  const tallies = k.shared("tallies", 4 * TEAMS * GROUP_SIZE);
  const ownTallies = range(TEAMS).map((team) => k.thread.mul(4).add(4 * team * GROUP_SIZE));
  for (const at of ownTallies) k.write(tallies, at, u32(0));
  k.barrier();

  const tallyOf = (digit: Value): Value => k.team.mul(GROUP_SIZE).add(digit).mul(4);
  const earlierLanes = k.let("earlierLanes", u32(1).shl(k.lane).sub(1));
  const board = k.traits.hasTeams ? undefined : k.shared("digits", 4 * GROUP_SIZE);
  const ranksInTeam = digits.map((digit) => {
    const own = k.let("digit", digit);
    const peers = board ? peersInMemory(k, board, own) : peersOf(k, own, bits);
    const seen = k.let("seen", read(tallies, "u32", tallyOf(digit)));
    k.barrier("team");
    k.if(peers.and(earlierLanes).eq(0), () => k.write(tallies, tallyOf(digit), seen.add(peers.popcnt())));
    k.barrier("team");
    return k.let("rank", seen.add(peers.and(earlierLanes).popcnt()));
  });
  k.barrier();

  const counts = k.variables(
    "count",
    ownTallies.map((at) => read(tallies, "u32", at)),
  );
  const total = counts.reduce((a, b) => a.add(b)).to("i32");
  const [{ exclusive }] = scanGroup(k, sum("int32", "int32"), { length: GROUP_SIZE, width: 1 }, [[total]]);
  const start = k.let("digitStart", exclusive[0].to("u32"));
  counts.reduce((before, count, team) => {
    k.write(tallies, ownTallies[team], before);
    return k.let("before", before.add(count));
  }, start);
  k.barrier();
  return {
    ranks: k.variables(
      "rank",
      digits.map((digit, i) => read(tallies, "u32", tallyOf(digit)).add(ranksInTeam[i])),
    ),
    start,
  };
}

/** Moves each of the group's values to its rank, by way of `stage`. */
function rearrange(
  k: GridBuilder,
  stage: Memory,
  tile: KeyTile,
  values: readonly Value[],
  ranks: readonly Value[],
): void {
  const [{ type }] = values;
  for (const [i, value] of values.entries()) k.write(stage, ranks[i].mul(sizeOf(type)), value);
  k.barrier();
  k.setAll(
    values,
    tile.places.map(({ place }) => read(stage, type, place.mul(sizeOf(type)))),
  );
  k.barrier();
}

const moveSchedule: Schedule<MoveSpec> = {
  name: "sort",
  write(k, spec) {
    const { items, digitBits, counts, sortedKeys, sortedOrder } = spec;
    k.residentGroups = tuning.sortingGroups;
    const tile = new KeyTile(k, spec);
    const keys = tile.fetch("key", spec.keys);
    const firstOrder = tile.places.map(({ place }) => tile.start.add(k.index(place)).to(storedType(sortedOrder.dtype)));
    const order = spec.order ? tile.fetch("order", spec.order) : k.variables("order", firstOrder);
    const stage = k.shared("stage", GROUP_SIZE * items * Math.max(sizeOf(keys[0].type), sizeOf(order[0].type)));
    const sortBy = (shift: Value): Value => {
      const { ranks, start } = rankDigits(
        k,
        keys.map((key) => tile.digitOf(key, shift)),
        digitBits,
      );
      for (const values of [keys, order]) rearrange(k, stage, tile, values, ranks);
      return start;
    };

    let jumpOf = (_key: Value): Value => k.index(0);
    if (counts === undefined) {
      const shift = k.variable("shift", spec.shift);
      k.while(shift.lt(spec.endShift), () => {
        sortBy(shift);
        k.set(shift, shift.add(digitBits));
      });
    } else {
      const [place, lineStart] = tile.countPlace;
      const inLine = k.variable("inLine", k.index(0));
      k.if(k.thread.lt(2 ** digitBits).and(place.ne(0)), () =>
        k.set(inLine, k.index(entryOf(counts, lineStart.add(place).sub(1)))),
      );
      const [jumps, bytes] = [k.shared("jumps", GROUP_SIZE * sizeOf(k.indexType)), sizeOf(k.indexType)];
      k.write(jumps, k.thread.mul(bytes), inLine.sub(k.index(sortBy(spec.shift))));
      k.barrier();
      jumpOf = (key) => read(jumps, k.indexType, tile.digitOf(key, spec.shift).mul(bytes));
    }
    for (const [i, { place, isLive }] of tile.places.entries()) {
      k.if(isLive, () => {
        const entry = k.let("entry", tile.lineStart.add(k.index(place)).add(jumpOf(keys[i])));
        setEntry(k, sortedKeys, entry, keys[i]);
        setEntry(k, sortedOrder, entry, order[i]);
      });
    }
  },
};

export interface Sorted {
  readonly keys: Operand;
  /** Where in its line each key was. */
  readonly order: Operand;
  readonly launch: Launch;
}

/** Sorts by the lowest `bits` bits. `unsorted` is contiguous, has a row for each line, and is overwritten. */
export function prepareRadixSort(runtime: Runtime, unsorted: Operand, bits: number, scratch: Scratch): Sorted {
  const { shape, dtype } = unsorted;
  const [lines, length] = shape;
  const orderDType = counterDType(length);
  const threadBytes = Math.min(
    tuning.sortedBytes,
    powerBelow((runtime.backend.sharedBytes - TALLY_BYTES) / GROUP_SIZE),
  );
  const mostItems = threadBytes / Math.max(widthOf(dtype), widthOf(orderDType));
  const items = Math.min(powerAbove(length / GROUP_SIZE), mostItems);
  const tilesInLine = Math.ceil(length / (GROUP_SIZE * items));
  const passes = Math.max(Math.ceil(bits / MOST_DIGIT_BITS), 1);
  const digitBits = Math.max(Math.ceil(bits / passes), 1);
  const groups = lines * tilesInLine;
  const passOf = (keys: Operand, shift: number, counts?: Operand): PassSpec => ({
    keys: tableOf(keys),
    length: new Given(length),
    tilesInLine: new Extent(tilesInLine),
    items,
    digitBits,
    shift: new Given(shift),
    counts: counts && tableOf(counts),
  });
  const move = (pass: PassSpec, order: Operand | undefined, to: Omit<Sorted, "launch">): Launch => {
    const tables = { order: order && tableOf(order), sortedKeys: tableOf(to.keys), sortedOrder: tableOf(to.order) };
    return runtime.prepare(moveSchedule, { ...pass, endShift: new Given(bits), ...tables }, groups);
  };

  let from = { keys: unsorted, order: scratch.take(orderDType, shape) };
  if (tilesInLine === 1) return { ...from, launch: move(passOf(unsorted, 0), undefined, from) };

  let to = { keys: scratch.take(dtype, shape), order: scratch.take(orderDType, shape) };
  const counts = scratch.take(orderDType, [lines, 2 ** digitBits * tilesInLine]);
  const scan = prepareScan(
    runtime,
    { outputs: [counts], inputs: [counts], dim: 1, combiner: sum(orderDType, orderDType) },
    false,
    scratch,
  );
  const launches = range(passes).flatMap((i) => {
    const pass = passOf(from.keys, i * digitBits, counts);
    const moving = move(pass, i > 0 ? from.order : undefined, to);
    [from, to] = [to, from];
    return [runtime.prepare(countSchedule, pass, groups), scan, moving];
  });
  return { ...from, launch: inSequence(launches) };
}

export function prepareSort(runtime: Runtime, { keys, order, bits }: SortTask, scratch: Scratch): Launch {
  const length = keys.shape[keys.rank - 1];
  const sorted = prepareRadixSort(runtime, keys.reshape([keys.numel / length, length]) as Operand, bits, scratch);
  const first = (sorted.order.reshape(keys.shape) as Operand).crop(order.shape);
  return inSequence([sorted.launch, prepareMap(runtime, { output: order, inputs: [first], formula: identity })]);
}
