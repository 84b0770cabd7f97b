/**
 * Finds out whether brief jobs gain from workers. Their data fits a core's cache, and where cores are far apart, moving
 * it between them can cost more than a second core saves. No single job shows that, since it finds the caches as the
 * jobs before it left them. So now and then all brief jobs run shared for a stretch, and then alone, and each is timed
 * up to the start of the next, which takes in the copies and the small calls between them.
 */
import { tuning } from "../../tuning.ts";

/** A brief job, as the trials know it. Work is counted in estimated nanoseconds. */
export class Entrant {
  isAlone = false;
  /** Its own work from one trial to the next, and how much of that is left. */
  wait: number = tuning.firstTrialNanos;
  waitLeft = this.wait;

  constructor(readonly nanos: number) {}
}

type Stretch = "shared" | "alone";

interface Laps {
  readonly wasAlone: boolean;
  readonly shared: number[];
  readonly alone: number[];
}

/** The slowest quarter, which met cold caches or a pause, is left out. A mean suits a browser's coarse clock. */
function typical(times: readonly number[]): number {
  const kept = times.toSorted((a, b) => a - b).slice(0, Math.floor(0.75 * times.length));
  return kept.reduce((sum, time) => sum + time) / kept.length;
}

export class Trials {
  /** Undefined between trials. */
  #stretch: Stretch | undefined = undefined;
  #stretchLeft = 0;
  readonly #laps = new Map<Entrant, Laps>();
  /** Where the time since `#lapStart` belongs. */
  #openLap: number[] | undefined = undefined;
  #lapStart = 0;

  constructor(private readonly now: () => number = () => performance.now()) {}

  /** Call as a job starts. It may change `isAlone`, for this entrant and for others. */
  enter(entrant: Entrant): void {
    if (this.#stretch === undefined) {
      entrant.waitLeft -= entrant.nanos;
      if (entrant.waitLeft > 0) return;
      this.#begin("shared");
    }
    const stretch = this.#stretch as Stretch;
    const time = this.now();
    this.#openLap?.push(time - this.#lapStart);
    this.#lapStart = time;
    if (stretch === "shared" && !this.#laps.has(entrant)) {
      this.#laps.set(entrant, { wasAlone: entrant.isAlone, shared: [], alone: [] });
      entrant.isAlone = false;
    }
    this.#openLap = this.#laps.get(entrant)?.[stretch];
    this.#stretchLeft -= entrant.nanos;
    if (this.#stretchLeft > 0) return;
    if (stretch === "shared") this.#begin("alone");
    else this.#judge();
  }

  #begin(stretch: Stretch): void {
    this.#stretch = stretch;
    this.#stretchLeft = tuning.trialNanos;
    this.#openLap = undefined;
    for (const [entrant, { shared }] of this.#laps) entrant.isAlone = shared.length > 1;
  }

  /** Jobs that were timed both ways get one verdict, since each one's time depends on how the others run. */
  #judge(): void {
    const timed = [...this.#laps.values()].filter(({ shared, alone }) => shared.length > 1 && alone.length > 1);
    const total = (stretch: Stretch): number =>
      timed.reduce((sum, laps) => sum + laps.shared.length * typical(laps[stretch]), 0);
    const isAloneFaster = total("alone") < tuning.aloneShare * total("shared");
    for (const [entrant, laps] of this.#laps) {
      entrant.isAlone &&= isAloneFaster;
      const isConfirmed = entrant.isAlone === laps.wasAlone;
      entrant.wait = isConfirmed ? Math.min(4 * entrant.wait, tuning.rarestTrialNanos) : 4 * tuning.firstTrialNanos;
      entrant.waitLeft = entrant.wait;
    }
    this.#laps.clear();
    this.#stretch = undefined;
  }
}
