/** What the GPU schedules need from a driver. Everything takes effect in the order in which it was asked for. */
import type { DeviceError } from "../../core/errors.ts";
import type { GridKernel, Traits } from "../../kernel/grid.ts";
import type { DeviceName } from "../device.ts";

/** A block of the card's memory, aligned to 256 bytes. Only its back end looks inside. */
export interface Allocation {
  free(): void;
}

/** A kernel with its numbers. Every buffer is bound anew before each run. */
export interface Dispatch {
  bind(buffer: number, allocation: Allocation, offset: number): void;
  run(serial: number): void;
}

export interface LoadedKernel {
  text(): string;
  /** `numbers` are the values of the kernel's parameters. */
  dispatch(numbers: readonly number[], groups: number): Dispatch;
}

export interface Backend extends Traits {
  readonly name: DeviceName;
  /** The card's own name. */
  readonly description: string;
  /** Set where the host's own cores stand in for a card. A barrier then costs as much as many accesses to memory. */
  readonly isSoftware: boolean;
  /** The most memory that one call can use, and how much is held for tensors, in use or not. */
  readonly capacity: number;
  readonly reservedBytes: number;
  /** How much memory a group may share. */
  readonly sharedBytes: number;
  /** Why the device cannot be used any more, if so. */
  readonly failure?: DeviceError | undefined;

  /** Returns undefined if there is no room. */
  allocate(bytes: number): Allocation | undefined;
  /** What leaves no room, for a message. Tensors hold `held` bytes. */
  describeLimit(held: number): string;
  clear(allocation: Allocation, bytes: number): void;
  write(allocation: Allocation, start: number, bytes: Uint8Array): void;
  /** Waits for all that came before, and hands over the bytes as `Storage.stream` does. Not every host can wait. */
  read?(
    allocation: Allocation,
    start: number,
    length: number,
    take: (distance: number, bytes: Uint8Array) => void,
  ): void;
  /** A copy of the bytes as they are once all that came before is done. */
  fetch(allocation: Allocation, start: number, length: number): Promise<Uint8Array>;
  load(kernel: GridKernel): LoadedKernel;
}
