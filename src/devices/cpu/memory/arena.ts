import { copyInto, copyOf } from "#cpu";
import { DeviceError, formatBytes, OutOfMemoryError } from "../../../core/errors.ts";
import { ALIGNMENT, Allocator, type Block } from "./allocator.ts";
import { HEAP_START, MAX_PAGES, PAGE_BYTES } from "./map.ts";

/** Growing has a fixed cost, and pages cost nothing until they are touched. */
const LEAST_GROWTH = 2 ** 25;

const LEAST_PAGES = 2 ** 12;

/** A phone may refuse to set aside all the addresses, so fewer are asked for then. */
function reserve(pages: number): { memory: WebAssembly.Memory; pages: number } {
  try {
    return {
      memory: new WebAssembly.Memory({ initial: HEAP_START / PAGE_BYTES, maximum: pages, shared: true }),
      pages,
    };
  } catch (cause) {
    if (pages > LEAST_PAGES) return reserve(pages / 2);
    throw new DeviceError("could not reserve WebAssembly memory; is the address space limited (ulimit -v)?", { cause });
  }
}

/** WebAssembly's memory, which grows on demand and never shrinks. */
export class Arena {
  readonly #reserved = reserve(MAX_PAGES);
  readonly memory = this.#reserved.memory;
  /** The fixed regions. A view of shared memory stays valid when it grows. */
  readonly words = new Int32Array(this.memory.buffer, 0, HEAP_START / 4);
  /** The bytes that storages can take, at most and so far. */
  readonly capacity = this.#reserved.pages * PAGE_BYTES - HEAP_START;
  size = 0;

  readonly #allocator = new Allocator(HEAP_START);
  #bytes = new Uint8Array(this.memory.buffer);

  allocate(bytes: number): Block | undefined {
    return this.#allocator.allocate(bytes) ?? (this.#growFor(bytes) ? this.#allocator.allocate(bytes) : undefined);
  }

  release(block: Block): void {
    this.#allocator.release(block);
  }

  /** Forgets where blocks lay, so that the next ones are packed together. */
  settle(): void {
    this.#allocator.settle();
  }

  window(address: number, length: number): Uint8Array {
    return this.#bytes.subarray(address, address + length);
  }

  write(address: number, bytes: Uint8Array): void {
    copyInto(this.#bytes, address, bytes);
  }

  read(address: number, length: number): Uint8Array {
    try {
      return copyOf(this.window(address, length));
    } catch (cause) {
      throw new OutOfMemoryError(`the system refused ${formatBytes(length)} for a copy outside the heap`, { cause });
    }
  }

  #growFor(bytes: number): boolean {
    const missing = Math.max(bytes, ALIGNMENT) - this.#allocator.freeAtEnd;
    const left = this.capacity - this.size;
    if (missing > left) return false;
    const pages = Math.ceil(Math.min(Math.max(missing, LEAST_GROWTH), left) / PAGE_BYTES);
    try {
      this.memory.grow(pages);
    } catch {
      // The system has no more to give, so room must be made within what there is.
      return false;
    }
    this.#bytes = new Uint8Array(this.memory.buffer);
    this.#allocator.extend(pages * PAGE_BYTES);
    this.size += pages * PAGE_BYTES;
    return true;
  }
}
