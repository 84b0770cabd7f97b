/** Scans and reductions with one thread for each line, which it takes in order. */
import type { Combiner } from "../../../kernel/combiners.ts";
import { GROUP_SIZE } from "../../../kernel/grid.ts";
import type { Value } from "../../../kernel/ir.ts";
import type { Given, Schedule } from "../spec.ts";
import { deposit, fetch, type Port } from "./ports.ts";
import { carryInto, leaveTotal, type Relay } from "./relay.ts";
import { stepAt, type Walk, walkInOrder } from "./walk.ts";

/** The streams are the outputs, the inputs, and then a counter of the position along the line. */
export interface LineSpec {
  readonly combiner: Combiner;
  readonly reduces: boolean;
  readonly lines: Walk;
  readonly line: Walk;
  readonly steps: number;
  readonly outputs: readonly Port[];
  readonly inputs: readonly Port[];
  /** If set, `line` is only a piece of one that has this length. The outermost loop of `lines` then runs along it. */
  readonly pieces: { readonly relay: Relay; readonly length: Given } | undefined;
}

export const lineSchedule: Schedule<LineSpec> = {
  name: "scanLines",
  write(k, { combiner, reduces, lines, line, steps: count, outputs, inputs, pieces }) {
    const number = k.let(
      "number",
      k
        .index(k.group)
        .mul(GROUP_SIZE)
        .add(k.index(k.thread))
        .add(pieces?.relay.first ?? 0),
    );
    const own = stepAt(k, lines, number);
    k.if(own.isLive.not(), () => k.return());
    const origin = k.variables("origin", own.offsets);
    const totals = pieces?.relay.totals;
    const running = k.variables(
      "running",
      pieces && !totals ? carryInto(k, pieces.relay, number, combiner) : combiner.identity,
    );
    const present = (offsets: readonly Value[]): void => {
      for (const [i, element] of combiner.finish(running).entries()) deposit(k, outputs[i], offsets[i], [element]);
    };
    const walk = pieces
      ? { ...line, count: k.let("count", pieces.length.sub(origin[origin.length - 1]).min(line.count)) }
      : line;
    walkInOrder(k, walk, count, origin, (steps) => {
      const elements = steps.map(({ offsets, isLive }) =>
        inputs.map((port, i) => fetch(k, port, offsets[outputs.length + i], isLive)[0]),
      );
      for (const [i, { offsets, isLive }] of steps.entries()) {
        k.if(isLive, () => {
          k.setAll(running, combiner.combine(running, combiner.lift(elements[i], offsets[offsets.length - 1])));
          if (!reduces && !totals) present(offsets);
        });
      }
    });
    if (pieces && totals) leaveTotal(k, pieces.relay, number, running);
    else if (reduces) present(origin);
  },
};
