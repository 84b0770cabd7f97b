/** What the formats share. */
import { type DType, widthOf } from "../core/dtype.ts";
import {
  ArgumentError,
  DTypeError,
  describe,
  FormatError,
  formatBytes,
  formatList,
  OutOfMemoryError,
} from "../core/errors.ts";
import { MAX_RANK, numelOf, type Shape } from "../core/shape.ts";
import type { DeviceName, Stored } from "../devices/device.ts";
import { contiguous } from "../ops/copies.ts";
import { isRecord } from "../tensor/checks.ts";
// The tensors that are read need their methods, even if a program imports nothing else.
import "../tensor/methods/install.ts";
import { viewOf } from "../tensor/operands.ts";
import { own, type Tensor } from "../tensor/tensor.ts";

export interface ReadOptions {
  /** Where to put the tensors. The CPU by default. */
  readonly device?: DeviceName | undefined;
}

/** The contents of a file that holds several tensors. */
export interface NamedTensors {
  readonly tensors: Map<string, Tensor>;
  /** Empty if the file has none. */
  readonly metadata: Record<string, string>;
}

export type Tensors = ReadonlyMap<string, Tensor> | Readonly<Record<string, Tensor>>;

export const encodeText = (text: string): Uint8Array => new TextEncoder().encode(text);
export const decodeText = (bytes: Uint8Array): string => new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes);
export const fieldsOf = ({ buffer, byteOffset, length }: Uint8Array): DataView =>
  new DataView(buffer, byteOffset, length);
export const byteCountOf = ({ dtype, shape }: { dtype: DType; shape: Shape }): number =>
  numelOf(shape) * widthOf(dtype);

/** The `length` bytes from `start` on, which the file must hold. */
export function section(bytes: Uint8Array, start: number, length: number, name: string): Uint8Array {
  if (start + length <= bytes.length) return bytes.subarray(start, start + length);
  throw new FormatError(`the file is cut short: ${name} should end at byte ${start + length} of ${bytes.length}`);
}

export function shapeFromFile(sizes: unknown): Shape {
  if (!Array.isArray(sizes) || !sizes.every((size) => Number.isSafeInteger(size) && size >= 0))
    throw new FormatError("the shape is not a list of sizes");
  if (sizes.length > MAX_RANK)
    throw new FormatError(`the shape has ${sizes.length} dimensions, and the limit is ${MAX_RANK}`);
  if (!Number.isSafeInteger(numelOf(sizes.map((size) => size || 1))))
    throw new FormatError(`the shape ${formatList(sizes)} counts past 2^53 elements`);
  return sizes.map((size) => size + 0);
}

/** Runs `body`, and says in a fault of the file or of a dtype which tensor it concerns. */
export function concerning<Result>(name: string, body: () => Result): Result {
  try {
    return body();
  } catch (error) {
    if (error instanceof FormatError || error instanceof DTypeError)
      error.message = `${describe(name)}: ${error.message}`;
    throw error;
  }
}

export function entriesOf(given: unknown, name: string): [string, unknown][] {
  // A Map from another frame is no instance of ours.
  const isMap = (given as Map<string, unknown> | null | undefined)?.[Symbol.toStringTag] === "Map";
  if (!isMap && !isRecord(given)) throw new ArgumentError(`${name} must be a Map or an object, got ${describe(given)}`);
  const entries = isMap ? [...(given as Map<string, unknown>)] : Object.entries(given as object);
  for (const [key] of entries) requireText(key, "a name");
  return entries;
}

/** UTF-8 cannot hold half of a surrogate pair. */
export function requireText(value: unknown, name: string): string {
  if (typeof value === "string" && value.isWellFormed()) return value;
  throw new ArgumentError(`${name} must be a string of whole characters, got ${describe(value)}`);
}

export function viewsOf(tensors: Tensors): [string, Stored][] {
  return entriesOf(tensors, "tensors").map(([name, tensor]) => [name, viewOf(tensor, `the entry ${describe(name)}`)]);
}

/** Only now that every view has been read does any get an owner, so a fault leaves nothing behind. */
export function ownAll(views: Iterable<readonly [string, Stored]>): Map<string, Tensor> {
  return new Map(Array.from(views, ([name, view]) => [name, own(view)]));
}

export function requireFitsOneArray(bytes: number): void {
  if (bytes >= 2 ** 32)
    throw new OutOfMemoryError(`the file would take ${formatBytes(bytes)}, but must stay under 4 GiB`);
}

/** A header, and then the elements of each view in row-major order. */
export function assemble(header: Uint8Array, views: readonly Stored[]): Uint8Array {
  const length = views.reduce((total, view) => total + byteCountOf(view), header.length);
  requireFitsOneArray(length);
  const file = new Uint8Array(length);
  file.set(header);
  let start = header.length;
  for (const view of views.filter(({ numel }) => numel > 0)) {
    const { storage, offset } = contiguous(view);
    storage.stream(offset * widthOf(view.dtype), byteCountOf(view), (distance, piece) =>
      file.set(piece, start + distance),
    );
    start += byteCountOf(view);
  }
  return file;
}
