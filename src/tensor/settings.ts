/** Settings, and ways to see what the library is doing. */

import { ArgumentError, describe } from "../core/errors.ts";
import { cpu } from "../devices/cpu/device.ts";
import { MAX_THREADS } from "../devices/cpu/memory/map.ts";
import type { PoolSettings } from "../devices/cpu/runtime.ts";
import type { DeviceName, KernelSource } from "../devices/device.ts";
import { type GpuName, gpus } from "../devices/registry.ts";
import { call, countOf, deviceOf, flagOf, functionOf, optionsOf } from "./checks.ts";

export interface Settings {
  /** How many threads share a large call, the caller's included. `"auto"`, the default, uses the cores available. */
  readonly threads?: number | "auto" | undefined;
  /** In a browser, where a copy of `stridewise/worker.js` is served, for a page whose CSP refuses `blob:` workers. */
  readonly workerUrl?: string | URL | undefined;
  /** `false` lets CUDA add floats in any order, and let any of several duplicates win. The CPU stays repeatable. */
  readonly deterministic?: boolean | undefined;
  /** How many bytes of undisposed results may pile up in the heap before idle tensors are moved out of it. */
  readonly heapBudget?: number | undefined;
}

let deterministic = true;
let pool: PoolSettings = {};

function urlOf(value: unknown): string {
  if (typeof value === "string" || value instanceof URL) return String(value);
  throw new ArgumentError(`workerUrl must be a string or a URL, got ${describe(value)}`);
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
    const given = optionsOf(settings, ["threads", "workerUrl", "deterministic", "heapBudget"]);
    const { threads: asked = pool.threads ?? "auto" } = given;
    const threads = asked === "auto" ? undefined : countOf(asked, "threads", 1, MAX_THREADS);
    const workerUrl = given.workerUrl === undefined ? pool.workerUrl : urlOf(given.workerUrl);
    const budget = given.heapBudget === undefined ? undefined : countOf(given.heapBudget, "heapBudget", 0, 2 ** 32);
    deterministic = flagOf(given.deterministic, "deterministic", deterministic);
    for (const gpu of gpus.values()) gpu.setDeterministic(deterministic);
    pool = { threads, workerUrl };
    if ((given.threads ?? given.workerUrl) !== undefined) cpu().startPool(pool);
    if (budget !== undefined) cpu().heap.budget = budget;
  });
}

export interface Info {
  /** The CPU, and each GPU that `init` has opened. */
  readonly devices: readonly DeviceName[];
  /** The name of each such GPU's card. */
  readonly cards: Readonly<Partial<Record<DeviceName, string>>>;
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
 * sw.info().devices[0]; // => "cpu"
 */
export function info(): Info {
  const { pool, threadLimit, kernels } = call("info", cpu).runtime;
  return {
    devices: ["cpu", ...gpus.keys()],
    cards: Object.fromEntries([...gpus].map(([name, { backend }]) => [name, backend.description])),
    threads: pool.threads,
    threadLimit,
    workersStarted: pool.startedWorkers,
    deterministic,
    kernelsCompiled: [...gpus.values()].reduce((count, { runtime }) => count + runtime.compiled, kernels.compiled),
  };
}

export interface MemoryStats {
  /** The storages in the heap, and their bytes. Those that were moved out belong to the garbage collector. */
  readonly storages: number;
  readonly bytes: number;
  /** The size that the heap, or a GPU's pool, has grown to, and the most that it can. */
  readonly heapBytes: number;
  readonly heapLimit: number;
  /** How often so far a storage was moved out of the heap, and how often one came back. */
  readonly evictions: number;
  readonly returns: number;
}

/**
 * What a device's memory holds, by default the CPU's.
 *
 * @example
 * const before = sw.memoryStats().bytes;
 * const x = sw.zeros([256]);
 * sw.memoryStats().bytes - before; // => 1024
 */
export function memoryStats(device?: DeviceName): MemoryStats {
  const gpu = gpus.get(call("memoryStats", () => deviceOf(device)).name as GpuName);
  if (gpu) {
    const [{ count, bytes }, { reservedBytes, capacity }] = [gpu.storages, gpu.backend];
    return { storages: count, bytes, heapBytes: reservedBytes, heapLimit: capacity, evictions: 0, returns: 0 };
  }
  const { storages, bytes, evictions, returns, arena } = cpu().heap;
  return { storages, bytes, heapBytes: arena.size, heapLimit: arena.capacity, evictions, returns };
}

export interface KernelText {
  readonly name: string;
  /** In WebAssembly's text format, PTX or WGSL. */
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
  const devices = [cpu(), ...gpus.values()];
  const [outer, launched] = [cpu().trace, new Set<KernelSource>()];
  for (const device of devices) device.trace = launched;
  try {
    body();
  } finally {
    for (const device of devices) device.trace = outer;
  }
  return [...launched].map(({ name, text }) => ({ name, text: text() }));
}
