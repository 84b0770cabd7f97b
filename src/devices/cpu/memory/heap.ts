/**
 * The heap is a cache over storages that the garbage collector owns. Finalizers never run in a synchronous loop, so
 * nothing can tell us which storages are dead. Instead, one that goes unused for long is copied out to an ordinary
 * buffer and forgotten: if dead it is collected like any object, and if alive it moves back in when next used.
 *
 * Time is counted in bytes. The clock advances when the heap takes in more than it was given back, so a program that
 * disposes its results stops the clock and never evicts, while one that does not holds about `horizon` of garbage.
 */

import { formatBytes, OutOfMemoryError } from "../../../core/errors.ts";
import type { Device, Storage } from "../../device.ts";
import { tuning } from "../../tuning.ts";
import type { Block } from "./allocator.ts";
import type { Arena } from "./arena.ts";

/** A storage may idle for this many times its own size, so moving it never costs more than the work done meanwhile. */
const IDLE_SIZES = 2;
/** Data that the caller supplied is likelier to be kept than a result is, and may idle for this many budgets. */
const SUPPLIED_BUDGETS = 8;
/** The horizon gives up this share of every byte evicted. */
const DECAY = 1 / 8;

export class HeapStorage implements Storage {
  owners = 0;
  /** Where it lives: in the arena, or in a buffer of its own, or in neither once freed. */
  block: Block | undefined = undefined;
  evicted: Uint8Array | undefined = undefined;
  pins = 0;
  /** The pins under which it may not even be moved and put back, because a caller holds a window on it. */
  windows = 0;
  isFreed = false;
  /** The clock at its last use. */
  lastUse = 0;
  /** How long it may idle if that is beyond the horizon, and how much of that is left. */
  patience = 0;
  patienceLeft = 0;
  older: HeapStorage | undefined = undefined;
  newer: HeapStorage | undefined = undefined;

  constructor(
    private readonly heap: Heap,
    readonly device: Device,
    readonly bytes: number,
  ) {}

  get isResident(): boolean {
    return this.block !== undefined;
  }

  get address(): number {
    return (this.block as Block).address;
  }

  pin(): void {
    this.heap.use(this);
    this.pins++;
  }

  unpin(): void {
    if (--this.pins === 0 && this.isFreed) this.heap.release(this);
  }

  write(start: number, bytes: Uint8Array): void {
    this.patience = Math.max(this.patience, SUPPLIED_BUDGETS * this.heap.budget);
    this.heap.use(this);
    this.heap.arena.write(this.address + start, bytes);
  }

  compose(fill: (bytes: Uint8Array) => void): void {
    this.access(0, this.bytes, fill);
  }

  stream(start: number, length: number, take: (distance: number, bytes: Uint8Array) => void): void {
    this.access(start, length, (bytes) => take(0, bytes));
  }

  read(start: number, length: number): Uint8Array {
    this.heap.use(this);
    return this.heap.arena.read(this.address + start, length);
  }

  access<Result>(start: number, length: number, use: (bytes: Uint8Array) => Result): Result {
    this.pin();
    this.windows++;
    try {
      return use(this.heap.arena.window(this.address + start, length));
    } finally {
      this.windows--;
      this.unpin();
    }
  }

  free(): void {
    if (this.isFreed) return;
    this.isFreed = true;
    if (this.pins === 0) this.heap.release(this);
  }
}

export class Heap {
  storages = 0;
  bytes = 0;
  evictions = 0;
  returns = 0;

  #budget: number;
  #horizon: number;
  #clock = 0;
  /** Bytes given back and not yet taken again. */
  #slack = 0;
  #oldest: HeapStorage | undefined = undefined;
  #newest: HeapStorage | undefined = undefined;

  constructor(
    readonly device: Device,
    readonly arena: Arena,
    budget: number,
  ) {
    this.#budget = this.#horizon = budget;
  }

  /** The horizon's starting value, and the least that it decays to. */
  get budget(): number {
    return this.#budget;
  }

  set budget(bytes: number) {
    this.#budget = this.#horizon = bytes;
    this.#slack = 0;
  }

  requireRoom(bytes: number): void {
    if (bytes > this.arena.capacity) throw this.#outOfMemory(bytes);
  }

  allocate(bytes: number): HeapStorage {
    const storage = new HeapStorage(this, this.device, bytes);
    storage.patience = IDLE_SIZES * bytes;
    this.#admit(storage);
    return storage;
  }

