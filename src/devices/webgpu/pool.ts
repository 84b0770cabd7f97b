/** WebGPU's buffers. Making one is slow and clears it, so freed ones are kept for later tensors of about their size. */
import { powerBelow } from "../../core/shape.ts";
import type { Allocation } from "../gpu/backend.ts";
import { tuning } from "../tuning.ts";
import { type Queue, roundUp, type Tracked, Usage } from "./queue.ts";

const SMALLEST_BYTES = 256;
const SIZES_IN_OCTAVE = 8;

export class Block implements Allocation, Tracked {
  batch = -1;
  /** Read once, since each read of the buffer's own crosses into the browser. */
  readonly size: number;

  /** Without a pool it is shared with the program, which may be using it, and is the one to destroy it. */
  constructor(
    readonly buffer: GPUBuffer,
    public pool: Pool | undefined,
  ) {
    this.size = buffer.size;
  }

  free(): void {
    this.pool?.keep(this);
  }
}

export class Pool {
  reservedBytes = 0;

  /** Oldest first, and also by size. */
  readonly #idle = new Set<Block>();
  readonly #bySize = new Map<number, Block[]>();
  #idleBytes = 0;

  constructor(
    private readonly queue: Queue,
    readonly largest: number,
  ) {}

  allocate(bytes: number): Block | undefined {
    if (bytes > this.largest) return undefined;
    const step = Math.max(powerBelow(bytes) / SIZES_IN_OCTAVE, SMALLEST_BYTES);
    const size = Math.min(roundUp(Math.max(bytes, 1), step), this.largest);
    const kept = this.#bySize.get(size)?.pop();
    if (kept) return this.#wake(kept);
    this.#trim();
    const block = new Block(this.queue.createBuffer(size, Usage.storage | Usage.copyFrom | Usage.copyTo), this);
    this.reservedBytes += size;
    return block;
  }

  keep(block: Block): void {
    this.#idle.add(block);
    this.#idleBytes += block.size;
    if (!this.#bySize.get(block.size)?.push(block)) this.#bySize.set(block.size, [block]);
  }

  giveAway(block: Block): void {
    if (block.pool) this.reservedBytes -= block.size;
    block.pool = undefined;
  }

  #wake(block: Block): Block {
    this.#idle.delete(block);
    this.#idleBytes -= block.size;
    return block;
  }

  #trim(): void {
    for (const block of this.#idle) {
      if (this.#idleBytes <= tuning.idleBufferBytes) return;
      this.#bySize.get(block.size)?.shift();
      this.giveAway(this.#wake(block));
      this.queue.release(block);
      block.buffer.destroy();
    }
  }
}
