import { BoundedCache } from "./cache.ts";
import { ArgumentError, describe } from "./errors.ts";

/** A Python slice. Make one with {@link slice}, or write it as a string such as `"1:5:2"`. */
export class Slice {
  /** @internal */
  constructor(
    readonly start: number | undefined,
    readonly stop: number | undefined,
    readonly step: number,
  ) {
    if (step === 0) throw new ArgumentError("a slice's step cannot be zero");
  }

  /** @internal */
  get isWhole(): boolean {
    return this.start === undefined && this.stop === undefined && this.step === 1;
  }
}

const SYNTAX = /^\s*(?:([+-]?\d+)\s*)?:\s*(?:([+-]?\d+)\s*)?(?::\s*(?:([+-]?\d+)\s*)?)?$/;
const parsed = new BoundedCache<string, Slice>(512);

export function parseSlice(text: string): Slice {
  const known = parsed.get(text);
  if (known) return known;
  const match = SYNTAX.exec(text);
  if (!match) {
    throw new ArgumentError(`${describe(text)} is not a slice such as "1:5:2"; give each item as its own argument`);
  }
  const [start, stop, step] = match.slice(1).map((digits) => (digits === undefined ? undefined : Number(digits)));
  return parsed.set(text, new Slice(start, stop, step ?? 1));
}

/** The places that a slice picks in a dimension of `size`. Bounds past either end are clipped, as in Python. */
export function resolveSlice(slice: Slice, size: number): { start: number; length: number; step: number } {
  const forwards = slice.step > 0;
  const low = forwards ? 0 : -1;
  const high = low + size;
  const clip = (bound: number): number => Math.min(Math.max(bound < 0 ? bound + size : bound, low), high);
  const start = slice.start === undefined ? (forwards ? low : high) : clip(slice.start);
  const stop = slice.stop === undefined ? (forwards ? high : low) : clip(slice.stop);
  // Any step longer than the dimension picks one place; clipping it keeps strides small.
  const step = Math.sign(slice.step) * Math.min(Math.abs(slice.step), Math.max(size, 1));
  return { start, length: Math.max(Math.ceil((stop - start) / step), 0), step };
}
