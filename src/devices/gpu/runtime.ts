/** What every launch on a GPU shares: compiled kernels, the ledger, and the memory through which groups talk. */

import { BoundedCache } from "../../core/cache.ts";
import type { Combiner } from "../../kernel/combiners.ts";
import { GridBuilder, type IndexType } from "../../kernel/grid.ts";
import type { Frame, KernelSource, Launch, Slot } from "../device.ts";
import { tuning } from "../tuning.ts";
import type { Allocation, Backend, LoadedKernel } from "./backend.ts";
import { Ledger, type Verdict } from "./ledger.ts";
import { Arguments, bind, type Fixture, Region, type Schedule } from "./spec.ts";
import { cleanStatus, followsFault, LAST_SERIAL } from "./status.ts";
import { cardIsFull, type GpuStorage } from "./storage.ts";

interface CachedKernel extends KernelSource {
  readonly loaded: LoadedKernel;
  /** For each buffer, whether the kernel writes it. */
  readonly writes: readonly boolean[];
}

export const VECTOR_BYTES = 16;

/** How many bytes past a multiple of `VECTOR_BYTES` a slot's first element lies. */
export type Phases = (slot: Slot) => number;

/** Serial numbers start again this long before they run out, which no one call can use up. */
const SERIAL_MARGIN = 2 ** 16;

export class Runtime {
  readonly ledger: Ledger;
  isDeterministic = true;
  trace: Set<KernelSource> | undefined = undefined;
  compiled = 0;

  readonly #kernels = new BoundedCache<string, CachedKernel>(1024);
  readonly #status: Region;
  readonly #board: { allocation: Allocation; bytes: number };

  constructor(readonly backend: Backend) {
    const statusBytes = cleanStatus(backend.isPortable).length;
    this.ledger = new Ledger(backend, this.#allocate(statusBytes));
    this.#status = new Region({ allocation: this.ledger.status }, 0, statusBytes);
    this.#board = { allocation: this.#allocate(0), bytes: 0 };
  }

  /** The form of a combiner that suits this card, for a schedule that regroups it or for one that does not. */
  formOf(combiner: Combiner, regroups: boolean): Combiner {
    return (
      (this.backend.isPortable ? combiner.single : undefined) ?? (regroups ? combiner.parallel : undefined) ?? combiner
    );
  }

  emulates({ identity }: Combiner): boolean {
    return this.backend.isPortable && identity.some(({ type }) => type === "f64");
  }

  /** At least this much memory in which the high half of every 64-bit word is below the next launch's serial number. */
  board(bytes: number): Fixture {
    const board = this.#board;
    if (bytes > board.bytes) {
      const allocation = this.#allocate(bytes);
      board.allocation.free();
      Object.assign(board, { allocation, bytes });
      this.backend.clear(allocation, bytes);
    }
    return board;
  }

  /** `verdicts` has one entry for each check that the kernel may report. */
  prepare<Spec>(schedule: Schedule<Spec>, spec: Spec, groups: number, verdicts: readonly Verdict[] = []): Launch {
    const { key, numbers, regions, greatest } = new Arguments([this.#status, spec]);
    const indexType = greatest < tuning.narrowOffsets ? "u32" : "u64";
    const name = `${schedule.name} ${indexType} ${key}`;
    const kernel = this.#kernels.get(name) ?? this.#kernels.set(name, this.#compile(schedule, spec, indexType));
    const dispatch = kernel.loaded.dispatch(numbers, groups);
    const { ledger } = this;

    return (frame) => {
      if (ledger.serial >= LAST_SERIAL - SERIAL_MARGIN) this.#restart();
      const serial = ledger.enter(verdicts);
      for (let i = 0; i < regions.length; i++) {
        const { home, offset } = regions[i];
        if ("allocation" in home) {
          dispatch.bind(i, home.allocation, offset);
          continue;
        }
        const view = frame[home.index];
        const storage = view.storage as GpuStorage;
        dispatch.bind(i, storage.allocation, view.offset * home.width + offset);
        if (storage.owners === 0 && kernel.writes[i]) {
          storage.filledBy = serial;
          storage.filledIn = ledger.stretch;
        }
      }
      this.trace?.add(kernel);
      dispatch.run(serial);
    };
  }

  #restart(): void {
    this.ledger.restart();
    this.backend.clear(this.#board.allocation, this.#board.bytes);
  }

  #allocate(bytes: number): Allocation {
    const allocation = this.backend.allocate(bytes);
    if (allocation === undefined) throw cardIsFull(this.backend, bytes, this.backend.reservedBytes);
    return allocation;
  }

  #compile<Spec>({ name, skipsItself, write }: Schedule<Spec>, spec: Spec, indexType: IndexType): CachedKernel {
    const k = new GridBuilder(name, indexType, this.backend);
    const status = bind(k, this.#status, "status");
    if (!skipsItself) k.if(followsFault(k, status), () => k.return());
    write(k, bind(k, spec), status);
    const kernel = k.finish();
    const loaded = this.backend.load(kernel);
    this.compiled++;
    return { name, loaded, text: loaded.text, writes: kernel.buffers.map((buffer) => kernel.written.has(buffer)) };
  }
}

/** Vectors must be aligned, and a plan does not know where its views start. So `prepare` runs once for each way they do. */
export function byAlignment(
  operands: readonly { slot: Slot | undefined }[],
  prepare: (phases: Phases) => Launch,
): Launch {
  const slots = operands.flatMap(({ slot }) => slot ?? []);
  const phaseIn = (frame: Frame, { index, width }: Slot): number => (frame[index].offset * width) % VECTOR_BYTES;
  const launches = new Map<number, Launch>();
  return (frame) => {
    let key = 0;
    for (let i = 0; i < slots.length; i++) key = key * VECTOR_BYTES + phaseIn(frame, slots[i]);
    let launch = launches.get(key);
    if (launch === undefined) {
      const phases = new Map(slots.map((slot) => [slot, phaseIn(frame, slot)]));
      launch = prepare((slot) => phases.get(slot) as number);
      launches.set(key, launch);
    }
    launch(frame);
  };
}

export function inSequence(launches: readonly Launch[]): Launch {
  return (frame) => {
    for (const launch of launches) launch(frame);
  };
}
