/**
 * How the tiles of one long line learn what came before them where no group may wait for another. One launch leaves
 * each tile's total in a table, a scan of that table makes carries of them, and a last launch starts from those.
 */
import { widthOf } from "../../../core/dtype.ts";
import type { Combiner, State } from "../../../kernel/combiners.ts";
import { choose } from "../../../kernel/element.ts";
import type { GridBuilder } from "../../../kernel/grid.ts";
import type { Value } from "../../../kernel/ir.ts";
import type { Bound, Given } from "../spec.ts";
import { deposit, fetch, type Port } from "./ports.ts";

export interface Relay {
  /** Whether this is the first launch. */
  readonly totals: boolean;
  /** For each part of a state, a table with an entry for each column of each tile. */
  readonly parts: readonly Port[];
  readonly width: number;
  /** A tile may count as this many, one after another, so that its teams need not wait for each other. */
  readonly legs: number;
  /** How many lines of tiles there are, and the numbers of the launch's first and last tiles. */
  readonly chains: Given;
  readonly first: Given;
  readonly last: Given;
}

/** The combiner whose inputs and outputs are the parts of another's states. */
export function onStates({ name, grouping, isCostly, identity, combine }: Combiner): Combiner {
  return {
    name: `states of ${name}`,
    grouping,
    isCostly,
    identity,
    combine,
    lift: (parts) => parts.flat(),
    finish: (state) => state.map((part) => [part]),
  };
}

const entryOf = (k: GridBuilder, { width }: Bound<Relay>, tile: Value): Value =>
  tile.mul(width).add(k.index(k.thread.and(width - 1)));

/** For one thread in each column to call. */
export function leaveTotal(k: GridBuilder, relay: Bound<Relay>, tile: Value, total: State): void {
  for (const [i, part] of relay.parts.entries())
    deposit(k, part, entryOf(k, relay, tile).mul(widthOf(part.dtype)), [[total[i]]]);
}

export function carryInto(k: GridBuilder, relay: Bound<Relay>, tile: Value, { identity }: Combiner): State {
  const [follows, entry] = k.variables("previous", [tile.ge(relay.chains), entryOf(k, relay, tile.sub(relay.chains))]);
  return choose(
    follows,
    relay.parts.map((part) => fetch(k, part, entry.mul(widthOf(part.dtype)), follows)[0][0]),
    identity,
  );
}
