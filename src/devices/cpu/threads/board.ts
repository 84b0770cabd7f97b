/**
 * The shared memory through which the caller and the workers divide a job. Each thread starts with a run of tiles, so
 * that repeated calls find their data in its own cache, and then takes tiles from the others. Nobody waits for a
 * thread that has claimed nothing.
 */
import { SCRATCH, SCRATCH_BYTES } from "../memory/map.ts";

/** A kernel's entry point. */
export type TileRunner = (tile: number, scratch: number) => void;

// Word indices, a pair of cache lines apart where different threads write them.
const LINE = 32;
/** Counts jobs. Idle workers watch it. */
export const EPOCH = 0;
export const KERNEL_ID = 1;
export const KERNEL_LENGTH = 2;
/** The size of the memory, which a worker's own view of it may lag behind. */
export const MEMORY_SIZE = 3;
/** Tiles not yet finished. The caller watches it. */
export const PENDING = LINE;
export const CALLER_SLEEPS = LINE + 1;
export const FAILED = LINE + 2;
export const SLEEPERS = 2 * LINE;
export const STARTED = 2 * LINE + 1;
/** For each thread, the first tile left in its run and the one past the last, 16 bits each. */
const RUNS = 3 * LINE;

const MAILBOX_BYTES = 2 ** 20;

export interface WorkerSetup {
  readonly memory: WebAssembly.Memory;
  readonly buffer: SharedArrayBuffer;
  readonly threads: number;
  readonly thread: number;
  readonly spinMilliseconds: number;
}

export interface WorkerHandle {
  terminate(): unknown;
}

/** How many threads can run at once, and what sets that limit. */
export interface Cores {
  readonly count: number;
  readonly limit: string;
}

export const scratchOf = (thread: number): number => SCRATCH + thread * SCRATCH_BYTES;

export function instantiate(binary: Uint8Array<ArrayBuffer>, memory: WebAssembly.Memory): TileRunner {
  return new WebAssembly.Instance(new WebAssembly.Module(binary), { heap: { memory } }).exports.run as TileRunner;
}

export class Board {
  readonly words: Int32Array;
  /** The binary of the current kernel. A worker that waits on a word cannot take messages. */
  readonly mailbox: Uint8Array;

  constructor(
    readonly threads: number,
    readonly buffer: SharedArrayBuffer = new SharedArrayBuffer(4 * (RUNS + threads * LINE) + MAILBOX_BYTES),
  ) {
    this.words = new Int32Array(buffer, 0, RUNS + threads * LINE);
    this.mailbox = new Uint8Array(buffer, this.words.byteLength);
  }

  /** Opens a job of the tiles from `first` up to `end`. All that describes it must be written before. */
  deal(first: number, end: number): void {
    const { words, threads } = this;
    Atomics.store(words, PENDING, end - first);
    for (let thread = 0, from = first; thread < threads; thread++) {
      const to = first + Math.ceil(((thread + 1) * (end - first)) / threads);
      Atomics.store(words, RUNS + thread * LINE, from | (to << 16));
      from = to;
    }
    Atomics.add(words, EPOCH, 1);
  }

  /**
   * Takes a tile, or returns -1. The job cannot end before the tile is reported, so the job's description may be read
   * from here on. Workers take from the far end of another's run, and the caller from the near end: a scan is cheapest
   * for whoever goes through the tiles in order from the first.
   */
  claim(thread: number): number {
    const { words, threads } = this;
    for (let distance = 0; distance < threads; distance++) {
      const fromFront = distance === 0 || thread === 0;
      const at = RUNS + ((fromFront ? thread + distance : thread + threads - distance) % threads) * LINE;
      for (let run = Atomics.load(words, at); (run & 0xffff) < run >> 16;) {
        const found = Atomics.compareExchange(words, at, run, fromFront ? run + 1 : run - 0x10000);
        if (found === run) return fromFront ? run & 0xffff : (run >> 16) - 1;
        run = found;
      }
    }
    return -1;
  }

  report(tiles: number): void {
    const wasLast = Atomics.sub(this.words, PENDING, tiles) === tiles;
    if (wasLast && Atomics.load(this.words, CALLER_SLEEPS) !== 0) Atomics.notify(this.words, PENDING);
  }
}

/** Spins while `words[index]` is `value`, for a bounded time. Returns whether it changed. */
export function spinWhile(words: Int32Array, index: number, value: number, milliseconds: number): boolean {
  for (let deadline = 0; ;) {
    for (let i = 0; i < 64; i++) if (Atomics.load(words, index) !== value) return true;
    const now = performance.now();
    if (deadline === 0) deadline = now + milliseconds;
    if (now >= deadline) return false;
  }
}
