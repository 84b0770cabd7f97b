// Random sequences of calls under a tiny heap, against a model in which each tensor is a list of cells.

import { Arena } from "../../src/devices/cpu/memory/arena.ts";
import * as sw from "../../src/index.ts";
import { expectSame } from "./draw.ts";
import * as reference from "./reference/indexing.ts";
import { cumsum } from "./reference/scans.ts";
import { cast } from "./values.ts";

const { range } = reference;
const GUARD = Buffer.alloc(64, 0xa5);

/** Puts guard bytes on both sides of every storage allocated from now on. Returns a check of all that are live. */
export function guardStorages() {
  const { allocate, release } = Arena.prototype;
  const live = new Set();
  const check = ({ guards }) => {
    if (!guards.every((guard) => GUARD.equals(guard))) throw new Error("bytes next to a storage were overwritten");
  };
  Arena.prototype.allocate = function (bytes) {
    const block = allocate.call(this, bytes + 2 * GUARD.length);
    if (!block) return undefined;
    const address = block.address + GUARD.length;
    const guarded = {
      block,
      address,
      guards: [block.address, address + bytes].map((start) => this.window(start, GUARD.length)),
    };
    for (const guard of guarded.guards) guard.set(GUARD);
    live.add(guarded);
    return guarded;
  };
  Arena.prototype.release = function (guarded) {
    if (!live.delete(guarded)) return release.call(this, guarded);
    check(guarded);
    return release.call(this, guarded.block);
  };
  return () => live.forEach(check);
}

/** A tensor with its model: `cells` are positions in `memory`, which views share. */
class Entry {
  isDisposed = false;

  constructor(tensor, memory, cells, owner = undefined) {
    Object.assign(this, { tensor, memory, cells, owner });
  }

  static owning(tensor, values) {
    return new Entry(tensor, [...values.data], { shape: values.shape, data: range(values.data.length) });
  }

  get isAlive() {
    return !this.isDisposed && !this.owner?.isDisposed;
  }

  get values() {
    return reference.read({ dtype: this.tensor.dtype, data: this.memory }, this.cells);
  }

  set values({ data }) {
    for (const [i, cell] of this.cells.data.entries()) this.memory[cell] = data[i];
  }
}

const STEPS = {
  view(draw, { tensor, memory, cells, owner }, entry) {
    const items = cells.shape.map(() => ({
      start: draw.pick([null, null, 1]),
      stop: null,
      step: draw.pick([1, 1, 2, -1]),
    }));
    const view = tensor.get(...items.map(({ start, step }) => sw.slice(start, null, step)));
    return new Entry(view, memory, reference.read(cells, reference.subscriptOf(cells, items)), owner ?? entry);
  },
  share: (_, { tensor, memory, cells }) => new Entry(tensor.to("cpu"), memory, cells),
  scan: (_, { tensor, values }) =>
    Entry.owning(tensor.cumsum(0, { dtype: tensor.dtype }), cumsum(values, 0, tensor.dtype)),
  select(draw, { tensor, values }) {
    const mask = draw.mask(values.shape);
    return Entry.owning(
      tensor.maskedSelect(sw.tensor(mask.data, { dtype: "bool", shape: mask.shape })),
      reference.maskedSelect(values, mask),
    );
  },
  gather(draw, { tensor, values }) {
    const index = draw.index([values.shape[0]], values.shape[0]);
    return Entry.owning(
      tensor.indexSelect(0, index.data),
      reference.read(values, reference.slicesOf(values, 0, index)),
    );
  },
  scanInPlace(_, { values }, entry) {
    entry.tensor.cumsum_(0);
    entry.values = cumsum(values, 0, values.dtype);
  },
  mirrorInPlace(_, { tensor, values }, entry) {
    tensor.copy_(tensor.get("::-1"));
    entry.values = reference.flip(values, [0]);
  },
  addInPlace(draw, { tensor, values }, entry) {
    const index = draw.index([values.shape[0]], values.shape[0]);
    tensor.indexAdd_(0, index.data, tensor.clone());
    entry.values = reference.write(values, reference.slicesOf(values, 0, index), values.data, { reduce: "sum" });
  },
  placeInPlace(draw, { tensor, values }, entry) {
    const mask = draw.mask(values.shape);
    const source = { data: mask.data.filter(Boolean).map((_, i) => cast(i, values.dtype)) };
    tensor.maskedScatter_(sw.tensor(mask.data, { dtype: "bool", shape: mask.shape }), source.data);
    entry.values = reference.maskedScatter(values, mask, source);
  },
  borrow(_, { tensor, memory, cells }) {
    if (!tensor.isContiguous() || cells.data.length === 0) return;
    tensor.borrow((elements) => {
      STEPS.evict();
      elements.fill(typeof elements[0] === "bigint" ? 3n : 3, 0, 1);
    });
    memory[cells.data[0]] = 3n;
  },
  evict() {
    sw.configure({ heapBudget: 1024 });
    for (const _ of range(8)) sw.zeros([1000]);
  },
  dispose(_, { tensor }, entry) {
    tensor.dispose();
    entry.isDisposed = true;
  },
};

function expectAgreement(entry) {
  if (entry.isAlive) return expectSame(entry.tensor, entry.values);
  try {
    entry.tensor.toBytes();
  } catch (error) {
    if (error instanceof sw.DisposedError) return;
  }
  throw new Error("a disposed tensor did not say so");
}

export function runSequence(draw, length) {
  const entries = [];
  for (const _ of range(length)) {
    const alive = entries.filter(({ isAlive }) => isAlive);
    if (alive.length === 0 || draw.chance(8)) {
      const values = draw.values(draw.pick(["uint8", "int16", "int32", "int64"]), draw.shape(1));
      entries.push(Entry.owning(sw.tensor(values.data, { dtype: values.dtype, shape: values.shape }), values));
    } else {
      const entry = draw.pick(alive);
      const made = draw.pick(Object.values(STEPS))(draw, entry, entry);
      if (made) entries.push(made);
    }
    expectAgreement(draw.pick(entries));
  }
  entries.forEach(expectAgreement);
}
