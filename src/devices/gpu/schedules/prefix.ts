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

/** The part of a formation that one team holds. */
export const withinTeam = ({ length, width }: Formation): Formation => ({
  length: Math.min(length, Math.max(TEAM_SIZE / width, 1)),
  width,
});

/** The total of what earlier teams hold of this thread's line, given the inclusive scan within each. */
function beforeTeam(k: GridBuilder, combiner: Combiner, formation: Formation, inclusive: State): State {
  const { length, width } = formation;
  const inTeam = withinTeam(formation);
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
  k.if(placeIn(k, inTeam).eq(inTeam.length - 1), () => totals.set(entry, inclusive));
  k.barrier();
  const first = k.let("firstEntry", entry.sub(stretch.mul(width)));
  const before = k.variables("before", combiner.identity);
  for (const i of range(stretches.length - 1)) {
    const total = totals.get(first.add(i * width));
    k.if(stretch.gt(i), () => k.setAll(before, i === 0 ? total : combiner.combine(before, total)));
  }
  return before;
}

/**
 * What comes before each of a thread's states in its line, without and with it. Along the line, all of a team's states
 * of one round come before those of its next.
 */
export function scanGroup(
  k: GridBuilder,
  combiner: Combiner,
  formation: Formation,
  rounds: readonly State[],
): Prefixes[] {
  const { identity, combine } = combiner;
  const inTeam = withinTeam(formation);
  const after = (before: State | undefined, own: Prefixes): Prefixes =>
    before ? { exclusive: combine(before, own.exclusive), inclusive: combine(before, own.inclusive) } : own;

  const lastLane = k.lane.or((inTeam.length - 1) * inTeam.width);
  let latest: Prefixes | undefined;
  const prefixes = rounds.map((own) => {
    const inclusive = scanTeam(k, combiner, inTeam, own);
    const exclusive =
      inTeam.length > 1
        ? choose(placeIn(k, inTeam).eq(0), identity, stateBehind(k, inclusive, inTeam.width))
        : identity;
    const earlierRounds = latest?.inclusive.map((part) => k.readLane(part, lastLane));
    latest = after(earlierRounds, { exclusive, inclusive });
    return latest;
  });
  if (inTeam.length === formation.length) return prefixes;
  const before = beforeTeam(k, combiner, formation, (latest as Prefixes).inclusive);
  return prefixes.map((own) => after(before, own));
}
