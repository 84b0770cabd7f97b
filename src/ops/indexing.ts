/** Every operator that takes index tensors is one way of addressing, and reading or writing there. */

import { requireDType } from "../core/dtype.ts";
import { ShapeError } from "../core/errors.ts";
import type { Operand } from "../devices/device.ts";
import { accumulate, type Reduction } from "./accumulate.ts";
import {
  type Address,
  type Addressing,
  advanced,
  broadcastElements,
  elements,
  flatPositions,
  positions,
  slices,
} from "./addressing.ts";
import { apartFrom, isSameView, type OnOverlap, resultFor } from "./destination.ts";
import { type Operator, operator } from "./operator.ts";
import type { Plan } from "./plan.ts";
import { isWorthRepacking } from "./repack.ts";
import type { Selection } from "./selection.ts";

/**
 * What a write does with its source:
 * - `copy` overwrites, and a reduction combines;
 * - `assign` overwrites as `set` does, converting the source and copying whatever overlaps the destination.
 */
export type Write = "copy" | "assign" | Reduction;

export const overwrites = (write: Write): write is "copy" | "assign" => write === "copy" || write === "assign";

/** A source is a `tensor` shaped like the selection, or a 0-d `scalar` that is converted and repeated. */
export type SourceKind = "tensor" | "scalar";

export function alignedSource(address: Address, source: Operand, kind: SourceKind, write: Write): Operand {
  if (kind === "tensor") return address.align(source, overwrites(write));
  if (source.rank > 0)
    throw new ShapeError(`the value must be a scalar or a 0-d tensor, but has ${source.rank} dimensions`);
  return source.expand(address.shape);
}

function indicesApartFrom(
  plan: Plan,
  destination: Operand,
  { shape, follows, picks }: Selection,
  onOverlap?: OnOverlap,
): Selection {
  const apart = picks.map((pick) => ({
    ...pick,
    index: apartFrom(plan, destination, pick.index, pick.name, onOverlap),
  }));
  return { shape, follows, picks: apart };
}

export type Reader<Args extends readonly unknown[]> = Operator<[out: Operand | undefined, input: Operand, ...Args]>;

function reader<Args extends readonly unknown[]>(addressing: Addressing<Args>): Reader<Args> {
  return operator((plan, out: Operand | undefined, input: Operand, ...args: Args) => {
    const address = addressing(plan, input, ...args);
    const result = resultFor(plan, out, input.dtype, address.resultShape);
    const apart = apartFrom(plan, result, input, "the input");
    const source = isWorthRepacking(plan, input, address, result)
      ? plan.copy(plan.allocate(input.dtype, input.shape), apart)
      : apart;
    plan.gather(result.reshape(address.shape) as Operand, source, indicesApartFrom(plan, result, address));
    return result;
  });
}

/** What every write takes before its addressing's own arguments. To work in place, pass the input as `out`. */
export type WriteArguments = [
  out: Operand | undefined,
  input: Operand,
  source: Operand,
  kind: SourceKind,
  write: Write,
  includeSelf: boolean,
  alpha: Operand | undefined,
];

export type Writer<Args extends readonly unknown[]> = Operator<[...WriteArguments, ...Args]>;

function writer<Args extends readonly unknown[]>(addressing: Addressing<Args>): Writer<Args> {
  return operator(
    (plan, ...[out, input, source, kind, write, includeSelf, alpha, ...args]: [...WriteArguments, ...Args]) => {
      const address = addressing(plan, input, ...args);
      const converts = write === "assign" || kind === "scalar";
      if (!converts) requireDType("the source", source.dtype, input.dtype);
      const aligned = alignedSource(address, source, kind, write);
      const result = resultFor(plan, out, input.dtype, input.shape, input.denseStrides);
      const start = isSameView(result, input) ? input : apartFrom(plan, result, input, "the input");
      const work = isWorthRepacking(plan, result, address, aligned) ? plan.allocate(input.dtype, input.shape) : result;
      if (!isSameView(work, start)) plan.copy(work, start);
      const values = apartFrom(
        plan,
        result,
        plan.cast(aligned, input.dtype),
        "the source",
        converts ? "copy" : "throw",
      );
      const selection = indicesApartFrom(plan, result, address, write === "assign" ? "copy" : "throw");
      if (overwrites(write)) plan.scatter(work, selection, values);
      else accumulate(plan, work, selection, values, { reduce: write, includeSelf, alpha });
      return work === result ? result : plan.copy(result, work);
    },
  );
}

export const readSlices = reader(slices);
export const readElements = reader(elements);
export const readBroadcastElements = reader(broadcastElements);
export const readPositions = reader(positions);
export const readFlatPositions = reader(flatPositions);
export const readAdvanced = reader(advanced);

export const writeSlices = writer(slices);
export const writeElements = writer(elements);
export const writePositions = writer(positions);
export const writeAdvanced = writer(advanced);
