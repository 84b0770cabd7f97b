/**
 * What a device provides: storage, and the primitives. A primitive is prepared once from a task that names its
 * operands by slot, and is then launched any number of times on whatever storages fill those slots.
 */
import type { ShapeError, StridewiseError } from "../core/errors.ts";
import type { View } from "../core/view.ts";
import type { Combiner } from "../kernel/combiners.ts";
import type { Formula, Update } from "../kernel/formulas.ts";

export type DeviceName = "cpu" | "cuda" | "webgpu";

export interface Storage {
  readonly device: Device;
  readonly bytes: number;
  /** How many tensors own it. The layer that counts them frees it at zero. */
  owners: number;
  /** False while it is kept where the garbage collector can reclaim it. */
  readonly isResident: boolean;
  /** Keeps the storage where kernels can reach it, until as many calls of `unpin`. */
  pin(): void;
  unpin(): void;
  /** Gives a new storage its contents. */
  write(start: number, bytes: Uint8Array): void;
  /** Has `fill` write all of a new storage's contents. */
  compose(fill: (bytes: Uint8Array) => void): void;
  /** A copy of the bytes from `start` on. */
  read(start: number, length: number): Uint8Array;
  /** Hands `take` those bytes piece by piece, each with its distance from `start`, and valid until `take` returns. */
  stream(start: number, length: number, take: (distance: number, bytes: Uint8Array) => void): void;
  /** Lends `use` those bytes: in place on the CPU, and from a GPU as a copy. */
  access<Result>(start: number, length: number, use: (bytes: Uint8Array) => Result): Result;
  /** On a device that cannot be waited for, a copy of those bytes as they are now. */
  fetch?(start: number, length: number): Promise<Uint8Array>;
  /** Takes effect once nothing pins or accesses the storage. */
  free(): void;
}

/** A view of real memory. */
export type Stored = View<Storage>;

/** Stands for the view that a frame will hold at `index`. */
export interface Slot {
  readonly index: number;
  /** The width of that view's elements. */
  readonly width: number;
}

/** A view whose offset counts from the first element of the view in its slot. */
export type Operand = View<Slot>;

/** The views of one call, by slot. All are pinned. */
export type Frame = readonly Stored[];

export type Launch<Result = void> = (frame: Frame) => Result;

/** Asks for memory that a launch may use as it likes while it runs. It is allocated before the call's first launch. */
export type Workspace = (bytes: number) => Slot;

/** In every task, the operands have one shape and are not empty, unless their comments say otherwise. */
export interface MapTask {
  readonly output: Operand;
  readonly inputs: readonly Operand[];
  readonly formula: Formula;
}

/** Every element of `index` must lie from `-size` to `size - 1`. */
export interface CheckTask {
  readonly index: Operand;
  readonly size: number;
  /** The error for the first bad element, given its row-major position. */
  fault(value: bigint, position: number): StridewiseError;
}

/** An index that moves an element along one axis, or along several that it counts through in row-major order. */
export interface Lookup {
  readonly index: Operand;
  readonly axes: readonly { readonly size: number; readonly stride: number }[];
  readonly check: CheckTask;
}

/** The elements of `base`, each moved by every lookup. A bad index ends the launch with its check's error. */
export interface Indexed {
  readonly base: Operand;
  readonly lookups: readonly Lookup[];
}

export interface GatherTask {
  readonly output: Operand;
  readonly source: Indexed;
}

/** Elements that meet in one place arrive in row-major order. */
export interface ScatterTask {
  readonly target: Indexed;
  readonly inputs: readonly Operand[];
  /** Takes the element already there, then the inputs. Without it, the one input's bits overwrite that element. */
  readonly update: Update | undefined;
}

/** A scan of an input in place is allowed. In a reduction, the outputs have stride 0 along `dim`. */
export interface ScanTask {
  readonly outputs: readonly Operand[];
  readonly inputs: readonly Operand[];
  readonly dim: number;
  readonly combiner: Combiner;
}

