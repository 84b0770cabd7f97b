/**
 * The positions of masks that the host cannot count. It can often tell from the other shapes how many there must be,
 * and then the device checks that. Otherwise there is room for every position, and those left over miss.
 */
import { ShapeError } from "../core/errors.ts";
import type { Shape } from "../core/shape.ts";
import type { CheckTask, Operand, Stored } from "../devices/device.ts";
import { nonzeroCount } from "../kernel/combiners.ts";
import type { Formula } from "../kernel/formulas.ts";
import { select, type Value } from "../kernel/ir.ts";
import { arrangementOf, type Placement } from "./addressing.ts";
import { operator } from "./operator.ts";
import { numbering } from "./sequence.ts";

/** The values to be written, which broadcast to what the indices select, or a gradient or a result, which does not. */
export interface Partner {
  readonly shape: Shape;
  readonly broadcasts: boolean;
}

export type Positions = [indices: readonly Stored[], placements: readonly Placement[], isSubscript: boolean];

/** The size that two sizes broadcast to, if they do. */
const broadcastSize: Formula = {
  name: "broadcastSize",
  apply: ([known], [count]) => [select(known.eq(1), count, known)],
};

/** Zero where `holds`, and otherwise a code for the count that is no index into one place. */
const codeUnless = (holds: Value, count: Value): Value[] => [select(holds, 0, count.add(1))];
const mustBroadcast: Formula = {
  name: "mustBroadcast",
  apply: ([count], [size]) => codeUnless(count.eq(size).or(count.eq(1)), count),
};
const mustEqual: Formula = { name: "mustEqual", apply: ([count], [size]) => codeUnless(count.eq(size), count) };

/** How many chosen elements come before the one for each step. Past the last step, more than there are. */
const rankOf: Formula = {
  name: "rankOf",
  apply: ([step], [count], [size]) => [select(step.lt(size), select(count.eq(1), 0, step), count)],
};
const below: Formula = { name: "below", apply: ([position], [size]) => [position.min(size.sub(1))] };

/** `length` positions for each mask. `known` is the size that the other indices have where these will lie. */
const listPositions = operator((plan, masks: readonly Operand[], known: number, length: number, isExact: boolean) => {
  const scalar = (formula: Formula, ...inputs: Operand[]): Operand =>
    plan.map(plan.allocate("int64", []), formula, ...inputs);
  // Each starts with a zero, and goes on with the number of chosen elements so far.
  const tallies = masks.map((mask) => {
    const tally = plan.fill(plan.allocate("int64", [mask.numel + 1]), 0);
    plan.scan([tally.narrow(0, 1, mask.numel)], nonzeroCount(mask.numel), [plan.reshape(mask, [mask.numel])], 0);
    return tally;
  });
  const counts = tallies.map((tally) => tally.select(0, tally.numel - 1));
  const size = counts.reduce((common, count) => scalar(broadcastSize, common, count), plan.constant(known, "int64"));
  const misfit =
    (what: string): CheckTask["fault"] =>
    (code) =>
      new ShapeError(`a mask chooses ${code - 1n} elements, which does not fit ${what}`);
  for (const count of counts) plan.require(scalar(mustBroadcast, count, size), misfit("the other indices"));
  if (isExact)
    plan.require(
      scalar(mustEqual, size, plan.constant(length, "int64")),
      misfit(`the size ${length} that the shapes call for`),
    );

  const steps = numbering(plan, [length], "int64");
  return tallies.map((tally, i) => {
    const [output, { numel }] = [plan.allocate("int64", [length]), masks[i]];
    if (numel === 0) return plan.fill(output, 0);
    const values = plan.map(plan.allocate("int64", [length]), rankOf, steps, counts[i], size);
    plan.search({
      output,
      values,
      starts: tally.select(0, 1).expand([length]),
      line: { size: numel, stride: 1 },
      isRight: true,
    });
    // It is enough for the first mask to miss.
    return i === 0 ? output : plan.map(output, below, output, plan.constant(numel, "int64"));
  });
});

export function foreseenPositions(
  rank: number,
  indices: readonly Stored[],
  masks: readonly Stored[],
  placements: readonly Placement[],
  isSubscript: boolean,
  { shape, broadcasts }: Partner,
): Positions {
  const shapes = indices.map((index) => (masks.includes(index) ? [Math.min(index.numel, 1)] : index.shape));
  const { common, remaining, position } = arrangementOf(rank, shapes, placements, isSubscript);
  const [known, given] = [common[common.length - 1], shape.at(position - remaining.length - 1) ?? 1];
  const isExact = known !== 1 || given !== 1 || !broadcasts;
  const length = known !== 1 ? known : isExact ? given : Math.max(...masks.map(({ numel }) => numel));
  const lists = [...listPositions(masks, known, length, isExact)];
  const first = indices.indexOf(masks[0]);
  const [dim, span, item, callersDim] = placements[first];
  return [
    indices.map((index) => (masks.includes(index) ? (lists.shift() as Stored) : index)),
    isExact ? placements : placements.with(first, [dim, span, item, callersDim, true]),
    isSubscript,
  ];
}
