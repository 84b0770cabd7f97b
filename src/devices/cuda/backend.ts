import { setImmediate, setTimeout } from "node:timers/promises";
import { formatBytes } from "../../core/errors.ts";
import type { GridKernel } from "../../kernel/grid.ts";
import type { Allocation, Backend, LoadedKernel } from "../gpu/backend.ts";
import { GpuDevice } from "../gpu/device.ts";
import { tuning } from "../tuning.ts";
import { Card } from "./card.ts";
import { loadDriver, Result } from "./driver.ts";
import { Modules } from "./modules.ts";
import { type Block, Pool } from "./pool.ts";
import { Transfers } from "./transfers.ts";

class CudaBackend implements Backend {
  readonly name = "cuda";
  /** What every card gives a kernel that asks for nothing special. */
  readonly sharedBytes = 48 * 1024;
  readonly isPortable = false;
  readonly hasTeams = true;
  readonly isSoftware = false;
  readonly description: string;
  readonly capacity: number;

  readonly #pool: Pool;
  readonly #transfers: Transfers;
  readonly #modules: Modules;

  constructor(private readonly card: Card) {
    [this.description, this.capacity] = [card.description, card.capacity];
    this.#pool = new Pool(card);
    this.#transfers = new Transfers(card);
    this.#modules = new Modules(card);
  }

  get reservedBytes(): number {
    return this.#pool.reservedBytes;
  }

  allocate(bytes: number): Allocation | undefined {
    return this.#pool.allocate(bytes);
  }

  describeLimit(held: number): string {
    const state = `${this.description} has ${formatBytes(this.capacity)}, of which tensors hold ${formatBytes(held)}`;
    return `${state}; free those that you no longer need with dispose() or scope()`;
  }

  clear(allocation: Allocation, bytes: number): void {
    const { driver, stream } = this.card;
    this.card.enter();
    driver.check(driver.calls.cuMemsetD8Async((allocation as Block).address, 0, bytes, stream));
  }

  write(allocation: Allocation, start: number, bytes: Uint8Array): void {
    this.card.enter();
    this.#transfers.upload((allocation as Block).address + start, bytes);
  }

  read(
    allocation: Allocation,
    start: number,
    length: number,
    take: (distance: number, bytes: Uint8Array) => void,
  ): void {
    this.card.enter();
    this.#transfers.download((allocation as Block).address + start, length, take);
  }

  load(kernel: GridKernel): LoadedKernel {
    return this.#modules.load(kernel);
  }

  /** Only the status is fetched, and no later launch can change what that says of the earlier ones. */
  async fetch(allocation: Allocation, start: number, length: number): Promise<Uint8Array> {
    await this.#finish();
    const copy = new Uint8Array(length);
    this.read(allocation, start, length, (distance, bytes) => copy.set(bytes, distance));
    return copy;
  }

  /** Asks again and again, and does not block, so that the event loop goes on. */
  async #finish(): Promise<void> {
    const { driver, stream } = this.card;
    const { calls } = driver;
    this.card.enter();
    const [event, start] = [this.card.createEvent(), performance.now()];
    let result = calls.cuEventRecord(event, stream) || calls.cuEventQuery(event);
    while (result === Result.notReady) {
      await (performance.now() - start < tuning.eagerWaitMilliseconds ? setImmediate() : setTimeout(1));
      result = calls.cuEventQuery(event);
    }
    calls.cuEventDestroy_v2(event);
    driver.check(result);
  }
}

export async function openCuda(card: number): Promise<GpuDevice> {
  return new GpuDevice(new CudaBackend(new Card(await loadDriver(), card)));
}
