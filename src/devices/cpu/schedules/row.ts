/** One row of elementwise work, which is all of a map and the inside of a gather or a scatter. */

import { type DType, widthOf, withoutHalves } from "../../../core/dtype.ts";
import type { Loop } from "../../../core/loops.ts";
import type { KernelBuilder } from "../../../kernel/builder.ts";
import type { Element } from "../../../kernel/element.ts";
import { type Formula, identity } from "../../../kernel/formulas.ts";
import { tuning } from "../../tuning.ts";
import { VECTOR_BYTES } from "../wasm/registers.ts";
import { type Place, placeAt, placesAlong, readElement, writeElement } from "./lanes.ts";
import { cover, type Pointers, type Span } from "./nest.ts";

/** Stream 0 is written, from the streams after it. */
export interface Elementwise {
  readonly dtypes: readonly DType[];
  readonly formula: Formula;
  /** Whether stream 0 is also the formula's first input. */
  readonly updates: boolean;
  /** Whether rows are long plain copies. */
  readonly isBulk: boolean;
}

export function elementwise(
  dtypes: readonly DType[],
  formula: Formula,
  updates: boolean,
  row: Loop | undefined,
): Elementwise {
  const width = widthOf(dtypes[0]);
  const isCopy =
    formula === identity && dtypes[0] === dtypes[1] && row?.strides[0] === width && row.strides[1] === width;
  return { dtypes, formula, updates, isBulk: isCopy && row.size * width >= tuning.bulkCopyBytes };
}

/** How many lanes fill one register with the widest of the elements, as they are computed. */
export function lanesPerRegister(dtypes: readonly DType[]): number {
  return VECTOR_BYTES / Math.max(...dtypes.map((dtype) => widthOf(withoutHalves(dtype))));
}

/** `held` has the streams whose one element has been read already. */
export function writeVector(
  k: KernelBuilder,
  work: Elementwise,
  placesOf: (stream: number) => Place[],
  held: readonly (Element | undefined)[] = [],
): void {
  const [output] = work.dtypes;
  const places = placesOf(0);
  const read = (dtype: DType, i: number): Element =>
    held[i]?.map((part) => part.splat(places.length)) ?? readElement(dtype, placesOf(i));
  const inputs = work.dtypes.flatMap((dtype, i) => (i > 0 || work.updates ? [read(dtype, i)] : []));
  k.storeAll(writeElement(output, places, work.formula.apply(...inputs)));
}

export function writeRow(k: KernelBuilder, work: Elementwise, row: Span, from: Pointers): void {
  if (work.isBulk) {
    k.copy(from[0], from[1], row.count.mul(widthOf(work.dtypes[0])));
    return;
  }
  const streams = work.dtypes.map((_, i) => i);
  const strides = streams.map((i) => row.strides[i]);
  // The engine cannot know that the stores leave these alone.
  const held = work.dtypes.map((dtype, i) =>
    i > 0 && strides[i].literal === 0 ? k.variables("held", readElement(dtype, placeAt(from[i]))) : undefined,
  );
  const register = lanesPerRegister(work.dtypes);
  const isStrided = strides.some(({ literal }) => literal === undefined);
  const lengths = isStrided
    ? [Math.max(Math.min(register, 8), 4), 1]
    : [4 * register, register, Math.min(register, 4), 1];
  cover(
    k,
    { count: row.count, strides },
    streams.map((i) => from[i]),
    lengths,
    (pointers, lanes) => {
      writeVector(k, work, (i) => placesAlong(pointers[i], strides[i], lanes), held);
    },
  );
}
