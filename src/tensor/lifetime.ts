/** Who owns a storage, who only views it, and when each stops being usable. */

import { DisposedError } from "../core/errors.ts";
import type { Storage, Stored } from "../devices/device.ts";
import { tuning } from "../devices/tuning.ts";

/** How a quantized tensor's stored integers map to real numbers: `(stored - zeroPoint) * scale`. */
export interface Quantization {
  readonly scale: number;
  readonly zeroPoint: number;
}

function disown(storage: Storage, count: number): void {
  storage.owners -= count;
  if (storage.owners === 0) storage.free();
}

/**
 * A scope lets go of evicted storages each time it has made this many bytes. Freeing the rest at its end is how the heap
 * learns that they were worth keeping.
 */
const PRUNING_BYTES = 2 ** 27;

/**
 * A scope does not hold its tensors, which learn that it has closed by asking. It holds only the storages that it
 * must free, and lets go of those that have left the heap. So a long loop inside it leaks no more than one outside.
 */
export class Scope {
  static current: Scope | undefined = undefined;

  isClosed = false;
  /** How many of each storage's owners belong to this scope. */
  readonly #claims = new Map<Storage, number>();

  #bytesSincePruning = 0;

  claim(storage: Storage): void {
    this.#claims.set(storage, (this.#claims.get(storage) ?? 0) + 1);
    this.#bytesSincePruning += storage.bytes + tuning.storageOverheadBytes;
    if (this.#bytesSincePruning < PRUNING_BYTES) return;
    for (const held of this.#claims.keys()) if (!held.isResident) this.#claims.delete(held);

    this.#bytesSincePruning = 0;
  }

  unclaim(storage: Storage): void {
    const count = this.#claims.get(storage) ?? 0;
    if (count > 1) this.#claims.set(storage, count - 1);
    else this.#claims.delete(storage);
  }

  close(): void {
    this.isClosed = true;
    for (const [storage, count] of this.#claims) disown(storage, count);
    this.#claims.clear();
  }
}

/** The state behind one tensor. Without an `owner` to borrow from, it is an owner itself. */
export class Handle {
  scope = Scope.current;
  #isDisposed = false;

  constructor(
    readonly view: Stored,
    readonly quantization: Quantization | undefined,
    readonly owner: Handle | undefined,
  ) {
    if (owner !== undefined) return;
    view.storage.owners++;
    this.scope?.claim(view.storage);
  }

  get isAlive(): boolean {
    return !this.#hasEnded && this.owner?.isAlive !== false;
  }

  /** The view, for use now. */
  get liveView(): Stored {
    if (this.isAlive) return this.view;
    const ended = this.#hasEnded ? this : (this.owner as Handle);
    const subject = ended === this ? "the tensor" : "the tensor that this one views";
    throw new DisposedError(
      `${subject} was disposed${ended.#isDisposed ? "" : " when its scope ended; return it or keep() it"}`,
    );
  }

  dispose(): void {
    if (this.#hasEnded) return;
    this.moveTo(undefined);
    this.#isDisposed = true;
    if (this.owner === undefined) disown(this.view.storage, 1);
  }

  moveTo(scope: Scope | undefined): void {
    if (this.#hasEnded) return;
    if (this.owner === undefined) {
      this.scope?.unclaim(this.view.storage);
      scope?.claim(this.view.storage);
    }
    this.scope = scope;
  }

  get #hasEnded(): boolean {
    return this.#isDisposed || this.scope?.isClosed === true;
  }
}