  use(storage: HeapStorage): void {
    if (storage.block === undefined) {
      this.#learnFrom(storage);
      this.#admit(storage);
      this.returns++;
    } else if (storage.lastUse !== this.#clock) this.#requeue(storage);
    storage.patienceLeft = storage.patience;
  }

  release(storage: HeapStorage): void {
    if (storage.block === undefined) {
      this.#learnFrom(storage);
      storage.evicted = undefined;
    } else {
      this.#slack += storage.bytes + tuning.storageOverheadBytes;
      this.#remove(storage);
    }
  }

  /** An evicted storage that is used or disposed was alive, so it, and others like it, should have been given longer. */
  #learnFrom(storage: HeapStorage): void {
    storage.patience = Math.max(storage.patience, 2 * (this.#clock - storage.lastUse));
    this.#horizon = Math.min(
      this.#horizon + Math.min(storage.bytes + tuning.storageOverheadBytes, SUPPLIED_BUDGETS * this.#budget),
      this.arena.capacity,
    );
  }

  #admit(storage: HeapStorage): void {
    const weight = storage.bytes + tuning.storageOverheadBytes;
    if (weight <= this.#slack) this.#slack -= weight;
    else {
      this.requireRoom(storage.bytes);
      this.#clock += weight - this.#slack;
      this.#slack = 0;
      this.#evictIdle();
    }
    this.#place(storage, this.arena.allocate(storage.bytes) ?? this.#makeRoom(storage.bytes));
    storage.patienceLeft = storage.patience;
  }

  #evictIdle(): void {
    for (let storage = this.#oldest; storage !== undefined; storage = this.#oldest) {
      const idle = this.#clock - storage.lastUse;
      if (idle <= this.#horizon) return;
      storage.patienceLeft -= idle;
      if (storage.pins > 0 || storage.patienceLeft >= 0) this.#requeue(storage);
      else {
        this.#evict(storage);
        this.#horizon = Math.max(this.#budget, this.#horizon - DECAY * (storage.bytes + tuning.storageOverheadBytes));
      }
    }
  }

  /** For when the arena is full: evicts whatever it takes, and at worst packs the call's own operands together. */
  #makeRoom(bytes: number): Block {
    const held: HeapStorage[] = [];
    for (let storage = this.#oldest; storage !== undefined;) {
      const { newer } = storage;
      if (storage.pins > 0) held.push(storage);
      else {
        this.#evict(storage);
        const block = this.arena.allocate(bytes);
        if (block) return block;
      }
      storage = newer;
    }
    const needed = held.reduce((sum, storage) => sum + storage.bytes, bytes);
    this.requireRoom(needed);
    const movable = held.filter(({ windows }) => windows === 0).sort((a, b) => b.bytes - a.bytes);
    for (const storage of movable) this.#evict(storage);
    this.arena.settle();
    const block = this.arena.allocate(bytes);
    const allReturned = movable.every((storage) => {
      const home = this.arena.allocate(storage.bytes);
      if (home) this.#place(storage, home);
      return home !== undefined;
    });
    if (block && allReturned) return block;
    if (block) this.arena.release(block);
    throw this.#outOfMemory(needed, movable.length < held.length ? ", and borrowed tensors cannot be moved aside" : "");
  }

  #evict(storage: HeapStorage): void {
    storage.evicted = this.arena.read(storage.address, storage.bytes);
    this.#remove(storage);
    this.evictions++;
  }

  #place(storage: HeapStorage, block: Block): void {
    storage.block = block;
    if (storage.evicted !== undefined) {
      this.arena.write(block.address, storage.evicted);
      storage.evicted = undefined;
    }
    this.#enqueue(storage);
    this.storages++;
    this.bytes += storage.bytes;
  }

  #remove(storage: HeapStorage): void {
    this.arena.release(storage.block as Block);
    storage.block = undefined;
    this.#dequeue(storage);
    this.storages--;
    this.bytes -= storage.bytes;
  }

  #requeue(storage: HeapStorage): void {
    this.#dequeue(storage);
    this.#enqueue(storage);
  }

  #enqueue(storage: HeapStorage): void {
    storage.lastUse = this.#clock;
    storage.older = this.#newest;
    if (this.#newest === undefined) this.#oldest = storage;
    else this.#newest.newer = storage;
    this.#newest = storage;
  }

  #dequeue(storage: HeapStorage): void {
    const { older, newer } = storage;
    if (older === undefined) this.#oldest = newer;
    else older.newer = newer;
    if (newer === undefined) this.#newest = older;
    else newer.older = older;
    storage.older = storage.newer = undefined;
  }

  #outOfMemory(bytes: number, detail = ""): OutOfMemoryError {
    const limit = formatBytes(this.arena.capacity);
    return new OutOfMemoryError(
      `needs ${formatBytes(bytes)} at once, but the tensors of one call must fit in ${limit}${detail}`,
    );
  }
}
