/**
 * Following indices. Each is checked as it is read, so a kernel stays inside its tensors whatever was checked before.
 * The last streams of such a kernel are the lookups': for each, its index and that index's own row-major position.
 */
import { widthOf } from "../../../core/dtype.ts";
import type { Loop } from "../../../core/loops.ts";
import { contiguousStrides, numelOf } from "../../../core/shape.ts";
import { unravel, wrappedPlace } from "../../../kernel/bounds.ts";
import type { GridBuilder } from "../../../kernel/grid.ts";
import { type Memory, sizeOf, type Value } from "../../../kernel/ir.ts";
import type { Indexed, Lookup } from "../../device.ts";
import { counterOf, type Stream, streamOf } from "../../streams.ts";
import type { Verdict } from "../ledger.ts";
import { type Bound, Extent, Given } from "../spec.ts";
import { reportFault } from "../status.ts";
import { type Axis, axesOf, fetch, type Port, scalarPort } from "./ports.ts";
import type { Step } from "./walk.ts";

/** The places that one or more indices choose among, in row-major order, and how far each moves the operand. */
export interface Places {
  readonly count: Given;
  readonly sizes: readonly Extent[];
  readonly strides: readonly Given[];
}

export interface LookupSpec {
  readonly index: Port;
  readonly places: Places;
}

export function placesOf(axes: readonly Axis[]): Places {
  return {
    count: new Given(numelOf(axes.map(({ size }) => size))),
    sizes: axes.slice(1).map(({ size }) => new Extent(Math.max(size, 1))),
    strides: axes.map(({ stride }) => new Given(stride)),
  };
}

export function shiftOf({ sizes, strides }: Bound<Places>, place: Value): Value {
  return unravel(place, sizes)
    .map((coordinate, axis) => coordinate.mul(strides[axis]))
    .reduce((a, b) => a.add(b));
}

/** The host's side of the lookups of one task. */
export class Lookups {
  readonly streams: readonly Stream[];
  readonly verdicts: readonly Verdict[];
  /** Every way in which they move the indexed operand. */
  readonly axes: readonly Axis[];

  readonly #axes: readonly (readonly Axis[])[];

  constructor({ base, lookups }: Indexed) {
    const width = widthOf(base.dtype);
    this.#axes = lookups.map(({ axes }) => axes.map(({ size, stride }) => ({ size, stride: stride * width })));
    this.axes = this.#axes.flat();
    this.streams = lookups.flatMap(({ index }) => {
      const { shape } = index.unexpand();
      return [streamOf(index), counterOf(contiguousStrides(shape).map((stride, dim) => (shape[dim] > 1 ? stride : 0)))];
    });
    this.verdicts = lookups.map(verdictOf);
  }

  get placeCount(): number {
    return numelOf(this.axes.map(({ size }) => size));
  }

  standStillAlong({ strides }: Loop): boolean {
    return strides.slice(-this.streams.length).every((stride) => stride === 0);
  }

  specs(loops: readonly Loop[]): LookupSpec[] {
    const first = loops[0].strides.length - this.streams.length;
    return this.#axes.map((axes, i) => ({
      index: scalarPort(this.streams[2 * i], axesOf(loops, first + 2 * i)),
      places: placesOf(axes),
    }));
  }
}

function verdictOf({ index, check }: Lookup): Verdict {
  return (bits, position) => check.fault(BigInt[index.dtype === "uint64" ? "asUintN" : "asIntN"](64, bits), position);
}

/** A step whose indices have been read. It is live only if all are good. */
export interface Followed extends Step {
  /** The bytes by which they move the indexed operand. */
  readonly shift: Value;
  /** The number of the place that they choose together. */
  readonly place: Value;
}

export function follow(
  k: GridBuilder,
  lookups: Bound<readonly LookupSpec[]>,
  steps: readonly Step[],
  status: Memory,
): Followed[] {
  const streamOfLookup = (i: number): number => steps[0].offsets.length - 2 * (lookups.length - i);
  const indices = steps.map(({ offsets, isLive }) =>
    lookups.map(({ index }, i) => fetch(k, index, offsets[streamOfLookup(i)], isLive)[0][0]),
  );
  return steps.map(({ offsets, isLive: wasLive }, step) => {
    let [isLive, shift, place] = [wasLive, k.index(0), k.index(0)];
    for (const [i, { places }] of lookups.entries()) {
      const index = indices[step][i];
      const size = sizeOf(index.type) === 8 ? places.count.to("u64") : places.count;
      const own = k.let("place", wrappedPlace(index, size));
      k.if(wasLive.and(own.ge(size)), () => reportFault(k, status, i, offsets[streamOfLookup(i) + 1], index));
      isLive = isLive.and(own.lt(size));
      shift = shift.add(shiftOf(places, k.index(own)));
      place = place.mul(places.count).add(k.index(own));
    }
    return { offsets, isLive: k.let("isGood", isLive), shift, place };
  });
}
