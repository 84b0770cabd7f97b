// Random arguments for the property tests. fast-check draws and shrinks the structure; one seed gives the values.
import * as fc from "fast-check";
import * as sw from "../../src/index.ts";
import { build, coordinatesOf, numelOf, range } from "./reference/indexing.ts";
import { cast, decode, encode, INTEGERS, isSame, widthOf } from "./values.ts";

export function seededRandom(seed) {
  let state = seed >>> 0;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return (Math.imul(state ^ (state >>> 15), 0x2c1b3c6d) >>> 0) / 2 ** 32;
  };
}

/** Lengths on both sides of every vector length, of a mask word, and of a band of a scan. */
const SIZES = [1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 33, 63, 64, 65, 67, 130, 257];
const SPECIALS = [Number.NaN, Infinity, -Infinity, -0, 0];
const FILLER = 0x5a;

const unbiasedBelow = (count) => fc.noBias(fc.nat(count - 1));

/** The checks that wait for a device which cannot be read at once. */
const pending = [];

/** Hands `check` the tensors, or as soon as it can, their copies on the CPU. */
function whenRead(tensors, check) {
  if (tensors.every(({ device }) => device !== "webgpu")) check(...tensors);
  else pending.push(Promise.all(tensors.map((tensor) => tensor.download())).then((copies) => check(...copies)));
}

/** `result` is a tensor, or a promise of one. */
export function expectSame(result, expected, tolerance = 0) {
  const check = (tensor) => compare(tensor, expected, tolerance);
  if (result instanceof Promise) pending.push(result.then((tensor) => tensor.download()).then(check));
  else whenRead([result], check);
}

/** Either may be a promise. For draws that wait. */
export function expectSameBytes(...results) {
  const bytesOf = async (result) => (await (await result).download()).toBytes();
  const check = ([a, b]) => {
    if (Buffer.compare(a, b) !== 0) throw new Error("the bytes differ");
  };
  pending.push(Promise.all(results.map(bytesOf)).then(check));
}

function compare(tensor, expected, tolerance) {
  const form = ({ dtype, shape }) => `${dtype} [${shape}]`;
  if (form(tensor) !== form(expected)) throw new Error(`got ${form(tensor)}, expected ${form(expected)}`);
  const actual = decode(tensor.toBytes(), tensor.dtype);
  const wrong = expected.data.findIndex((value, i) => !isSame(actual[i], value, tolerance));
  if (wrong < 0) return;
  const show = (value) =>
    typeof value === "object" ? `${show(value.re)} + ${show(value.im)}i` : Object.is(value, -0) ? "-0" : value;
  throw new Error(
    `${form(tensor)} has ${show(actual[wrong])} at [${coordinatesOf(wrong, tensor.shape)}], expected ${show(expected.data[wrong])}`,
  );
}

export class Draw {
  /** Every storage made, with the bytes that it must still hold outside any view that was written. */
  placed = [];

  constructor(generate, mostElements, device) {
    this.device = device;
    this.generate = generate;
    this.mostElements = mostElements;
    this.random = seededRandom(generate(fc.nat));
  }

  /** The name of an operator's form that works on this device. */
  waiting(name) {
    return this.device === "webgpu" && `${name}Async` in sw.Tensor.prototype ? `${name}Async` : name;
  }

  below(count) {
    return this.generate(unbiasedBelow, count);
  }

  pick(choices) {
    return choices[this.below(choices.length)];
  }

  chance(odds) {
    return this.below(odds) === odds - 1;
  }

  shuffled(list) {
    const left = [...list];
    return list.map(() => left.splice(this.below(left.length), 1)[0]);
  }

  /** Now and then empty. Otherwise one dimension often grows to use the elements allowed. */
  shape(leastRank = 0) {
    const rank = Math.max(leastRank, this.pick([1, 2, 2, 2, 3, 3, 4, 0]));
    const shape = [];
    for (const _ of range(rank))
      shape.push(this.pick(SIZES.filter((size) => size * numelOf(shape) <= this.mostElements)));
    if (rank > 0 && !this.chance(3))
      shape[0] *= Math.ceil((this.mostElements / numelOf(shape)) * (0.3 + 0.7 * this.random()));
    if (rank > 0 && this.chance(25)) shape[0] = 0;
    return this.shuffled(shape);
  }

  /** A shape that broadcasts to `shape`. */
  within(shape) {
    return this.chance(3)
      ? shape.slice(this.below(shape.length + 1)).map((size) => (this.chance(3) ? 1 : size))
      : shape;
  }

  /** Sometimes constant along some dimensions, so that `place` can broadcast it. */
  filled(dtype, shape, next, mayRepeat = true) {
    const repeats = mayRepeat && this.chance(4);
    const core = build(
      dtype,
      shape.map((size) => (repeats && this.chance(2) ? Math.min(size, 1) : size)),
      next,
    );
    return {
      ...build(
        dtype,
        shape,
        (where) => core.data[core.shape.reduce((i, size, dim) => i * size + (where[dim] % size), 0)],
      ),
      core,
    };
  }

