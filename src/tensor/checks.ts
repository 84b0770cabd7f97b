/** Checks of plain arguments. Types do not reach JavaScript callers, so everything is checked again here. */
import { DTYPE_NAMES, type DType, integerRange, isQuantized } from "../core/dtype.ts";
import { ArgumentError, activeCall, attributeTo, DeviceError, DTypeError, describe } from "../core/errors.ts";
import { isList } from "../core/nested.ts";
import { requireRank } from "../core/shape.ts";
import { cpu } from "../devices/cpu/device.ts";
import type { Device, DeviceName } from "../devices/device.ts";
import { type GpuName, gpus } from "../devices/registry.ts";
import { freeTemporaries, markTemporaries } from "../ops/temporaries.ts";
import type { Quantization } from "./lifetime.ts";

/** Runs one public call: its errors get its name, and whatever it made that no tensor owns is freed. */
export function call<Result>(name: string, body: () => Result): Result {
  const mark = markTemporaries();
  activeCall.operator = name;
  activeCall.number++;
  try {
    return body();
  } catch (error) {
    throw attributeTo(name, error);
  } finally {
    freeTemporaries(mark);
  }
}

/** As `call`, for one that waits. Temporaries must be made in a `call` of their own. */
export async function callAsync<Result>(name: string, body: () => Promise<Result>): Promise<Result> {
  try {
    return await body();
  } catch (error) {
    throw attributeTo(name, error);
  }
}

const NO_OPTIONS = Object.freeze({});

const listOf = (names: readonly string[]): string => names.map((name) => `"${name}"`).join(", ");

/** Whether an object's own properties are its contents. A promise, a set or a tensor would seem to be empty. */
export function isRecord(value: unknown): value is object {
  const isObject = typeof value === "object" && value !== null;
  return isObject && !Array.isArray(value) && !(Symbol.toStringTag in value) && !(Symbol.dispose in value);
}

export function optionsOf<Options extends object>(
  options: Options | undefined,
  known: readonly (keyof Options & string)[],
): Partial<Options> {
  if (options === undefined) return NO_OPTIONS;
  const allowed = (): string => (known.length === 0 ? "there are none" : `the options are ${listOf(known)}`);
  if (!isRecord(options)) {
    throw new ArgumentError(`expected an object of options, got ${describe(options)}; ${allowed()}`);
  }
  for (const name in options) {
    if (!known.includes(name)) throw new ArgumentError(`unknown option ${describe(name)}; ${allowed()}`);
  }
  return options;
}

export function integerOf(value: unknown, name: string): number {
  // Adding zero turns -0 into 0.
  if (Number.isSafeInteger(value)) return (value as number) + 0;
  if (typeof value === "bigint" && Number.isSafeInteger(Number(value))) return Number(value);
  throw new ArgumentError(`${name} must be an integer, got ${describe(value)}`);
}

export function countOf(value: unknown, name: string, least: number, most: number): number {
  const count = integerOf(value, name);
  if (count < least || count > most) throw new ArgumentError(`${name} must be from ${least} to ${most}, got ${count}`);
  return count;
}

/** One integer for each of some dimensions. */
export function integersOf(value: unknown, name: string): number[] {
  if (!isList(value)) throw new ArgumentError(`${name} must be an array of integers, got ${describe(value)}`);
  requireRank(value.length);
  const integers: number[] = [];
  for (let i = 0; i < value.length; i++) {
    integers.push(Number.isSafeInteger(value[i]) ? (value[i] as number) + 0 : integerOf(value[i], `${name}[${i}]`));
  }
  return integers;
}

/** One dimension or a list of them. */
export function dimsOf(value: unknown, name: string): number[] {
  return isList(value) ? integersOf(value, name) : [integerOf(value, name)];
}

export function flagOf(value: unknown, name: string, fallback: boolean): boolean {
  if (value === undefined || typeof value === "boolean") return value ?? fallback;
  throw new ArgumentError(`${name} must be true or false, got ${describe(value)}`);
}

export function choiceOf<Choice extends string>(value: unknown, name: string, choices: readonly Choice[]): Choice {
  if (choices.includes(value as Choice)) return value as Choice;
  throw new ArgumentError(`${name} must be one of ${listOf(choices)}, got ${describe(value)}`);
}

export function functionOf<Callback>(value: Callback, name: string): Callback {
  if (typeof value !== "function") throw new ArgumentError(`${name} must be a function, got ${describe(value)}`);
  if ((value as { [Symbol.toStringTag]?: string })[Symbol.toStringTag] === undefined) return value;
  throw new ArgumentError(`${name} must finish before it returns, so it cannot be async or a generator`);
}

/** Catches a plain function that returns a promise, which `functionOf` cannot. */
export function requireSettled(result: unknown, name: string): void {
  if (typeof (result as PromiseLike<unknown> | undefined)?.then === "function") {
    throw new ArgumentError(`${name} must finish before it returns, but it returned a promise`);
  }
}

/** Any dtype but a quantized one, which means nothing without its scale. */
export function dtypeOf(value: unknown): DType {
  const dtype = choiceOf(value, "dtype", DTYPE_NAMES);
  if (isQuantized(dtype))
    throw new DTypeError(`${dtype} needs a scale and a zero point; use quantize() or fromBytes()`);
  return dtype;
}

export function optionalDTypeOf(value: unknown): DType | undefined {
  return value === undefined ? undefined : dtypeOf(value);
}

export function quantizationOf(dtype: DType, scale: unknown, givenZeroPoint: unknown): Quantization {
  if (typeof scale !== "number" || !(scale > 0 && scale < Infinity)) {
    throw new ArgumentError(`scale must be a positive number, got ${describe(scale)}`);
  }
  const zeroPoint = integerOf(givenZeroPoint, "zeroPoint");
  const [least, greatest] = integerRange(dtype);
  if (zeroPoint < least || zeroPoint > greatest) {
    throw new ArgumentError(`zeroPoint must be from ${least} to ${greatest} for ${dtype}, got ${zeroPoint}`);
  }
  return Object.freeze({ scale, zeroPoint });
}

export const DEVICE_NAMES: readonly DeviceName[] = ["cpu", "cuda", "webgpu"];

export function deviceOf(name: unknown = "cpu"): Device {
  if (name === "cpu") return cpu();
  const gpu = gpus.get(name as GpuName);
  if (gpu) return gpu;
  throw new DeviceError(`"${choiceOf(name, "device", DEVICE_NAMES)}" is not open yet; first await init("${name}")`);
}
