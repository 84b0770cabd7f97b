import type { Frame } from "../device.ts";
import { stepsOf } from "../streams.ts";
import { tuning } from "../tuning.ts";
import type { CachedKernel } from "./kernels.ts";
import type { HeapStorage } from "./memory/heap.ts";
import { FAULT, PARAMETERS, PHASE } from "./memory/map.ts";
import type { Runtime } from "./runtime.ts";
import { parametersOf } from "./schedules/nest.ts";
import { runAlone } from "./threads/pool.ts";
import { Entrant } from "./threads/trials.ts";
import { type Tiling, tileCount } from "./tiling.ts";

const FIRST_WORD = PARAMETERS / 4;

/** A kernel with all that it needs for one layout of its operands, except where they lie. */
export class Job {
  readonly tiles: number;

  readonly #words: Int32Array;
  readonly #parameters: Int32Array;
  /** For each stream, the slot that holds it, or -1, and the width of that slot's elements. */
  readonly #slots: readonly number[];
  readonly #widths: readonly number[];
  readonly #isLarge: boolean;
  /** Set if it is large, but brief enough that it may be quicker alone. */
  #entrant: Entrant | undefined;
  /** The milliseconds that a tile last took. */
  #pace = 0;

  /** `nanos` estimates one step of the loops. `extras` are the numbers that the kernel reads with `nest.extra`. */
  constructor(
    private readonly runtime: Runtime,
    private readonly kernel: CachedKernel,
    tiling: Tiling,
    nanos: number,
    extras: readonly number[] = [],
  ) {
    this.tiles = tileCount(tiling);
    this.#words = runtime.arena.words;
    this.#parameters = new Int32Array(parametersOf(tiling, extras));
    this.#slots = tiling.streams.map(({ slot }) => slot?.index ?? -1);
    this.#widths = tiling.streams.map(({ slot }) => slot?.width ?? 0);
    const work = nanos * stepsOf(tiling.loops);
    this.#isLarge = this.tiles > 1 && work >= tuning.threadedNanos;
    this.#entrant = this.#isLarge && work <= tuning.briefNanos ? new Entrant(work) : undefined;
  }

  /** For a job that does the work of `other` when that is not shared. The two are then timed as one. */
  standInFor(other: Job): void {
    this.#entrant = other.#entrant;
  }

  /** Whether workers would help with it now. */
  get isShared(): boolean {
    return this.#isLarge && !this.#entrant?.isAlone && this.runtime.pool.isReady();
  }

  /** Whether the kernel met a bad index since `bind`. */
  get hasFaulted(): boolean {
    return this.#words[FAULT / 4] !== 0;
  }

  bind(frame: Frame): void {
    const words = this.#words;
    const parameters = this.#parameters;
    const slots = this.#slots;
    if (this.#entrant && this.runtime.pool.isReady()) this.runtime.pool.trials.enter(this.#entrant);
    if (this.runtime.boundJob !== this) {
      for (let i = 0; i < parameters.length; i++) words[FIRST_WORD + i] = parameters[i];
      this.runtime.boundJob = this;
    }
    for (let i = 0; i < slots.length; i++) {
      if (slots[i] < 0) continue;
      const view = frame[slots[i]];
      const address = (parameters[i] + (view.storage as HeapStorage).address + view.offset * this.#widths[i]) | 0;
      // A word that is left alone stays in the workers' caches.
      if (words[FIRST_WORD + i] !== address) words[FIRST_WORD + i] = address;
    }
    words[FAULT / 4] = 0;
    this.runtime.trace?.add(this.kernel);
  }

  setPhase(phase: number): void {
    this.#words[PHASE / 4] = phase;
  }

  /** Runs the tiles on whichever threads are there. */
  run(first = 0, end = this.tiles): void {
    if (this.isShared) this.#share(first, end, false);
    else runAlone(this.kernel, first, end);
  }

  /** Runs the tiles from `first` on again: a pass that a lone thread would not have needed. */
  rerun(first: number): void {
    if (this.isShared) this.#share(first, this.tiles, true);
    else this.runInOrder(first);
  }

  runInOrder(first = 0): void {
    runAlone(this.kernel, first, this.tiles);
  }

  #share(first: number, end: number, isExtra: boolean): void {
    const { pool } = this.runtime;
    const start = performance.now();
    const pace = pool.run(this.kernel, first, end);
    const elapsed = performance.now() - start;
    if (!isExtra) this.#pace = pace ?? this.#pace;
    pool.review((isExtra ? 0 : this.#pace * (end - first)) - elapsed);
  }

  launch(frame: Frame): void {
    this.bind(frame);
    this.run();
  }
}
