import { availableCores, canBlock, startWorker, threadObstacle } from "#cpu";
import { DeviceError } from "../../../core/errors.ts";
import { tuning } from "../../tuning.ts";
import type { Arena } from "../memory/arena.ts";
import { PAGE_BYTES } from "../memory/map.ts";
import {
  Board,
  CALLER_SLEEPS,
  EPOCH,
  FAILED,
  KERNEL_ID,
  KERNEL_LENGTH,
  MEMORY_SIZE,
  PENDING,
  SLEEPERS,
  STARTED,
  scratchOf,
  spinWhile,
  type TileRunner,
  type WorkerHandle,
} from "./board.ts";
import { Trials } from "./trials.ts";

export interface CompiledKernel {
  readonly id: number;
  readonly binary: Uint8Array;
  readonly run: TileRunner;
}

const NAP_MILLISECONDS = 50;

/** Returns whether the number of pending tiles changed meanwhile. A page's own thread may not sleep. */
function nap(words: Int32Array, pending: number): boolean {
  return canBlock
    ? Atomics.wait(words, PENDING, pending, NAP_MILLISECONDS) !== "timed-out"
    : spinWhile(words, PENDING, pending, NAP_MILLISECONDS);
}

export function runAlone({ run }: CompiledKernel, first: number, end: number): void {
  for (let tile = first; tile < end; tile++) run(tile, scratchOf(0));
}

/** Runs a job's tiles on the calling thread and on workers. */
export class Pool {
  /** Why there can be no workers, if so. */
  failure = threadObstacle;
  readonly trials = new Trials();

  #board: Board | undefined = undefined;
  readonly #workers: WorkerHandle[] = [];
  /** Until this time, workers are left out because they have been slowing calls down. */
  #aloneUntil = 0;
  #rest = 0;
  /** Milliseconds that workers have lately saved, or cost if negative. */
  #saved = 0;
  /** Waking more workers than this would only have them take turns. */
  #spareCores = 1;

  constructor(
    private readonly arena: Arena,
    private readonly wanted: number,
    private readonly workerUrl: string | undefined,
  ) {}

  get threads(): number {
    return this.failure === undefined ? this.wanted : 1;
  }

  get startedWorkers(): number {
    return this.#board && this.failure === undefined ? Atomics.load(this.#board.words, STARTED) : 0;
  }

  /** Starts the workers, unless they have been. They take some tens of milliseconds to join in. */
  prepare(): void {
    if (this.threads > 1) this.#board ??= this.#start();
  }

  /** Whether a job launched now can expect help. */
  isReady(): boolean {
    this.prepare();
    return this.startedWorkers > 0 && (this.#aloneUntil === 0 || this.#hasRested());
  }

  /** Call only when ready. Returns the milliseconds that a tile takes the caller, or undefined if it got none. */
  run(kernel: CompiledKernel, first: number, end: number): number | undefined {
    const board = this.#board as Board;
    const { words } = board;
    if (words[KERNEL_ID] !== kernel.id) {
      board.mailbox.set(kernel.binary);
      words[KERNEL_LENGTH] = kernel.binary.length;
      words[KERNEL_ID] = kernel.id;
    }
    // Even writing the same value would take the cache line away from the workers.
    if (words[MEMORY_SIZE] !== this.arena.size / PAGE_BYTES) words[MEMORY_SIZE] = this.arena.size / PAGE_BYTES;

    board.deal(first, end);
    if (Atomics.load(words, SLEEPERS) > 0) Atomics.notify(words, EPOCH, Math.min(end - first - 1, this.#spareCores));

    let [own, worked, longest] = [0, 0, 0];
    for (let tile = board.claim(0), before = performance.now(); tile >= 0; tile = board.claim(0), own++) {
      kernel.run(tile, scratchOf(0));
      const after = performance.now();
      worked += after - before;
      longest = Math.max(longest, after - before);
      before = after;
    }
    board.report(own);
    this.#awaitWorkers(words, worked);
    // A long tile is left out of the pace, since the caller may have lost its core there to one of our workers. A short
    // one is not: a browser's clock ticks less often than those end.
    if (own > 1 && longest > tuning.callerSpinMilliseconds) return (worked - longest) / (own - 1);
    return own > 0 ? worked / own : undefined;
  }

  /** On a busy machine, waking workers and waiting for paused ones can outweigh their help. Then they are rested. */
  review(savedMilliseconds: number): void {
    this.#saved = Math.min(this.#saved + savedMilliseconds, tuning.helpMemoryMilliseconds);
    if (this.#saved === tuning.helpMemoryMilliseconds) this.#rest = 0;
    if (this.#saved >= -tuning.stallAllowanceMilliseconds) return;
    // A passing disturbance costs one short rest. While it lasts, each is twice the one before.
    this.#rest = Math.min(2 * this.#rest || tuning.stallAllowanceMilliseconds, tuning.longestRestMilliseconds);
    this.#aloneUntil = performance.now() + this.#rest;
    this.#saved = 0;
  }

  stop(): void {
    for (const worker of this.#workers.splice(0)) worker.terminate();
  }

  #start(): Board {
    const { wanted: threads } = this;
    const board = new Board(threads);
    const cores = availableCores().count;
    this.#spareCores = Math.max(cores - 1, 1);
    // With more threads than cores, one that spins takes the core from one that works.
    const spinMilliseconds = threads > cores ? 0 : tuning.workerSpinMilliseconds;
    const setup = { memory: this.arena.memory, buffer: board.buffer, threads, spinMilliseconds };
    try {
      for (let thread = 1; thread < threads; thread++) {
        this.#workers.push(
          startWorker({ ...setup, thread }, (reason) => this.#giveUp(`a worker failed: ${reason}`), this.workerUrl),
        );
      }
    } catch (error) {
      this.#giveUp(`workers could not start: ${(error as Error).message}`);
    }
    return board;
  }

  #giveUp(reason: string): void {
    this.failure ??= reason;
    this.stop();
  }

  #awaitWorkers(words: Int32Array, worked: number): void {
    // Naps are counted and not the clock, which also runs while the whole process is suspended.
    let napsLeft = (tuning.lostWorkerMilliseconds + tuning.lostWorkerFactor * worked) / NAP_MILLISECONDS;
    for (let pending = Atomics.load(words, PENDING); pending > 0; pending = Atomics.load(words, PENDING)) {
      if (spinWhile(words, PENDING, pending, tuning.callerSpinMilliseconds)) continue;
      // Sleeping frees this core for a worker that lost its own in the middle of a tile.
      Atomics.store(words, CALLER_SLEEPS, 1);
      while (!nap(words, pending)) {
        if (--napsLeft <= 0) this.#fail("a worker stopped in the middle of a call");
      }
      Atomics.store(words, CALLER_SLEEPS, 0);
    }
    if (Atomics.load(words, FAILED) !== 0) this.#fail("a worker failed in the middle of a call");
  }

  #fail(reason: string): never {
    this.#giveUp(reason);
    throw new DeviceError(`${reason}, which may have written part of its result; later calls run on one thread`);
  }

  #hasRested(): boolean {
    if (performance.now() >= this.#aloneUntil) this.#aloneUntil = 0;
    return this.#aloneUntil === 0;
  }
}
