/**
 * The statements that a GPU adds to the IR. A kernel runs as groups of threads, which share some memory and can wait
 * for each other. A group is made of teams, whose lanes can also read each other's values.
 */
import { type AtomicOp, type Kernel, KernelBuilder, type Statement } from "./builder.ts";
import { constant, type Memory, type Type, Value } from "./ir.ts";

export const GROUP_SIZE = 256;
export const TEAM_SIZE = 32;
export const TEAMS = GROUP_SIZE / TEAM_SIZE;

/** Offsets and counts are unsigned and wrap. An offset is taken as signed when memory is accessed. */
export type IndexType = "u32" | "u64";

/** What schedules must know of a card. */
export interface Traits {
  /**
   * Set where nothing is promised beyond what every GPU has. Float64 is then emulated, only 32-bit integers have
   * atomics, a store of more than a word may tear, and no group may wait for another.
   */
  readonly isPortable: boolean;
  /** Whether the hardware has teams. Otherwise `readLane` and `ballot` go through shared memory. */
  readonly hasTeams: boolean;
}

export interface GridKernel extends Kernel {
  readonly name: string;
  readonly thread: Value;
  readonly group: Value;
  /** Counts the launches of a device, from 1. */
  readonly serial: Value;
  /** If set, the compiler must be sparing enough with registers for this many groups to run side by side. */
  readonly residentGroups: number | undefined;
  readonly buffers: readonly Memory[];
  readonly written: ReadonlySet<Memory>;
  /** Each memory of the group, with its size in bytes. */
  readonly shared: ReadonlyMap<Memory, number>;
}

/** Reads at a byte offset. A vector takes at most 16 bytes, has lanes of at least 4, and is aligned to its size. */
export function read(memory: Memory, type: Type, offset: Value, lanes = 1): Value {
  return new Value({ op: "load", atomic: false, memory }, type, lanes, [offset]);
}

/** Reads a word whole, which other threads may be writing. */
export function readLatest(memory: Memory, type: Type, offset: Value): Value {
  return new Value({ op: "load", atomic: true, memory }, type, 1, [offset]);
}

export class GridBuilder extends KernelBuilder {
  /** This thread's number within its group, and the group's within the launch. */
  readonly thread = this.declare("thread", "u32", 1);
  readonly group = this.declare("group", "u32", 1);
  readonly serial = this.declare("serial", "u32", 1);
  readonly lane = this.thread.and(TEAM_SIZE - 1);
  readonly team = this.thread.shr(Math.log2(TEAM_SIZE));

  residentGroups: number | undefined = undefined;

  readonly #buffers: Memory[] = [];
  readonly #shared = new Map<Memory, number>();
  readonly #written = new Set<Memory>();

  constructor(
    private readonly name: string,
    readonly indexType: IndexType,
    readonly traits: Traits,
  ) {
    super();
  }

  index(value: number | Value): Value {
    return value instanceof Value ? value.to(this.indexType) : constant(this.indexType, value);
  }

  buffer(name: string): Memory {
    const memory: Memory = { name: this.uniqueName(name), scope: "device" };
    this.#buffers.push(memory);
    return memory;
  }

  /** Its contents start out arbitrary. */
  shared(name: string, bytes: number): Memory {
    const memory: Memory = { name: this.uniqueName(name), scope: "group" };
    if (bytes > 0) this.#shared.set(memory, bytes);
    return memory;
  }

  write(memory: Memory, address: Value, value: Value): void {
    this.storeAll([{ memory, address, value }]);
  }

  /** Writes a word whole, for `readLatest`. It orders nothing else. */
  publish(memory: Memory, address: Value, value: Value): void {
    this.emit({ kind: "store", stores: [{ memory, address, value }], atomic: true });
  }

  atomic(op: AtomicOp, memory: Memory, address: Value, value: Value): void {
    this.emit({ kind: "atomic", op, store: { memory, address, value }, previous: undefined });
  }

  /** Asks for the line of memory at an offset to be brought into the card's cache. A target may do nothing. */
  prefetch(memory: Memory, address: Value): void {
    this.emit({ kind: "prefetch", memory, address });
  }

  /** Adds 1 to a uint32, and returns what it was. */
  drawTicket(memory: Memory, address: Value): Value {
    const previous = this.declare("ticket", "u32", 1);
    this.emit({ kind: "atomic", op: "add", store: { memory, address, value: previous.like(1) }, previous });
    return previous;
  }

  // Every thread of the group must reach each of the following together. Unless it is portable, a whole team will do.

  /** Waits for the others, and then sees what they wrote. */
  barrier(among: "group" | "team" = "group"): void {
    this.emit({ kind: "barrier", among });
  }

  /** What `value` is in another lane of the team. Lanes count round, so any uint32 names one. */
  readLane(value: Value, lane: Value): Value {
    const target = this.declare("other", value.type, 1);
    this.emit({ kind: "readLane", target, value, lane });
    return target;
  }

  /** A uint32 with a bit set for each lane of the team in which `condition` holds. */
  ballot(condition: Value): Value {
    const target = this.declare("votes", "u32", 1);
    this.emit({ kind: "ballot", target, condition });
    return target;
  }

  override finish(): GridKernel {
    const { name, thread, group, serial, residentGroups } = this;
    return {
      ...super.finish(),
      name,
      thread,
      group,
      serial,
      residentGroups,
      buffers: this.#buffers,
      written: this.#written,
      shared: this.#shared,
    };
  }

  protected override emit(statement: Statement): void {
    const stores = statement.kind === "store" ? statement.stores : statement.kind === "atomic" ? [statement.store] : [];
    for (const { memory } of stores) this.#written.add(memory as Memory);
    super.emit(statement);
  }
}
