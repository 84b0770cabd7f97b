/** A nest of loops, flattened: a thread turns a position into the offset of every stream. */
import { type Loop, singleStep } from "../../../core/loops.ts";
import { powerAbove, range } from "../../../core/shape.ts";
import { unravel } from "../../../kernel/bounds.ts";
import { GROUP_SIZE, type GridBuilder } from "../../../kernel/grid.ts";
import type { Value } from "../../../kernel/ir.ts";
import { type Stream, stepsOf } from "../../streams.ts";
import { tuning } from "../../tuning.ts";
import { type Phases, VECTOR_BYTES } from "../runtime.ts";
import { type Bound, Extent, Given } from "../spec.ts";
import { type Axis, widestLanes } from "./ports.ts";

export interface Walk {
  readonly count: Given;
  /** Those of every loop but the outermost. */
  readonly sizes: readonly Extent[];
  /** For each stream, its stride along each loop. */
  readonly strides: readonly (readonly Given[])[];
}

export function walkOf(given: readonly Loop[], streamCount = given[0].strides.length): Walk {
  const moving = given.filter(({ size }) => size !== 1);
  const loops = moving.length > 0 ? moving : [singleStep(streamCount)];
  return {
    count: new Given(stepsOf(loops)),
    sizes: loops.slice(1).map(({ size }) => new Extent(size)),
    strides: range(streamCount).map((stream) => loops.map(({ strides }) => new Given(strides[stream]))),
  };
}

/** The loop whose every step takes `block` steps of `loop`. */
export function inBlocks({ size, strides, role }: Loop, block: number): Loop {
  return { size: Math.ceil(size / block), strides: strides.map((stride) => stride * block), role };
}

/** The loops of threads that each take `lanes` steps of the innermost. */
export const byLanes = (loops: readonly Loop[], lanes: number): Loop[] =>
  loops.with(-1, inBlocks(loops[loops.length - 1], lanes));

/** The expression of each stream's offset, counting from `origin`. */
export function offsetsAt(
  k: GridBuilder,
  { sizes, strides }: Bound<Walk>,
  position: Value,
  origin?: readonly Value[],
): Value[] {
  const coordinates = k.variables("coordinate", unravel(position, sizes));
  return strides.map((steps, stream) =>
    steps.reduce((offset, stride, loop) => offset.add(coordinates[loop].mul(stride)), origin?.[stream] ?? k.index(0)),
  );
}

/** One of the positions that a thread visits. Past the end it is not live, and its offsets must not be followed. */
export interface Step {
  readonly isLive: Value;
  readonly offsets: readonly Value[];
}

export function stepAt(k: GridBuilder, walk: Bound<Walk>, position: Value, origin?: readonly Value[]): Step {
  const at = k.let("position", position);
  return { isLive: k.let("isLive", at.lt(walk.count)), offsets: offsetsAt(k, walk, at, origin) };
}

/** A walk that is divided among all the threads of a launch, each taking `steps` positions. */
export interface Spread {
  readonly walk: Walk;
  readonly steps: number;
}

/** `bytes` is what one step loads. A small launch keeps to one step, which compiles sooner and fills more of the card. */
export function spreadOf(loops: readonly Loop[], bytes: number): Spread {
  const filling = powerAbove(tuning.bytesInFlight / bytes);
  return { walk: walkOf(loops), steps: stepsOf(loops) < tuning.fullGrid ? 1 : Math.min(filling, tuning.mostSteps) };
}

export const groupsOf = ({ walk, steps }: Spread): number => Math.ceil(walk.count.given / (GROUP_SIZE * steps));

/** Neighbouring threads take neighbouring positions, so that their accesses merge. */
export function stepsIn(k: GridBuilder, { walk, steps }: Bound<Spread>, isBackwards = false): Step[] {
  const first = k.let(
    "first",
    k
      .index(k.group)
      .mul(GROUP_SIZE * steps)
      .add(k.index(k.thread)),
  );
  return range(steps).map((i) => {
    const position = first.add(i * GROUP_SIZE);
    return stepAt(k, walk, isBackwards ? walk.count.sub(1).sub(position) : position);
  });
}

/** Has one thread take a whole walk in order, `steps` positions at a time. */
export function walkInOrder(
  k: GridBuilder,
  walk: Bound<Walk>,
  steps: number,
  origin: readonly Value[],
  visit: (steps: Step[]) => void,
): void {
  const done = k.variable("done", k.index(0));
  k.while(done.lt(walk.count), () => {
    visit(range(steps).map((i) => stepAt(k, walk, done.add(i), origin)));
    k.set(done, done.add(steps));
  });
}

/** How many lanes to give each thread, so that `leader`, one of `streams`, moves in whole vectors. */
export function lanesFor(
  leader: Stream,
  axes: readonly Axis[],
  streams: readonly Stream[],
  count: number,
  phases: Phases,
): number {
  const most = VECTOR_BYTES / Math.max(...streams.map(({ width }) => width));
  return count < tuning.fullGrid ? 1 : widestLanes(leader, axes, most, phases);
}