/** A stable sort along the last dimension, which may be shorter in `order`. That receives the first int64 positions. */
export interface SortTask {
  readonly order: Operand;
  /** Contiguous unsigned numbers of `bits` bits, which may be overwritten. */
  readonly keys: Operand;
  readonly bits: number;
}

/**
 * Each output is the total of a line's elements from its start up to its end, which are int64 and within the line. The
 * operands have one shape, and `firsts` holds each line's first element. A line is cut into `segments` of them.
 */
export interface SegmentsTask {
  readonly output: Operand;
  readonly firsts: Operand;
  readonly line: { readonly size: number; readonly stride: number; readonly segments: number };
  readonly starts: Operand;
  readonly ends: Operand;
  readonly combiner: Combiner;
}

/** Finds where each value would be put in a sorted line, whose first element `starts` holds. The output is int64. */
export interface SearchTask {
  readonly output: Operand;
  readonly values: Operand;
  readonly starts: Operand;
  readonly line: { readonly size: number; readonly stride: number };
  /** Whether a value goes after those that equal it. */
  readonly isRight: boolean;
}

/** What to do where a mask is not zero, in row-major order. */
export type CompactAction =
  /** Writes their number to the int64 `total`, if there is one. */
  | { readonly kind: "count"; readonly total: Operand | undefined }
  /** Writes the elements of `values` one after another, from the start of `packed`. */
  | { readonly kind: "select"; readonly values: Operand; readonly packed: Slot }
  /** The reverse. `packed` is a vector of any length and stride. */
  | { readonly kind: "place"; readonly values: Operand; readonly packed: Operand }
  /** Writes each position's int64 coordinates in `shape`, one after another, from the start of `packed`. */
  | { readonly kind: "locate"; readonly shape: readonly number[]; readonly packed: Slot };

/** How many elements a mask may choose. Any other number ends the launch with `fault`, before it writes. */
export interface CountRule {
  readonly least: number;
  readonly most: number;
  fault(count: number): ShapeError;
}

export interface CompactTask {
  readonly mask: Operand;
  readonly action: CompactAction;
  /** A rule, or a function that is told the number before the action, and fills the packed slot. */
  readonly count: CountRule | ((count: number, frame: Frame) => void) | undefined;
}

/** For where the host knows the number. */
export function applyCountRule(rule: CompactTask["count"], count: number, frame: Frame): void {
  if (typeof rule === "function") rule(count, frame);
  else if (rule && (count < rule.least || count > rule.most)) throw rule.fault(count);
}

export interface KernelSource {
  readonly name: string;
  text(): string;
}

export interface Device {
  readonly name: DeviceName;
  readonly isGpu: boolean;
  /** Whether the host can wait for it within a call. If not, its storages are read only by `fetch`. */
  readonly canWait: boolean;
  /** Changes when the settings do, and with them what the primitives would prepare. */
  readonly revision: number;
  /** Throws `OutOfMemoryError` unless the storages of one call can take this many bytes together. */
  requireRoom(bytes: number): void;
  /** The contents are arbitrary. */
  allocate(bytes: number): Storage;
  /** While set, collects the kernels that are launched. */
  trace: Set<KernelSource> | undefined;

  map(task: MapTask): Launch;
  check(task: CheckTask): Launch;
  gather(task: GatherTask): Launch;
  scatter(task: ScatterTask, workspace: Workspace): Launch;
  scan(task: ScanTask, workspace: Workspace): Launch;
  reduce(task: ScanTask, workspace: Workspace): Launch;
  /** A GPU lacks this, since one long segment would leave it idle. */
  reduceSegments?(task: SegmentsTask): Launch;
  compact(task: CompactTask, workspace: Workspace): Launch;
  sort(task: SortTask, workspace: Workspace): Launch;
  search(task: SearchTask): Launch;
}
