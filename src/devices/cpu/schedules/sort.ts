/**
 * The sort primitive. A thread takes a line, and sorts entries that hold a key and its position: by insertion if they
 * are few, and otherwise by radix, a byte at a time.
 *
 * If only the first few are wanted, it holds just some more than those. After each sort it keeps the wanted ones, and
 * fills up with later keys that beat the last of them. Most do not, and are passed over a vector at a time.
 */
import { widthOf } from "../../../core/dtype.ts";
import { planLoops } from "../../../core/loops.ts";
import { range } from "../../../core/shape.ts";
import { View } from "../../../core/view.ts";
import type { KernelBuilder } from "../../../kernel/builder.ts";
import { constant, integerType, load, type Value } from "../../../kernel/ir.ts";
import type { Launch, SortTask, Workspace } from "../../device.ts";
import { streamOf, stridesOf } from "../../streams.ts";
import { tuning } from "../../tuning.ts";
import { Job } from "../job.ts";
import type { Schedule } from "../kernels.ts";
import type { Runtime } from "../runtime.ts";
import { chooseBlocks, requireCountable, tileCount } from "../tiling.ts";
import { Cursor, enterNest, inGroups, type LoopForm, nestForm, u32, walk } from "./nest.ts";

const DIGITS = 256;
const TALLY_BYTES = 4 * DIGITS;
const SKIPPED_BYTES = 64;

interface Variant {
  /** The bytes of a key, and how many of them may be other than zero. */
  readonly width: number;
  readonly passes: number;
  readonly nest: readonly LoopForm[];
}

/** Entries in one of two buffers. Each is a key and then a position of the same width. */
class Entries {
  readonly start: Value;
  readonly count: Value;
  readonly #spare: Value;
  readonly #bytes: number;

