/** Every storage made during a call is listed here, and freed when the call ends unless a tensor has come to own it. */
import { type DType, widthOf } from "../core/dtype.ts";
import { contiguousStrides, numelOf, type Shape } from "../core/shape.ts";
import { View } from "../core/view.ts";
import type { Device, Storage, Stored } from "../devices/device.ts";

const made: Storage[] = [];

export function adoptStorage(storage: Storage): Storage {
  made.push(storage);
  return storage;
}

export function allocateStorage(device: Device, bytes: number): Storage {
  return adoptStorage(device.allocate(bytes));
}

/** A contiguous view of new storage, with arbitrary contents. */
export function allocateView(device: Device, dtype: DType, shape: Shape): Stored {
  return new View(allocateStorage(device, numelOf(shape) * widthOf(dtype)), dtype, shape, contiguousStrides(shape), 0);
}

/** Returns a mark to give to `freeTemporaries`. Calls nest, since a caller's callback may make its own. */
export function markTemporaries(): number {
  return made.length;
}

export function freeTemporaries(mark: number): void {
  while (made.length > mark) {
    const storage = made.pop() as Storage;
    if (storage.owners === 0) storage.free();
  }
}
