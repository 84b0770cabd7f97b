/** Settings, and ways to see what the library is doing. */
import { ArgumentError } from "../core/errors.ts";
import { cpu } from "../devices/cpu/device.ts";
import type { CachedKernel } from "../devices/cpu/kernels.ts";
import { MAX_THREADS } from "../devices/cpu/memory/map.ts";
import type { DeviceName } from "../devices/device.ts";
import { call, flagOf, functionOf, integerOf, optionsOf } from "./checks.ts";

export interface Settings {
  /** How many threads share a large call, the caller's included. `"auto"`, the default, uses the cores available. */
  readonly threads?: number | "auto" | undefined;
  /** `false` lets a device give up repeatable bits for speed. The CPU gains nothing by that, and stays repeatable. */
  readonly deterministic?: boolean | undefined;
  /** How many bytes of undisposed results may pile up in the heap before idle tensors are moved out of it. */
  readonly heapBudget?: number | undefined;
}

let deterministic = true;

function countOf(value: unknown, name: string, least: number, most: number): number {
  const count = integerOf(value, name);
  if (count < least || count > most) throw new ArgumentError(`${name} must be from ${least} to ${most}, got ${count}`);
  return count;
}

/**
 * Changes the given settings, at any time. No result on the CPU depends on them.
 *
 * @example
 * sw.configure({ threads: 1 });
 * sw.info().threads; // => 1
 * sw.configure({ threads: "auto" });
 */
export function configure(settings: Settings): void {
  call("configure", () => {
    const given = optionsOf(settings, ["threads", "deterministic", "heapBudget"]);
    const threads =
      given.threads === undefined || given.threads === "auto"
        ? undefined
        : countOf(given.threads, "threads", 1, MAX_THREADS);
    const budget = given.heapBudget === undefined ? undefined : countOf(given.heapBudget, "heapBudget", 0, 2 ** 32);
    deterministic = flagOf(given.deterministic, "deterministic", deterministic);
    if (given.threads !== undefined) cpu().setThreads(threads);
    if (budget !== undefined) cpu().heap.budget = budget;
  });
}

export interface Info {
  readonly devices: readonly DeviceName[];
  /** How many threads share a large call, the caller's included. */
  readonly threads: number;
  /** Why there are not more. */
  readonly threadLimit: string;
  /** Workers start in the background with the first large tensor or call, and help once they have started. */
  readonly workersStarted: number;
  readonly deterministic: boolean;
  /** How many kernels have been compiled so far. */
  readonly kernelsCompiled: number;
}

/**
 * The devices and threads in use, and why there are not more threads.
 *
 * @example
 * sw.info().devices; // => ["cpu"]
 */
export function info(): Info {
  const { pool, threadLimit, kernels } = call("info", cpu).runtime;
  return {
    devices: ["cpu"],
    threads: pool.threads,
    threadLimit,
    workersStarted: pool.startedWorkers,
    deterministic,
    kernelsCompiled: kernels.compiled,
  };
}

export interface MemoryStats {
  /** The storages in the heap, and their bytes. Those that were moved out belong to the garbage collector. */
  readonly storages: number;
  readonly bytes: number;
  /** The size that the heap has grown to, and the most that it can. */
  readonly heapBytes: number;
  readonly heapLimit: number;
  /** How often so far a storage was moved out of the heap, and how often one came back. */
  readonly evictions: number;
  readonly returns: number;
}

/**
 * What the heap holds.
 *
 * @example
 * const before = sw.memoryStats().bytes;
 * const x = sw.zeros([256]);
 * sw.memoryStats().bytes - before; // => 1024
 */
export function memoryStats(): MemoryStats {
  const { storages, bytes, evictions, returns, arena } = call("memoryStats", cpu).heap;
  return { storages, bytes, heapBytes: arena.size, heapLimit: arena.capacity, evictions, returns };
}

export interface KernelText {
  readonly name: string;
  /** In WebAssembly's text format. */
  readonly text: string;
}

/**
 * Runs `body` and returns the generated text of each kernel that it launched. For debugging.
 *
 * @example
 * const x = sw.tensor([1, 2]);
 * const [kernel] = sw.showKernels(() => x.cumsum(0));
 * kernel.name; // => "scan"
 * kernel.text.includes("f64.add"); // => true
 */
export function showKernels(body: () => unknown): KernelText[] {
  call("showKernels", () => functionOf(body, "the callback"));
  const { runtime } = cpu();
  const [outer, launched] = [runtime.trace, new Set<CachedKernel>()];
  runtime.trace = launched;
  try {
    body();
  } finally {
    runtime.trace = outer;
  }
  return [...launched].map(({ name, text }) => ({ name, text: text() }));
}