  constructor(
    private readonly k: KernelBuilder,
    private readonly variant: Variant,
    buffers: Value,
    capacity: Value,
    private readonly tallies: Value,
  ) {
    this.#bytes = 2 * variant.width;
    [this.start, this.#spare, this.count] = k.variables("entries", [
      buffers,
      buffers.add(capacity.mul(this.#bytes)),
      u32(0),
    ]);
  }

  at(index: Value): Value {
    return this.start.add(index.mul(this.#bytes));
  }

  keyAt(address: Value, lanes = 1): Value {
    return load(integerType(this.variant.width, false), address, lanes);
  }

  append(key: Value, position: Value): void {
    const { k } = this;
    const entry = k.let("entry", this.at(this.count));
    k.store(entry, key);
    k.store(entry.add(this.variant.width), position);
    k.set(this.count, this.count.add(1));
  }

  sort(): void {
    const isFew = this.count.le(tuning.insertedForPass * (this.variant.passes + 1));
    this.k.if(
      isFew,
      () => this.#insert(),
      () => this.#sortByRadix(),
    );
  }

  forEach(visit: (entry: Value) => void): void {
    this.#cursor().sweep(1, ([entry]) => visit(entry));
  }

  #cursor(): Cursor {
    return new Cursor(this.k, { count: this.count, strides: [u32(this.#bytes)] }, [this.start]);
  }

  #whole(entry: Value): Value {
    return load("u64", entry, this.#bytes / 8);
  }

  #insert(): void {
    const { k } = this;
    this.forEach((entry) => {
      const [key, whole, hole] = k.variables("held", [this.keyAt(entry), this.#whole(entry), entry]);
      k.while(hole.ne(this.start), () => {
        const before = k.let("before", hole.sub(this.#bytes));
        k.breakIf(this.keyAt(before).le(key));
        k.store(hole, this.#whole(before));
        k.set(hole, before);
      });
      k.store(hole, whole);
    });
  }

  #sortByRadix(): void {
    const { k, tallies } = this;
    const { passes } = this.variant;
    const tallyOf = (entry: Value, pass: Value): Value =>
      tallies.add(load("u8", entry.add(pass)).to("u32").mul(4)).add(pass.mul(TALLY_BYTES));
    new Cursor(k, { count: u32((passes * TALLY_BYTES) / 64), strides: [u32(64)] }, [tallies]).sweep(1, ([at]) =>
      k.store(at, constant("u32", 0, 16)),
    );
    this.forEach((entry) => {
      for (const tally of k.variables(
        "tally",
        range(passes).map((pass) => tallyOf(entry, u32(pass))),
      ))
        k.store(tally, load("u32", tally).add(1));
    });

    const pass = k.variable("pass", u32(0));
    k.while(pass.lt(passes), () => {
      // A byte that all keys share changes nothing.
      k.if(load("u32", tallyOf(this.start, pass)).ne(this.count), () => {
        // Each tally becomes the address at which its digit's next entry goes.
        const next = k.variable("next", this.#spare);
        new Cursor(k, { count: u32(DIGITS), strides: [u32(4)] }, [tallies.add(pass.mul(TALLY_BYTES))]).sweep(
          1,
          ([tally]) => {
            const bytes = k.let("bytes", load("u32", tally).mul(this.#bytes));
            k.store(tally, next);
            k.set(next, next.add(bytes));
          },
        );
        inGroups(this.#cursor(), (group) => {
          const places = group.map(([entry]) => {
            const tally = k.let("tally", tallyOf(entry, pass));
            const to = k.let("to", load("u32", tally));
            k.store(tally, to.add(this.#bytes));
            return to;
          });
          k.storeAll(group.map(([entry], i) => ({ address: places[i], value: this.#whole(entry) })));
        });
        k.setAll([this.start, this.#spare], [this.#spare, this.start]);
      });
      k.set(pass, pass.add(1));
    });
  }
}

const schedule: Schedule<Variant> = {
  name: "sort",
  write(k, variant) {
    const { width } = variant;
    const { tile, scratch, origin, spans, extra } = enterNest(k, variant.nest, ["order", "keys", "buffers"]);
    const [length, wanted, capacity, orderStride] = ["length", "wanted", "capacity", "orderStride"].map(extra);
    const skipped = SKIPPED_BYTES / width;

    walk(k, spans, origin, ([order, keys, buffers]) => {
      const entries = new Entries(k, variant, buffers.add(tile.mul(capacity).mul(4 * width)), capacity, scratch);
      const next = k.variable("position", u32(0));
      const keyAhead = (lanes = 1): Value => entries.keyAt(keys.add(next.mul(width)), lanes);
      k.while(next.lt(capacity), () => {
        entries.append(keyAhead(), next);
        k.set(next, next.add(1));
      });
      k.while(constant("bool", 1), () => {
        entries.sort();
        k.set(entries.count, wanted);
        const bar = k.let("bar", entries.keyAt(entries.at(wanted.sub(1))));
        const bars = k.let("bars", bar.splat(skipped));
        k.while(next.lt(length).and(entries.count.lt(capacity)), () => {
          k.while(next.add(skipped).lt(length), () => {
            const beats = k.let("beats", keyAhead(skipped).lt(bars).bitmask());
            k.set(next, next.add(beats.or(2 ** skipped).ctz()));
            k.breakIf(beats.ne(0));
          });
          k.if(keyAhead().lt(bar), () => entries.append(keyAhead(), next));
          k.set(next, next.add(1));
        });
        k.breakIf(entries.count.eq(wanted));
      });
      const to = k.variable("to", order);
      entries.forEach((entry) => {
        k.store(to, load("u32", entry.add(width)).to("i64"));
        k.set(to, to.add(orderStride));
      });
    });
  },
};

export function prepareSort(runtime: Runtime, { keys, order, bits }: SortTask, workspace: Workspace): Launch {
  const last = keys.rank - 1;
  const [length, wanted, width] = [keys.shape[last], order.shape[last], widthOf(keys.dtype)];
  requireCountable(keys.numel);
  const capacity =
    tuning.selectedShare * wanted < length
      ? Math.min(Math.max(2 * wanted, wanted + tuning.leastCandidates), length)
      : length;
  const lines = [order, keys].map((operand) => operand.select(last, 0));
  const planned = planLoops(lines[0].shape, stridesOf(lines.map(streamOf)), () => "free");
  const loops = planned.map((loop) => ({ ...loop, strides: [...loop.strides, 0] }));

  // Each tile has buffers of its own, so there are only enough tiles to keep the threads even.
  const nanos = tuning.stepNanos * (length + 16 * capacity);
  const leastLines = lines[0].numel / (4 * runtime.pool.threads);
  const blocks = chooseBlocks(loops, { nanos: Math.min(nanos, tuning.tileNanos / leastLines) });
  const buffers = new View(
    workspace(tileCount({ streams: [], loops, blocks }) * capacity * 4 * width),
    "uint8",
    [],
    [],
    0,
  );

  const kernel = runtime.kernels.get(schedule, { width, passes: bits / 8, nest: nestForm(loops) });
  const streams = [...lines, buffers].map(streamOf);
  const job = new Job(runtime, kernel, { streams, loops, blocks }, nanos, [
    length,
    wanted,
    capacity,
    8 * order.strides[last],
  ]);
  return (frame) => job.launch(frame);
}
