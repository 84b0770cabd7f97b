/**
 * Turns the description of an operator into a function that runs it. The description is followed once for each
 * combination of dtypes, layouts and settings; a repeated call only finds its program and runs that.
 */
import { BoundedCache } from "../core/cache.ts";
import { widthOf } from "../core/dtype.ts";
import { DeviceError } from "../core/errors.ts";
import { sameList } from "../core/shape.ts";
import { View } from "../core/view.ts";
import type { Device, Operand, Stored } from "../devices/device.ts";
import { type ArgumentSlot, type Counted, Plan } from "./plan.ts";
import { Program } from "./program.ts";

/** What stands in a real call where the description has `T`. */
export type Real<T> = T extends Operand | Counted
  ? Stored
  : T extends readonly unknown[]
    ? { [K in keyof T]: Real<T[K]> }
    : T;

/** A result is always the whole of an argument or of an allocation. */
type Result = Operand | Counted | readonly (Operand | undefined)[];

interface Entry {
  readonly placeholders: readonly unknown[];
  readonly revision: number;
  readonly program: Program;
  /** The slot of the result, or of each. */
  readonly result: number | readonly (number | undefined)[];
}

/** For each operator. Most programs call one with a handful of layouts. */
const CACHED_PLANS = 512;

/** The first slot before `end` that holds the view's storage, or else `end`. */
function originOf(view: Stored, frame: readonly Stored[], end: number): number {
  let origin = 0;
  while (origin < end && frame[origin].storage !== view.storage) origin++;
  return origin;
}

const shiftOf = (view: Stored, origin: Stored): number =>
  view.offset * widthOf(view.dtype) - origin.offset * widthOf(origin.dtype);

/** Replaces the views among `args` by placeholders, and adds them to `frame`. */
function placeholdersFor(args: readonly unknown[], frame: Stored[]): unknown[] {
  return args.map((arg) => {
    if (Array.isArray(arg)) return placeholdersFor(arg, frame);
    if (!(arg instanceof View)) return arg;
    const index = frame.push(arg) - 1;
    const origin = originOf(arg, frame, index);
    const slot: ArgumentSlot = { index, width: widthOf(arg.dtype), origin, shift: shiftOf(arg, frame[origin]) };
    return new View(slot, arg.dtype, arg.shape, arg.strides, 0);
  });
}

function isLike(known: View<ArgumentSlot>, view: Stored, frame: readonly Stored[]): boolean {
  const { index, origin, shift } = known.storage;
  if (known.dtype !== view.dtype || !sameList(known.shape, view.shape) || !sameList(known.strides, view.strides))
    return false;
  return origin === originOf(view, frame, index) && (origin === index || shift === shiftOf(view, frame[origin]));
}

/** Whether `args` would give these placeholders. Puts their views in `frame` on the way. */
function matches(placeholders: readonly unknown[], args: readonly unknown[], frame: Stored[], device: Device): boolean {
  if (placeholders.length !== args.length) return false;
  for (let i = 0; i < args.length; i++) {
    const known = placeholders[i];
    const arg = args[i];
    if (typeof known !== "object" || typeof arg !== "object") {
      if (known !== arg) return false;
    } else if (Array.isArray(known)) {
      if (!Array.isArray(arg) || !matches(known, arg, frame, device)) return false;
    } else {
      if (Array.isArray(arg) || !isLike(known as View<ArgumentSlot>, arg as Stored, frame)) return false;
      if ((arg as Stored).storage.device !== device) return false;
      frame[(known as Operand).storage.index] = arg as Stored;
    }
  }
  return true;
}

/** A frame that holds the arguments' views, if the entry's program is the one for them. */
function frameFor(entry: Entry | undefined, args: readonly unknown[]): Stored[] | undefined {
  if (entry === undefined || entry.revision !== entry.program.device.revision) return undefined;
  const frame = new Array<Stored>(entry.program.slotCount);
  return matches(entry.placeholders, args, frame, entry.program.device) ? frame : undefined;
}

/** Strings among the arguments are dtypes and other names from fixed lists. */
const STRING_CODES = new Map<unknown, number>();

function codeOf(name: unknown): number {
  if (!STRING_CODES.has(name)) STRING_CODES.set(name, STRING_CODES.size + 1);
  return STRING_CODES.get(name) as number;
}

function mix(hash: number, word: number): number {
  const product = Math.imul(hash ^ word, 0x2c1b3c6d);
  return (product ^ (product >>> 15)) + 1;
}

function hashOf(args: readonly unknown[], frame: Stored[], seed: number): number {
  let hash = seed;
  for (const arg of args) {
    if (arg instanceof View) {
      const origin = originOf(arg, frame, frame.length);
      if (arg.storage.device.isGpu) hash = mix(hash, codeOf(arg.storage.device.name));
      hash = mix(mix(hash, codeOf(arg.dtype)), origin < frame.length ? origin + 64 * shiftOf(arg, frame[origin]) : -1);
      for (let dim = 0; dim < arg.shape.length; dim++) hash = mix(mix(hash, arg.shape[dim]), arg.strides[dim]);
      frame.push(arg);
    } else if (Array.isArray(arg)) hash = mix(hashOf(arg, frame, hash), arg.length);
    else hash = mix(hash, typeof arg === "number" ? arg : ~codeOf(arg) << 8);
  }
  return hash;
}

export function commonDevice(views: readonly Stored[]): Device {
  const [device, other] = new Set(views.map(({ storage }) => storage.device));
  if (other === undefined) return device;
  throw new DeviceError(
    `the tensors are on different devices, "${device.name}" and "${other.name}"; move one with to()`,
  );
}

function prepare<Args extends readonly unknown[]>(
  describe: (plan: Plan, ...args: Args) => Result,
  args: readonly unknown[],
): Entry {
  const views: Stored[] = [];
  const placeholders = placeholdersFor(args, views);
  const distinct = [...views.keys()].filter((slot) => originOf(views[slot], views, slot) === slot);
  const program = new Program(commonDevice(views), views.length, distinct);
  const plan = new Plan(program);
  const result = describe(plan, ...(placeholders as unknown as Args));
  plan.finish();
  const slots = "storage" in result ? result.storage.index : result.map((operand) => operand?.storage.index);
  return { placeholders, revision: program.device.revision, program, result: slots };
}

function viewsAt(frame: readonly Stored[], slots: readonly (number | undefined)[]): (Stored | undefined)[] {
  return slots.map((slot) => (slot === undefined ? undefined : frame[slot]));
}

export type Operator<Args extends readonly unknown[], Returned = Operand> = (...args: Real<Args>) => Real<Returned>;

/** Arguments are views, numbers, booleans, names and lists of these. At least one is a view. */
export function operator<Args extends readonly unknown[], Returned extends Result>(
  describe: (plan: Plan, ...args: Args) => Returned,
): Operator<Args, Returned> {
  const entries = new BoundedCache<number, Entry>(CACHED_PLANS);
  let latest: Entry | undefined;

  return (...args) => {
    let frame = frameFor(latest, args);
    if (frame === undefined) {
      const hash = hashOf(args, [], 0) & 0x3fffffff;
      latest = entries.get(hash);
      frame = frameFor(latest, args);
      if (frame === undefined) latest = entries.set(hash, prepare(describe, args));
    }
    const { program, result } = latest as Entry;
    const views = frame ?? (frameFor(latest, args) as Stored[]);
    program.run(views);
    return (typeof result === "number" ? views[result] : viewsAt(views, result)) as Real<Returned>;
  };
}
