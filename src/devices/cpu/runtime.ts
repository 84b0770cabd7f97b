import { availableCores } from "#cpu";
import type { KernelSource } from "../device.ts";
import { KernelCache } from "./kernels.ts";
import { Arena } from "./memory/arena.ts";
import { MAX_THREADS } from "./memory/map.ts";
import { Pool } from "./threads/pool.ts";

export interface PoolSettings {
  /** By default, one for each core. */
  readonly threads?: number | undefined;
  readonly workerUrl?: string | undefined;
}

/** What every launch on the CPU shares. */
export class Runtime {
  readonly arena = new Arena();
  readonly kernels = new KernelCache(this.arena.memory);
  pool!: Pool;
  /** The job whose sizes and strides are in the parameter block. */
  boundJob: object | undefined = undefined;
  /** Collects the kernels that are launched, for debugging. */
  trace: Set<KernelSource> | undefined = undefined;

  #threadLimit = "";

  constructor() {
    this.startPool({});
  }

  /** Why there are not more threads. */
  get threadLimit(): string {
    return this.pool.failure ?? this.#threadLimit;
  }

  startPool({ threads, workerUrl }: PoolSettings): void {
    const { count, limit } = threads === undefined ? availableCores() : { count: threads, limit: "set by configure()" };
    this.pool?.stop();
    this.pool = new Pool(this.arena, Math.min(count, MAX_THREADS), workerUrl);
    this.#threadLimit = count > MAX_THREADS ? `the pool has at most ${MAX_THREADS} threads` : limit;
  }
}
