/** Scatters that combine what meets in one place. */

import { counterDType, type DType, isComplex, isInteger, widthOf, withoutHalves } from "../core/dtype.ts";
import { DTypeError } from "../core/errors.ts";
import { numelOf, range } from "../core/shape.ts";
import type { Operand } from "../devices/device.ts";
import { tuning } from "../devices/tuning.ts";
import { weakest } from "../kernel/combiners.ts";
import { extremeOf, mean, plus, plusScaled, times, type Update, whereCounted } from "../kernel/formulas.ts";
import type { Plan } from "./plan.ts";
import { isEmpty, mayMiss, type Pick, reachOf, type Selection, withoutRows } from "./selection.ts";
import { numbering } from "./sequence.ts";

export const REDUCTIONS = ["sum", "prod", "mean", "amax", "amin"] as const;

/** How values that meet in one place are combined. */
export type Reduction = (typeof REDUCTIONS)[number];

export interface Accumulation {
  readonly reduce: Reduction;
  readonly includeSelf: boolean;
  /** A 0-d factor for the values of a sum. */
  readonly alpha?: Operand | undefined;
}

const FORMULAS: Readonly<Record<Reduction, Update>> = {
  sum: plus,
  mean: plus,
  prod: times,
  amax: extremeOf("max"),
  amin: extremeOf("min"),
};

const isExtreme = (reduce: Reduction): boolean => reduce === "amax" || reduce === "amin";

export function startingValue(reduce: Reduction, dtype: DType): number | bigint {
  if (isExtreme(reduce)) return weakest(reduce === "amax" ? "max" : "min", dtype);
  return reduce === "prod" ? 1 : 0;
}

function accumulatorOf(reduce: Reduction, dtype: DType): DType {
  if (reduce === "mean" && isInteger(dtype) && dtype !== "uint64") return "int64";
  return isExtreme(reduce) ? dtype : withoutHalves(dtype);
}

export function scatterConstant(plan: Plan, target: Operand, selection: Selection, value: number | bigint): void {
  plan.scatter(target, selection, plan.fill(plan.allocate(target.dtype, []), value));
}

/** How many selected elements land on each place of `reach`, in a table that broadcasts to it. */
export function countArrivals(plan: Plan, reach: Operand, selection: Selection): Operand {
  const { places, tableShape } = withoutRows(selection, reach.shape);
  const counts = plan.fill(plan.allocate(counterDType(numelOf(places.shape)), tableShape), 0);
  plan.update(counts, places, plus, plan.fill(plan.allocate(counts.dtype, []), 1));
  return counts;
}

/**
 * Numbers the selected elements, a row counting as one, and finds for each the last that lands where it does. If the
 * selected elements of `reach` are about to be overwritten, they serve as the table, so that none of its size is needed.
 */
export function findLastArrivals(
  plan: Plan,
  reach: Operand,
  selection: Selection,
  isExpendable = false,
): { own: Operand; last: Operand } {
  const { places, tableShape } = withoutRows(selection, reach.shape);
  const holdsNumbers = isInteger(reach.bits.dtype) && numelOf(places.shape) <= 256 ** widthOf(reach.dtype);
  // Only places that were written are read, so the table needs no clearing.
  const table =
    isExpendable && holdsNumbers ? reach.bits : plan.allocate(counterDType(numelOf(places.shape)), tableShape);
  const own = numbering(plan, places.shape, table.dtype);
  plan.scatter(table, places, own);
  return { own, last: plan.gather(plan.allocate(table.dtype, places.shape), table, places) };
}

function accumulateEverywhere(
  plan: Plan,
  target: Operand,
  selection: Selection,
  values: Operand,
  how: Accumulation,
): void {
  const { reduce, includeSelf, alpha } = how;
  const dtype = accumulatorOf(reduce, target.dtype);
  const totals = dtype === target.dtype ? target : plan.clone(target, dtype);
  const hasFewPlaces =
    target.numel + numelOf(withoutRows(selection, target.shape).places.shape) < numelOf(selection.shape) / 2;
  const counts =
    reduce === "mean" || (!includeSelf && hasFewPlaces) ? countArrivals(plan, target, selection) : undefined;
  if (!includeSelf) {
    const start = startingValue(reduce, dtype);
    if (counts)
      plan.map(totals.bits, whereCounted, counts, plan.fill(plan.allocate(dtype, []), start).bits, totals.bits);
    else scatterConstant(plan, totals, selection, start);
  }
  if (alpha) plan.update(totals, selection, plusScaled, values, alpha);
  else plan.update(totals, selection, FORMULAS[reduce], values);
  if (reduce === "mean") plan.map(target, mean(Number(includeSelf)), totals, counts as Operand);
  else if (totals !== target) plan.copy(target, totals);
}

/** Accumulates in a copy of just the touched elements, where all that meet are sent to the last one's place. */
function accumulateTouched(
  plan: Plan,
  target: Operand,
  selection: Selection,
  values: Operand,
  how: Accumulation,
): void {
  const { shape } = selection;
  const touched = plan.gather(plan.allocate(target.dtype, shape), target, selection);
  const { last } = findLastArrivals(plan, target, selection, true);
  const dims = range(shape.length).filter((dim) => last.shape[dim] > 1);
  const pick: Pick = { given: last, name: "", subject: "", index: last.expand(shape), dims, size: last.numel };
  const follows = range(shape.length).map((dim) => (dims.includes(dim) ? undefined : dim));
  accumulateEverywhere(plan, touched.atLeast1d(), { shape, follows, picks: [pick] }, values, how);
  plan.scatter(target, selection, touched);
}

export function accumulate(
  plan: Plan,
  target: Operand,
  selection: Selection,
  values: Operand,
  how: Accumulation,
): void {
  const { dtype } = target;
  if ((isExtreme(how.reduce) && isComplex(dtype)) || (how.reduce === "mean" && dtype === "bool")) {
    throw new DTypeError(`the reduction "${how.reduce}" is not defined for ${dtype}`);
  }
  const reach = reachOf(target, selection);
  const visitsAll = how.reduce === "mean" || accumulatorOf(how.reduce, dtype) !== dtype;
  if (isEmpty(selection)) plan.check(selection);
  else if (visitsAll && !mayMiss(selection) && reach.numel > tuning.sparseTargetRatio * numelOf(selection.shape))
    accumulateTouched(plan, reach, selection, values, how);
  else accumulateEverywhere(plan, reach, selection, values, how);
}
