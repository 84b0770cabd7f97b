/** Scans of one state for each thread: across the lanes of a team, and across the teams of a group. */
import { range } from "../../../core/shape.ts";
import type { Combiner, State } from "../../../kernel/combiners.ts";
import { choose } from "../../../kernel/element.ts";
import { GROUP_SIZE, type GridBuilder, read, TEAM_SIZE } from "../../../kernel/grid.ts";
import { type Memory, sizeOf, type Value } from "../../../kernel/ir.ts";

/** Threads that are scanned together: `length` of them, with `width` such lines side by side. Both are powers of two. */
export interface Formation {
  readonly length: number;
  readonly width: number;
}

/** This thread's place along its line. */
export function placeIn(k: GridBuilder, { length, width }: Formation): Value {
  return k.thread.shr(Math.log2(width)).and(length - 1);
}

const pitchOf = ({ type }: Value): number => Math.max(sizeOf(type), 4);

/** A table has an array for each part of a state. An even length keeps the next one aligned. */
export function tableBytes(parts: State, entries: number): number {
  return parts.reduce((bytes, part) => bytes + pitchOf(part) * (entries + (entries % 2)), 0);
}

/** States in the memory of the group. */
export class StateTable {
  readonly #memory: Memory;

  constructor(
    private readonly k: GridBuilder,
    name: string,
    private readonly combiner: Combiner,
    private readonly entries: number,
  ) {
    this.#memory = k.shared(name, tableBytes(combiner.identity, entries));
  }

  get(entry: Value): State {
    return this.combiner.identity.map(({ type }, part) => read(this.#memory, type, this.#offsetOf(entry, part)));
  }

  set(entry: Value, state: State): void {
    for (const [part, value] of state.entries()) this.k.write(this.#memory, this.#offsetOf(entry, part), value);
  }

  #offsetOf(entry: Value, part: number): Value {
    const { identity } = this.combiner;
    return entry.mul(pitchOf(identity[part])).add(tableBytes(identity.slice(0, part), this.entries));
  }
}

function stateBehind(k: GridBuilder, state: State, lanes: number): State {
  return state.map((part) => k.readLane(part, k.lane.sub(lanes)));
}

/** The inclusive scan of a formation that lies within a team. */
export function scanTeam(k: GridBuilder, { combine }: Combiner, formation: Formation, own: State): State {
  let state: State = k.variables("inclusive", own);
  for (let distance = 1; distance < formation.length; distance *= 2) {
    const joined = combine(stateBehind(k, state, distance * formation.width), state);
    state = k.variables("inclusive", choose(placeIn(k, formation).ge(distance), joined, state));
  }
  return state;
}

export interface Prefixes {
  readonly exclusive: State;
  readonly inclusive: State;
}

/** What comes before each thread's own state in its line, without and with it. */
export function scanGroup(k: GridBuilder, combiner: Combiner, formation: Formation, own: State): Prefixes {
  const { identity, combine } = combiner;
  const { length, width } = formation;
  const inTeam = { length: Math.min(length, Math.max(TEAM_SIZE / width, 1)), width };
  const inclusive = scanTeam(k, combiner, inTeam, own);
  const place = placeIn(k, inTeam);
  const exclusive = inTeam.length > 1 ? choose(place.eq(0), identity, stateBehind(k, inclusive, width)) : identity;
  if (inTeam.length === length) return { exclusive, inclusive };

  // Each stretch of a line that one team holds leaves its total in a table.
  const stretches = { length: length / inTeam.length, width: inTeam.length * width };
  const totals = new StateTable(k, "totals", combiner, GROUP_SIZE / inTeam.length);
  const stretch = k.let("stretch", placeIn(k, stretches));
  const entry = k.let(
    "entry",
    k.thread
      .shr(Math.log2(stretches.width))
      .mul(width)
      .add(k.thread.and(width - 1)),
  );
  k.if(place.eq(inTeam.length - 1), () => totals.set(entry, inclusive));
  k.barrier();
  const first = k.let("firstEntry", entry.sub(stretch.mul(width)));
  const before = k.variables("before", identity);
  for (const i of range(stretches.length - 1)) {
    const total = totals.get(first.add(i * width));
    k.if(stretch.gt(i), () => k.setAll(before, i === 0 ? total : combine(before, total)));
  }
  return { exclusive: combine(before, exclusive), inclusive: combine(before, inclusive) };
}