  /**
   * Floats are such that sums, or with `kind` "factors" products, are exact however they are grouped. So results can
   * be compared bit for bit.
   */
  values(dtype, shape, kind = "terms") {
    const { random } = this;
    const oneOf = (choices) => choices[Math.floor(random() * choices.length)];
    const specialOdds = /float/.test(dtype) && kind !== "finite" && this.chance(4) ? 3 / (numelOf(shape) + 3) : 0;
    const zeroOdds = this.pick([0, 0, 0.5, 0.97]);
    const next = () => {
      if (random() < specialOdds) return oneOf(SPECIALS);
      if (kind === "factors" && /float/.test(dtype))
        return random() < 20 / (numelOf(shape) + 20) ? oneOf([2, 0.5]) : oneOf([1, -1]);
      if (kind === "factors") return /complex/.test(dtype) ? oneOf([1, -1, { re: 0, im: 1 }]) : oneOf([1, 1, -1, 3]);
      if (random() < zeroOdds) return 0;
      if (dtype === "bool") return random() < 0.5;
      if (/int/.test(dtype))
        return (BigInt(Math.floor((random() - 0.5) * 2 ** 32)) << BigInt(oneOf([0, 0, 32]))) >> BigInt(oneOf([0, 28]));
      const [re, im] = [random(), random()].map((unit) => Math.floor(unit * 33 - 16) / 4);
      return /complex/.test(dtype) ? { re, im } : re;
    };
    return this.filled(dtype, shape, () => cast(next(), dtype), kind !== "factors");
  }

  mask(shape) {
    const density = this.pick([0.5, 0.02, 0.25, 0.9, 1, 0]);
    return this.filled("bool", shape, () => this.random() < density);
  }

  index(shape, size) {
    const holds = (dtype) => size < 2 ** (8 * widthOf(dtype) - 1);
    const dtype = this.pick(["int64", "int64", "int32", ...INTEGERS.filter(holds)]);
    const negativeOdds = dtype[0] === "u" ? 0 : this.pick([0, 0, 0.01, 0.5]);
    const power = this.pick([1, 1, 6]);
    return this.filled(dtype, shape, () =>
      BigInt(Math.floor(this.random() ** power * size) - (this.random() < negativeOdds ? size : 0)),
    );
  }

  /** A view that holds `reference`, and may be offset, permuted, stepped, reversed and, unless written, broadcast. */
  place(reference, isWritten = false) {
    const { dtype, shape, data } = (!isWritten && reference.core) || reference;
    const isPlain = !this.chance(2);
    const strides = [];
    let [room, offset] = [1, this.below(4)];
    const lead = offset;
    for (const dim of isPlain || this.chance(2) ? range(shape.length).reverse() : this.shuffled(range(shape.length))) {
      const step = isPlain ? 1 : this.pick([1, 1, 1, 1, 2, -1, -1, 3]);
      strides[dim] = room * step;
      if (step < 0) offset += room * Math.max(shape[dim] - 1, 0);
      room *= Math.abs(step) * Math.max(shape[dim], 1) + (!isPlain && this.chance(6) ? 1 : 0);
    }

    const width = widthOf(dtype);
    const cells = data.map((_, i) =>
      coordinatesOf(i, shape).reduce((cell, coordinate, dim) => cell + coordinate * strides[dim], offset),
    );
    const spread = (bytes, into) => {
      for (const [i, cell] of cells.entries())
        for (let byte = 0; byte < width; byte++) into[cell * width + byte] = bytes[i * width + byte];
      return into;
    };
    const bytes = spread(encode(data, dtype), new Uint8Array((lead + room + 3) * width).fill(FILLER));
    const storage = sw.fromBytes(bytes, { dtype, device: this.device });
    const view = storage.asStrided(shape, strides, offset);
    this.placed.push({ storage, view, expected: (read) => (isWritten ? spread(read.toBytes(), bytes) : bytes) });
    return isWritten ? view : view.expand(reference.shape);
  }

  /** A destination full of other values. */
  out({ dtype, shape }) {
    return this.place(
      build(dtype, shape, () => cast(7, dtype)),
      true,
    );
  }

  expectNothingElseChanged() {
    for (const { storage, view, expected } of this.placed) {
      whenRead([storage, view], (whole, part) => {
        if (Buffer.compare(whole.toBytes(), expected(part)) !== 0)
          throw new Error("bytes outside the destination changed");
      });
    }
  }
}

/**
 * Runs `test(draw)` on seeded draws, and must be awaited. Set STRIDEWISE_SEED and STRIDEWISE_RUNS (a factor)
 * to search further.
 */
export function forAllDraws({ runs, mostElements, device = "cpu", waits = device === "webgpu" }, test) {
  const attempt = (generate) => {
    const draw = new Draw(generate, mostElements, device);
    test(draw);
    draw.expectNothingElseChanged();
  };
  // No scope can span a wait, so these tensors are left to the garbage collector.
  const property = waits
    ? fc.property(fc.gen(), async (generate) => {
        attempt(generate);
        await Promise.all(pending.splice(0));
      })
    : fc.property(fc.gen(), (generate) => sw.scope(() => attempt(generate)));
  return fc.assert(property, {
    seed: Number(process.env.STRIDEWISE_SEED ?? 1),
    numRuns: runs * Number(process.env.STRIDEWISE_RUNS ?? 1),
    endOnFailure: mostElements > 5000 || device !== "cpu",
  });
}
