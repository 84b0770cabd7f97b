/** How a thread reads or writes its lanes of one stream: elements that are neighbours along one loop. */
import { type DType, widthOf } from "../../../core/dtype.ts";
import type { Loop } from "../../../core/loops.ts";
import { range } from "../../../core/shape.ts";
import { decode, type Element, encode } from "../../../kernel/element.ts";
import type { GridBuilder } from "../../../kernel/grid.ts";
import type { Value } from "../../../kernel/ir.ts";
import type { Operand, Slot } from "../../device.ts";
import { type Stream, streamOf } from "../../streams.ts";
import { type Phases, VECTOR_BYTES } from "../runtime.ts";
import { type Bound, Given, Region } from "../spec.ts";
import { loadsOf, type Parts, storeElements, unpack } from "./words.ts";

export interface Port {
  readonly memory: Region;
  readonly dtype: DType;
  readonly lanes: number;
  /** The first two are one aligned access. `repeated` is one element for all lanes. */
  readonly form: "vector" | "reversed" | "repeated" | "scattered";
  /** The bytes between scattered lanes. */
  readonly step: Given | undefined;
}

/** One way in which a stream moves, in bytes. */
export interface Axis {
  readonly size: number;
  readonly stride: number;
}

export const axesOf = (loops: readonly Loop[], stream: number): Axis[] =>
  loops.map(({ size, strides }) => ({ size, stride: strides[stream] }));

export function regionOf({ slot, offset, width }: Stream, axes: readonly Axis[]): Region {
  const reach = axes.reduce((bytes, { size, stride }) => bytes + Math.abs(stride) * Math.max(size - 1, 0), width);
  return new Region(slot as Slot, offset, reach);
}

/** A port of one lane. */
export function scalarPort(stream: Stream, axes: readonly Axis[]): Port {
  return { memory: regionOf(stream, axes), dtype: stream.dtype, lanes: 1, form: "vector", step: undefined };
}

/** The lanes lie along the last of `axes`, whose size they divide. */
export function portOf(stream: Stream, axes: readonly Axis[], lanes: number, phases: Phases): Port {
  const port = { ...scalarPort(stream, axes), lanes };
  const { stride } = axes[axes.length - 1];
  if (lanes === 1) return port;
  if (stride === 0) return { ...port, form: "repeated" };
  const start = phases(stream.slot as Slot) + stream.offset + (stride < 0 ? stream.width : 0);
  const moves = [start, ...axes.slice(0, -1).map((axis) => (axis.size > 1 ? axis.stride : 0))];
  const isAligned = moves.every((bytes) => bytes % Math.min(lanes * stream.width, VECTOR_BYTES) === 0);
  if (!isAligned || Math.abs(stride) !== stream.width) return { ...port, form: "scattered", step: new Given(stride) };
  return stride > 0 ? port : { ...port, form: "reversed" };
}

/** The most lanes, up to `most`, for which `stream` takes a single access. */
export function widestLanes(stream: Stream, axes: readonly Axis[], most: number, phases: Phases): number {
  let lanes = most;
  const { size } = axes[axes.length - 1];
  while (lanes > 1 && (size % lanes !== 0 || portOf(stream, axes, lanes, phases).form === "scattered")) lanes /= 2;
  return lanes;
}

function loadsAt({ memory, dtype, lanes, form, step }: Bound<Port>, offset: Value): Value[] {
  if (step) return range(lanes).flatMap((lane) => loadsOf(memory, dtype, offset.add(step.mul(lane)), 1));
  if (form === "repeated") return loadsOf(memory, dtype, offset, 1);
  return loadsOf(memory, dtype, form === "reversed" ? offset.add((1 - lanes) * widthOf(dtype)) : offset, lanes);
}

/**
 * Starts to load the lanes, if `isLive`, and otherwise takes zeros. Nothing waits until they are used, so a thread
 * fetches all that it can before it computes.
 */
export function fetchParts(k: GridBuilder, port: Bound<Port>, offset: Value, isLive?: Value): Parts[] {
  const loads = loadsAt(port, offset);
  const loaded = k.variables(`${port.memory.name}Data`, isLive ? loads.map((load) => load.like(0)) : loads);
  if (isLive) k.if(isLive, () => k.setAll(loaded, loads));
  const elements = unpack(port.dtype, loaded);
  if (port.form === "repeated") return range(port.lanes).map(() => elements[0]);
  return port.form === "reversed" ? elements.reverse() : elements;
}

export function fetch(k: GridBuilder, port: Bound<Port>, offset: Value, isLive?: Value): Element[] {
  return fetchParts(k, port, offset, isLive).map((parts) => decode(port.dtype, parts));
}

export function depositParts(k: GridBuilder, port: Bound<Port>, offset: Value, elements: readonly Parts[]): void {
  const { memory, dtype, lanes, form, step } = port;
  if (step)
    for (const [lane, parts] of elements.entries())
      storeElements(k, memory, dtype, offset.add(step.mul(lane)), [parts]);
  else if (form === "reversed")
    storeElements(k, memory, dtype, offset.add((1 - lanes) * widthOf(dtype)), elements.toReversed());
  else storeElements(k, memory, dtype, offset, elements);
}

export function deposit(k: GridBuilder, port: Bound<Port>, offset: Value, elements: readonly Element[]): void {
  depositParts(
    k,
    port,
    offset,
    elements.map((element) => encode(port.dtype, element)),
  );
}

/** Computes each lane from the same lane of every operand. */
export function byLane<Input, Result>(
  lanes: number,
  operands: readonly (readonly Input[])[],
  compute: (...inputs: Input[]) => Result,
): Result[] {
  return range(lanes).map((lane) => compute(...operands.map((operand) => operand[lane])));
}

/** A port of one lane, for a contiguous array. */
export function tablePort(table: Operand): Port {
  return scalarPort(streamOf(table), [{ size: table.numel, stride: widthOf(table.dtype) }]);
}
