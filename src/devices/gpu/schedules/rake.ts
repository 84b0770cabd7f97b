/**
 * Totals one state for each thread. Some threads each total a handful of the states, fewer total theirs, and so on.
 * Teams with no such thread sit idle, where in `scanGroup` every team takes every step.
 */
import { range } from "../../../core/shape.ts";
import type { Combiner, State } from "../../../kernel/combiners.ts";
import { GROUP_SIZE, type GridBuilder, TEAM_SIZE } from "../../../kernel/grid.ts";
import { type Formation, placeIn, StateTable, tableBytes } from "./prefix.ts";

/** Larger handfuls keep the other teams waiting, and smaller ones take more barriers. */
const MEMBERS = 4;

/** Each of the first `rakers` threads takes `members` neighbouring states of a line. */
interface Level {
  readonly rakers: number;
  readonly members: number;
  /** The entries from one member to the next. The padding keeps a team's threads in different banks. */
  readonly pitch: number;
}

function levelsOf(length: number, states: number = GROUP_SIZE): Level[] {
  if (length === 1) return [];
  const members = Math.min(length, MEMBERS);
  const rakers = states / members;
  return [{ rakers, members, pitch: rakers + TEAM_SIZE / members }, ...levelsOf(length / members, rakers)];
}

export function rakeBytes({ identity }: Combiner, length: number): number {
  return levelsOf(length).reduce((bytes, { members, pitch }) => bytes + tableBytes(identity, members * pitch), 0);
}

/** The totals of a formation's lines end up in the group's first threads, one in each. */
export function rake(k: GridBuilder, combiner: Combiner, { length, width }: Formation, own: State): State {
  const total = k.variables("raked", own);
  for (const { rakers, members, pitch } of levelsOf(length)) {
    const table = new StateTable(k, "raked", combiner, members * pitch);
    const raker = k.thread
      .shr(Math.log2(width * members))
      .mul(width)
      .add(k.thread.and(width - 1));
    const entry = placeIn(k, { length: members, width }).mul(pitch).add(raker);
    k.if(k.thread.lt(rakers * members), () => table.set(entry, total));
    k.barrier();
    k.if(k.thread.lt(rakers), () => {
      const [first, ...rest] = range(members).map((i) => k.variables("member", table.get(k.thread.add(i * pitch))));
      k.setAll(total, first);
      for (const state of rest) k.setAll(total, combiner.combine(total, state));
    });
  }
  return total;
}
