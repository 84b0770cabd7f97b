/** The base class of every error that stridewise throws. A call that throws one has changed nothing. */
export class StridewiseError extends Error {
  override name = "StridewiseError";

  /** The operator that failed, such as `"gather"`. The message opens with it. */
  operator: string | undefined;
}

/** An argument of the wrong kind, or an unknown option. */
export class ArgumentError extends StridewiseError {
  override name = "ArgumentError";
}

/** An index or a dimension that is out of range. */
export class IndexError extends StridewiseError {
  override name = "IndexError";
}

/** Shapes that do not fit together. */
export class ShapeError extends StridewiseError {
  override name = "ShapeError";
}

/** A dtype that the operator does not take, or a scalar that the dtype cannot hold. */
export class DTypeError extends StridewiseError {
  override name = "DTypeError";
}

/** A destination that shares elements with an input, or with itself. */
export class OverlapError extends StridewiseError {
  override name = "OverlapError";
}

/** A tensor used after it, or the tensor that it views, was disposed. */
export class DisposedError extends StridewiseError {
  override name = "DisposedError";
}

/** A call whose tensors do not fit in the device's memory. */
export class OutOfMemoryError extends StridewiseError {
  override name = "OutOfMemoryError";
}

/** A device that is missing or has failed. */
export class DeviceError extends StridewiseError {
  override name = "DeviceError";
}

/** A valid call that this device cannot run. */
export class UnsupportedError extends StridewiseError {
  override name = "UnsupportedError";
}

/** A file that cannot be read. */
export class FormatError extends StridewiseError {
  override name = "FormatError";
}

/** The public call that is running, for errors that surface only after it has returned. */
export const activeCall = { operator: "", number: 0 };

/** Returns `error` with the operator's name in front, so that the layers below need not carry that name. */
export function attributeTo(operator: string, error: unknown): unknown {
  if (!(error instanceof StridewiseError) || error.operator !== undefined) return error;
  const SameClass = error.constructor as typeof StridewiseError;
  const attributed = new SameClass(`${operator}: ${error.message}`, error.cause ? { cause: error.cause } : {});
  attributed.operator = operator;
  return attributed;
}

/** Shows a caller's value in a message, briefly, and without running any of the caller's code. */
export function describe(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value.length > 40 ? `${value.slice(0, 40)}…` : value);
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value === "function") return "a function";
  if (typeof value !== "object" || value === null) return String(value);
  if (Array.isArray(value)) return `an array of length ${value.length}`;
  return `an object (${Object.prototype.toString.call(value).slice("[object ".length, -1)})`;
}

/** Shows a shape, strides or a position in a message. */
export function formatList(list: readonly number[]): string {
  return `[${list.join(", ")}]`;
}

/** Shows a size in a message. */
export function formatBytes(bytes: number): string {
  const units = ["bytes", "KiB", "MiB", "GiB", "TiB", "PiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return `${Number((bytes / 1024 ** power).toPrecision(4))} ${units[power]}`;
}
