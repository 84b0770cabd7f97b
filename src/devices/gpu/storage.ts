/** Tensors' memory on a card. It is freed when its last owner is disposed, or else after that is collected. */
import { DeviceError, formatBytes, OutOfMemoryError, UnsupportedError } from "../../core/errors.ts";
import type { Device, Storage } from "../device.ts";
import type { Allocation, Backend } from "./backend.ts";
import type { Ledger, Stretch } from "./ledger.ts";

export function cardIsFull(backend: Backend, bytes: number, held: number): OutOfMemoryError {
  return new OutOfMemoryError(`needs ${formatBytes(bytes)}, but ${backend.describeLimit(held)}`);
}

interface Lease {
  readonly allocation: Allocation;
  readonly bytes: number;
}

export class Storages {
  count = 0;
  bytes = 0;

  readonly #finalizers = new FinalizationRegistry<Lease>((lease) => this.#end(lease));

  constructor(
    readonly device: Device,
    readonly backend: Backend,
    readonly ledger: Ledger,
  ) {}

  allocate(bytes: number): GpuStorage {
    const allocation = this.backend.allocate(bytes);
    if (allocation === undefined) throw cardIsFull(this.backend, bytes, this.bytes);
    return this.adopt(allocation, bytes);
  }

  adopt(allocation: Allocation, bytes: number): GpuStorage {
    const storage = new GpuStorage(this, this.device, allocation, bytes);
    this.#finalizers.register(storage, { allocation, bytes }, storage);
    this.count++;
    this.bytes += bytes;
    return storage;
  }

  release(storage: GpuStorage): void {
    this.#finalizers.unregister(storage);
    this.#end(storage);
  }

  #end({ allocation, bytes }: Lease): void {
    this.count--;
    this.bytes -= bytes;
    allocation.free();
  }
}

export class GpuStorage implements Storage {
  owners = 0;
  readonly isResident = true;
  /** The last launch that wrote it during the call that made it. If that was skipped, it has no contents. */
  filledBy = 0;
  filledIn: Stretch | undefined = undefined;

  isFreed = false;

  constructor(
    private readonly storages: Storages,
    readonly device: Device,
    readonly allocation: Allocation,
    readonly bytes: number,
  ) {}

  /** Nothing moves, and memory is freed in the order of the launches, so all that is left to do is to check it. */
  pin(): void {
    const { failure } = this.storages.backend;
    if (failure) throw failure;
    const stretch = this.filledIn;
    if (stretch === undefined || this.filledBy < stretch.failedAt) return;
    const message = "the tensor has no values, because the call that made it failed or was skipped";
    throw new DeviceError(`${message} (${stretch.error?.message})`, { cause: stretch.error });
  }

  unpin(): void {}

  write(start: number, bytes: Uint8Array): void {
    this.storages.backend.write(this.allocation, start, bytes);
  }

  compose(fill: (bytes: Uint8Array) => void): void {
    const bytes = this.#hostBuffer(this.bytes);
    fill(bytes);
    this.write(0, bytes);
  }

  stream(start: number, length: number, take: (distance: number, bytes: Uint8Array) => void): void {
    const { backend, ledger } = this.storages;
    if (!backend.read)
      throw new UnsupportedError(`"${backend.name}" cannot be read without waiting; use a copy from await download()`);
    ledger.verify();
    this.pin();
    backend.read(this.allocation, start, length, take);
  }

  async fetch(start: number, length: number): Promise<Uint8Array> {
    const { backend, ledger } = this.storages;
    const [, bytes] = await Promise.all([ledger.settle(), backend.fetch(this.allocation, start, length)]);
    this.pin();
    return bytes;
  }

  read(start: number, length: number): Uint8Array {
    const copy = this.#hostBuffer(length);
    this.stream(start, length, (distance, bytes) => copy.set(bytes, distance));
    return copy;
  }

  access<Result>(start: number, length: number, use: (bytes: Uint8Array) => Result): Result {
    return use(this.read(start, length));
  }

  free(): void {
    if (!this.isFreed) this.storages.release(this);
    this.isFreed = true;
  }

  #hostBuffer(length: number): Uint8Array {
    try {
      return new Uint8Array(length);
    } catch (cause) {
      throw new OutOfMemoryError(`the system refused ${formatBytes(length)} for a copy outside the card`, { cause });
    }
  }
}
