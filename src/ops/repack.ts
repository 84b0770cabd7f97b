/** When the CPU gains by first copying an operand into row-major order. A copy goes by blocks, and so keeps to the cache. */
import { numelOf } from "../core/shape.ts";
import type { Operand } from "../devices/device.ts";
import { tuning } from "../devices/tuning.ts";
import type { Plan } from "./plan.ts";
import type { Selection } from "./selection.ts";

/** The sizes and strides of the dimensions along which an operand moves through memory. */
function movesOf({ shape, strides }: Operand): { size: number; step: number }[] {
  return shape
    .map((size, dim) => ({ size, step: Math.abs(strides[dim]) }))
    .filter(({ size, step }) => size > 1 && step > 0);
}

/** The length of the operand's rows, if neighbours in memory lie across them, as after a transpose. Otherwise 0. */
function crossedRowOf(operand: Operand): number {
  const moves = movesOf(operand);
  const row = moves.pop();
  return row && moves.some(({ step }) => step < row.step) ? row.size : 0;
}

function repack(plan: Plan, operand: Operand, dtype = operand.dtype): Operand {
  const distinct = operand.unexpand();
  return plan.copy(plan.allocate(dtype, distinct.shape), distinct).expand(operand.shape);
}

/**
 * Whether to index a copy of `indexed` instead: it is visited about once or more, and otherwise each position would
 * have to be divided into coordinates, or each row collected from all over memory. `partner` is the result or the
 * source, and whole rows gain nothing unless it has them too.
 */
export function isWorthRepacking(plan: Plan, indexed: Operand, selection: Selection, partner: Operand): boolean {
  const { shape, follows, picks } = selection;
  if (plan.isOnGpu || indexed.isContiguous()) return false;
  if (indexed.numel > tuning.mostRepacked || 4 * numelOf(shape) < 3 * indexed.numel) return false;
  const rowDim = follows[follows.length - 1];
  const hasScatteredRows =
    rowDim !== undefined && Math.min(shape[shape.length - 1], Math.abs(indexed.strides[rowDim])) >= tuning.scatteredRow;
  return (
    (hasScatteredRows && movesOf(partner).length > 0 && crossedRowOf(partner) === 0) ||
    picks.some(({ dims, size }) => dims.length > 1 && indexed.permute(dims).reshape([size]) === undefined)
  );
}

/** A mask that is to be read in row-major order, once to count and once to move. */
export function orderedMask(plan: Plan, mask: Operand): Operand {
  const gains = !plan.isOnGpu && crossedRowOf(mask) > 0 && mask.unexpand().numel <= tuning.mostRepackedMask;
  return gains ? repack(plan, mask, "bool") : mask;
}

/** What a mask selects from. Long rows are left alone, since a sparse mask would skip most of them. */
export function orderedValues(plan: Plan, values: Operand): Operand {
  const row = crossedRowOf(values);
  const gains = !plan.isOnGpu && row > 0 && row <= tuning.shortMaskRow && values.numel <= tuning.mostRepacked;
  return gains ? repack(plan, values) : values;
}
