/** Operands as every device's schedules see them: addresses that move with a nest of loops. */
import { type DType, widthOf } from "../core/dtype.ts";
import type { Loop } from "../core/loops.ts";
import { numelOf, type Strides } from "../core/shape.ts";
import type { Operand, Slot } from "./device.ts";

/** Without a slot it is a plain counter. Offset and strides are in bytes. */
export interface Stream {
  readonly slot: Slot | undefined;
  readonly offset: number;
  readonly strides: Strides;
  readonly dtype: DType;
  readonly width: number;
}

export function streamOf({ storage, dtype, offset, strides }: Operand): Stream {
  const width = widthOf(dtype);
  return { slot: storage, offset: offset * width, strides: strides.map((stride) => stride * width), dtype, width };
}

export function counterOf(strides: Strides): Stream {
  return { slot: undefined, offset: 0, strides, dtype: "uint8", width: 1 };
}

export const stridesOf = (streams: readonly Stream[]): Strides[] => streams.map(({ strides }) => strides);
export const stepsOf = (loops: readonly Loop[]): number => numelOf(loops.map(({ size }) => size));
