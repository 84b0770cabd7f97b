/** From views to plain JavaScript data. */
import { partsOf, type TypedArray } from "../core/arrays.ts";
import { DTYPES, type DType, isComplex, widthOf, withoutHalves } from "../core/dtype.ts";
import { DTypeError, OutOfMemoryError } from "../core/errors.ts";
import { type Nested, nest } from "../core/nested.ts";
import type { Scalar } from "../core/scalar.ts";
import { numelOf } from "../core/shape.ts";
import type { Stored } from "../devices/device.ts";
import { contiguous } from "../ops/copies.ts";

/** JavaScript engines end the process, and do not throw, when arrays outgrow their heap. */
const MOST_ARRAY_ENTRIES = 2 ** 26;
/** An inner array or a complex number takes as much room as this many entries. */
const OBJECT_ENTRIES = 8;

/** Where a contiguous view's bytes start in its storage, and how many there are. */
function extentOf({ dtype, numel, offset }: Stored): [number, number] {
  const width = widthOf(dtype);
  return [numel === 0 ? 0 : offset * width, numel * width];
}

/** Lends the stored parts of a contiguous view. */
export function withParts<Result>(view: Stored, use: (parts: TypedArray) => Result): Result {
  return view.storage.access(...extentOf(view), (bytes) => use(partsOf(bytes, view.dtype)));
}

export function downloadBytes(view: Stored): Uint8Array {
  const packed = contiguous(view);
  return packed.storage.read(...extentOf(packed));
}

export function downloadParts(view: Stored): TypedArray {
  const dtype = withoutHalves(view.dtype);
  return partsOf(downloadBytes(contiguous(view, dtype)), dtype);
}

function safeNumber(value: bigint): number {
  if (Number.isSafeInteger(Number(value))) return Number(value);
  throw new DTypeError(`${value} is beyond the integers that a number holds exactly; pass {bigint: true}`);
}

function scalarReader(parts: TypedArray, dtype: DType, bigint: boolean): (position: number) => Scalar {
  const { kind, width } = DTYPES[dtype];
  if (kind === "bool") return (position) => parts[position] !== 0;
  if (kind === "complex")
    return (position) => ({ re: parts[2 * position] as number, im: parts[2 * position + 1] as number });
  if (kind !== "float" && width === 8 && !bigint) return (position) => safeNumber(parts[position] as bigint);
  return (position) => parts[position];
}

function requireFewEntries({ shape, dtype, numel }: Stored): void {
  const rows = shape.reduce((count, _, dim) => count + numelOf(shape.slice(0, dim)), 0);
  const entries = numel + OBJECT_ENTRIES * (rows + (isComplex(dtype) ? numel : 0));
  if (entries > MOST_ARRAY_ENTRIES) {
    throw new OutOfMemoryError(
      `needs room for ${entries} entries, but the limit for plain arrays is ${MOST_ARRAY_ENTRIES}; use toTypedArray()`,
    );
  }
}

export function downloadNested(view: Stored, bigint: boolean): Nested<Scalar> {
  requireFewEntries(view);
  return withParts(contiguous(view, withoutHalves(view.dtype)), (parts) =>
    nest(view.shape, scalarReader(parts, view.dtype, bigint)),
  );
}

/** The one element of a view. */
export function downloadScalar(view: Stored, bigint: boolean): Scalar {
  return downloadNested(view.restride([], []), bigint) as Scalar;
}
