/** Reducing runs of neighbouring elements. */

import { type DType, isInexact, requireOrdered, withoutHalves } from "../core/dtype.ts";
import { ArgumentError, DTypeError, formatList, ShapeError, type StridewiseError } from "../core/errors.ts";
import { range, sameList, unravel } from "../core/shape.ts";
import type { Operand } from "../devices/device.ts";
import { type Combiner, extremeValue, product, sum } from "../kernel/combiners.ts";
import { choose, divideByReal } from "../kernel/element.ts";
import type { Formula } from "../kernel/formulas.ts";
import { select } from "../kernel/ir.ts";
import { type Reduction, scatterConstant, startingValue } from "./accumulate.ts";
import { elements } from "./addressing.ts";
import { resultFor } from "./destination.ts";
import { operator } from "./operator.ts";
import type { Plan } from "./plan.ts";
import { scanInto } from "./scans.ts";
import { requireIndex } from "./selection.ts";
import { existingDim } from "./views.ts";

/** Zero for a value from `least` to `most`, and for any other a code that is no index into one place. */
const outside: Formula = {
  name: "outside",
  apply([given], [least], [most]) {
    const value = given.to("i64");
    return [
      select(value.ge(least).and(value.le(most)), 0, select(value.lt(0), value.sub(1), value.max(0).add(1).max(1))),
    ];
  },
};

function requireWithin(
  plan: Plan,
  values: Operand,
  least: Operand,
  most: Operand,
  fault: (value: bigint, where: string) => StridewiseError,
): void {
  const codes = plan.map(plan.allocate("int64", values.shape), outside, values, least, most);
  plan.require(codes, (code, position) =>
    fault(code < 0n ? code + 1n : code - 1n, formatList(unravel(position, values.shape))),
  );
}

/** Where each segment starts, and then where the last ends, once that is known to be in order and within `size`. */
function boundsOf(plan: Plan, given: Operand, kind: "lengths" | "offsets", size: number): Operand {
  const last = given.rank - 1;
  const count = given.shape[last];
  const bounds = plan.fill(plan.allocate("int64", given.shape.with(last, count + 1)), 0);
  const [starts, ends, most] = [
    bounds.narrow(last, 0, count),
    bounds.narrow(last, 1, count),
    plan.constant(size, "int64"),
  ];
  if (kind === "offsets") {
    plan.copy(ends, given);
    const rule = `offsets must not fall, and must lie from 0 to ${size}`;
    requireWithin(
      plan,
      given,
      starts,
      most,
      (value, where) => new ArgumentError(`offsets${where} is ${value}; ${rule}`),
    );
    return ends;
  }
  const zero = plan.fill(plan.allocate("int64", []), 0);
  requireWithin(
    plan,
    given,
    zero,
    most,
    (value, where) => new ArgumentError(`lengths${where} is ${value}, expected 0 to ${size}`),
  );
  plan.scan([ends], sum(given.dtype, "int64"), [given], last);
  const fault = (total: bigint): ShapeError =>
    new ShapeError(`the lengths add up to ${total}, but the dimension has size ${size}`);
  requireWithin(plan, bounds.narrow(last, count, 1), most, most, fault);
  return bounds;
}

/** A mask of `size` positions, set at each bound. */
function startsOf(plan: Plan, bounds: Operand, size: number): Operand {
  const last = bounds.rank - 1;
  const starts = plan.fill(plan.allocate("bool", bounds.shape.with(last, size + 1)), 0);
  scatterConstant(plan, starts, elements(plan, starts, last, bounds), 1);
  return starts.narrow(last, 0, size);
}

function combinerFor(reduce: Reduction, from: DType, to: DType): Combiner {
  if (reduce === "amax" || reduce === "amin")
    return extremeValue(reduce === "amax" ? "max" : "min", requireOrdered(from));
  return (reduce === "prod" ? product : sum)(from, to);
}

const lastPlace: Formula = { name: "lastPlace", apply: ([end]) => [end.sub(1)] };
const unlessEmpty: Formula = {
  name: "unlessEmpty",
  apply: (total, [start], [end], blank) => choose(end.eq(start), blank, total),
};
const average: Formula = {
  name: "average",
  apply: (total, start, end, blank) => divideByReal(unlessEmpty.apply(total, start, end, blank), end[0].sub(start[0])),
};

export const segmentReduce = operator(
  (
    plan,
    out: Operand | undefined,
    input: Operand,
    reduce: Reduction,
    given: Operand,
    kind: "lengths" | "offsets",
    givenDim: number,
  ) => {
    const dim = existingDim(input, givenDim);
    const { dtype, shape, rank } = input;
    requireIndex(given, kind);
    const isPerLine = given.rank === dim + 1 && sameList(given.shape.slice(0, dim), shape.slice(0, dim));
    if ((given.rank !== 1 && !isPerLine) || (kind === "offsets" && given.shape[given.rank - 1] === 0)) {
      const expected = `a vector, or the input's first ${dim} sizes and one more${kind === "offsets" ? ", not empty" : ""}`;
      throw new ShapeError(`${kind} has shape ${formatList(given.shape)}, expected ${expected}`);
    }
    if (reduce === "mean" && !isInexact(dtype))
      throw new DTypeError(`a mean cannot be ${dtype}; convert the input with to()`);

    const bounds = boundsOf(plan, given, kind, shape[dim]);
    const count = bounds.shape[bounds.rank - 1] - 1;
    const result = resultFor(plan, out, dtype, shape.with(dim, count));
    const alongDim = (operand: Operand): Operand =>
      range(rank - dim - 1).reduce((view) => view.unsqueeze(view.rank), operand);

    const [starts, ends] = [0, 1].map((first) => alongDim(bounds.narrow(bounds.rank - 1, first, count)));
    const wide = reduce === "mean" ? withoutHalves(dtype) : dtype;
    const combiner = combinerFor(reduce, dtype, wide);
    const totals = plan.allocate(wide, result.shape);
    const task = {
      output: totals,
      firsts: input.restride(result.shape, input.strides.with(dim, 0)),
      line: { size: shape[dim], stride: input.strides[dim], segments: count },
      starts: starts.expand(result.shape),
      ends: ends.expand(result.shape),
      // Added one after another, a long segment of 16-bit floats would drift in float32.
      combiner: reduce === "sum" && isInexact(dtype) ? sum(dtype, dtype, "f64") : combiner,
    };
    if (input.numel > 0 && !plan.reduceSegments(task)) {
      // A scan restarts with each segment, and is read at each one's end.
      const running = plan.allocate(wide, shape, input.denseStrides);
      scanInto(plan, [running], combiner, [input], [dim, false, false, alongDim(startsOf(plan, bounds, shape[dim]))]);
      const places = plan.map(plan.allocate("int64", ends.shape), lastPlace, ends);
      plan.gather(totals, running, elements(plan, running, dim, places.expand(result.shape)));
    }
    const blank = plan.fill(plan.allocate(wide, []), startingValue(reduce, wide));
    return plan.map(result, reduce === "mean" ? average : unlessEmpty, totals, starts, ends, blank);
  },
);
