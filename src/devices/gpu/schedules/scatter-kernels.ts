/** The kernels that follow a scatter's indices. Their streams are the target, the inputs, any table's, and the lookups'. */
import { widthOf } from "../../../core/dtype.ts";
import { computedType, type Element, storedType } from "../../../kernel/element.ts";
import type { Update } from "../../../kernel/formulas.ts";
import type { GridBuilder } from "../../../kernel/grid.ts";
import { type Memory, select, type Value } from "../../../kernel/ir.ts";
import type { Bound, Schedule } from "../spec.ts";
import { ifStillNews, updateAtomically } from "./atomics.ts";
import { type Followed, follow, type LookupSpec } from "./lookups.ts";
import { byLane, deposit, fetch, type Port } from "./ports.ts";
import { type Spread, type Step, stepsIn, walkInOrder } from "./walk.ts";

export interface TableSpec {
  readonly spread: Spread;
  readonly lookups: readonly LookupSpec[];
  /** The number of the first of its two streams: its own, and a count of the updates that may meet, in their order. */
  readonly tableStream: number;
  readonly table: Port;
}

/** Where a table with an entry for each place has this update's, and the claim that the update puts there. */
function claimOf(
  k: GridBuilder,
  table: Bound<Port>,
  stream: number,
  { offsets, place }: Followed,
): [offset: Value, claim: Value] {
  return [
    k.let("entry", offsets[stream].add(place.mul(widthOf(table.dtype)))),
    offsets[stream + 1].add(1).to(storedType(table.dtype)),
  ];
}

/** Leaves in each place's entry the claim of the last update to go there. */
export const claimSchedule: Schedule<TableSpec> = {
  name: "claim",
  write(k, { spread, lookups, table, tableStream }, status) {
    // The last updates go first, so that most of those to a crowded place can see that they have lost.
    const steps = follow(k, lookups, stepsIn(k, spread, true), status);
    const claims = steps.map((step) => {
      const [offset, claim] = claimOf(k, table, tableStream, step);
      return { offset, claim, known: select(step.isLive, fetch(k, table, offset, step.isLive)[0][0], claim) };
    });
    for (const { offset, claim, known } of claims) {
      ifStillNews(
        k,
        table.memory,
        offset,
        known,
        (standing) => standing.lt(claim),
        () => k.atomic("max", table.memory, offset, claim),
      );
    }
  },
};

/** Lists each update's place, to be sorted. */
export const placeSchedule: Schedule<TableSpec> = {
  name: "listPlaces",
  write(k, { spread, lookups, table, tableStream }, status) {
    for (const { offsets, place, isLive } of follow(k, lookups, stepsIn(k, spread), status)) {
      k.if(isLive, () => deposit(k, table, offsets[tableStream], [[place]]));
    }
  },
};

export interface ScatterSpec {
  readonly spread: Spread;
  /** If set, each thread takes all these updates, in order and so many at a time. */
  readonly sequence: Spread | undefined;
  readonly lookups: readonly LookupSpec[];
  readonly target: Port;
  readonly inputs: readonly Port[];
  readonly update: Update | undefined;
  /** If set, only the updates whose claims stand here are made. */
  readonly claims: Port | undefined;
}

function applyUpdates(k: GridBuilder, spec: Bound<ScatterSpec>, given: readonly Step[], status: Memory): void {
  const { sequence, lookups, target, inputs, update, claims } = spec;
  const fetchInputs = ({ offsets, isLive }: Step): Element[][] =>
    inputs.map((port, i) => fetch(k, port, offsets[i + 1], isLive));
  const operands = given.map(fetchInputs);
  const steps = follow(k, lookups, given, status);
  const areWanted = steps.map((step) => {
    if (claims === undefined) return step.isLive;
    const [offset, claim] = claimOf(k, claims, inputs.length + 1, step);
    return fetch(k, claims, offset, step.isLive)[0][0].eq(claim).and(step.isLive);
  });

  const places = steps.map(({ offsets, shift }) => k.let("at", offsets[0].add(shift)));
  if (update && !sequence) {
    const termOf = (i: number): Element =>
      update.term(computedType(target.dtype), ...operands[i].map(([element]) => element));
    updateAtomically(
      k,
      update,
      target.memory,
      places.map((offset, i) => ({ isLive: areWanted[i], offset, term: k.variables("term", termOf(i)) })),
    );
    return;
  }
  for (const [i, at] of places.entries()) {
    k.if(areWanted[i], () =>
      deposit(
        k,
        target,
        at,
        update ? byLane(target.lanes, [fetch(k, target, at), ...operands[i]], update.apply) : operands[i][0],
      ),
    );
  }
}

/** Without a sequence, updates are atomic and have one lane. */
export const scatterSchedule: Schedule<ScatterSpec> = {
  name: "scatter",
  write(k, spec, status) {
    const { spread, sequence } = spec;
    const steps = stepsIn(k, spread);
    if (sequence === undefined) return applyUpdates(k, spec, steps, status);
    k.if(steps[0].isLive.not(), () => k.return());
    const origin = k.variables("origin", steps[0].offsets);
    walkInOrder(k, sequence.walk, sequence.steps, origin, (batch) => applyUpdates(k, spec, batch, status));
  },
};
