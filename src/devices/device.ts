/**
 * What a device provides: storage, and the primitives. A primitive is prepared once from a task that names its
 * operands by slot, and is then launched any number of times on whatever storages fill those slots.
 */
import type { IndexError } from "../core/errors.ts";
import type { View } from "../core/view.ts";
import type { Combiner } from "../kernel/combiners.ts";
import type { Formula } from "../kernel/formulas.ts";

export type DeviceName = "cpu";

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
  write(start: number, bytes: Uint8Array): void;
  /** A copy of the bytes from `start` on. */
  read(start: number, length: number): Uint8Array;
  /** Lends `use` the bytes from `start` on, in place. */
  access<Result>(start: number, length: number, use: (bytes: Uint8Array) => Result): Result;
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
  fault(value: bigint, position: number): IndexError;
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
  readonly update: Formula | undefined;
}

/** A scan of an input in place is allowed. In a reduction, the outputs have stride 0 along `dim`. */
export interface ScanTask {
  readonly outputs: readonly Operand[];
  readonly inputs: readonly Operand[];
  readonly dim: number;
  readonly combiner: Combiner;
}

/** What to do where a mask is not zero, in row-major order. */
export type CompactAction =
  | { readonly kind: "count" }
  /** Writes the elements of `values` one after another, from the start of `packed`. */
  | { readonly kind: "select"; readonly values: Operand; readonly packed: Slot }
  /** The reverse. `packed` is a vector of any length and stride. */
  | { readonly kind: "place"; readonly values: Operand; readonly packed: Operand }
  /** Writes each position's int64 coordinates in `shape`, one after another, from the start of `packed`. */
  | { readonly kind: "locate"; readonly shape: readonly number[]; readonly packed: Slot };

export interface CompactTask {
  readonly mask: Operand;
  readonly action: CompactAction;
}

/** `act` follows `count`, with no other launch between, so that the caller can size or refuse the result. */
export interface Compaction {
  readonly count: Launch<number>;
  readonly act: Launch;
}

export interface Device {
  readonly name: DeviceName;
  /** Changes when the settings do, and with them what the primitives would prepare. */
  readonly revision: number;
  /** Throws `OutOfMemoryError` unless the storages of one call can take this many bytes together. */
  requireRoom(bytes: number): void;
  /** The contents are arbitrary. */
  allocate(bytes: number): Storage;

  map(task: MapTask): Launch;
  check(task: CheckTask): Launch;
  gather(task: GatherTask): Launch;
  scatter(task: ScatterTask): Launch;
  scan(task: ScanTask): Launch;
  reduce(task: ScanTask): Launch;
  compact(task: CompactTask): Compaction;
}
