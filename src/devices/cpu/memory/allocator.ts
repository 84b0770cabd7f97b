/**
 * Hands out ranges of addresses. Free ranges sit in bins by size, four to each power of two, and merge with their
 * neighbours, so both calls take constant time. The range freed last is reused first, while its pages are warm.
 */

/** A cache line, so that no two storages share one. */
export const ALIGNMENT = 64;

const BIN_COUNT = 128;
/** The blocks freed last are kept whole for a while, since a loop soon asks for the same sizes again. */
const SPARE_COUNT = 4;

export class Block {
  isFree = false;
  /** The neighbours in its bin. */
  previous: Block | undefined = undefined;
  next: Block | undefined = undefined;

  /** Addresses and sizes count in units of `ALIGNMENT`, which keeps them small integers. */
  constructor(
    readonly start: number,
    public size: number,
    public below: Block | undefined,
    public above: Block | undefined,
  ) {}

  get address(): number {
    return this.start * ALIGNMENT;
  }
}

function binOf(size: number): number {
  if (size < 4) return size;
  const power = 31 - Math.clz32(size);
  return 4 * power + ((size >> (power - 2)) & 3);
}

export class Allocator {
  readonly #bins = new Array<Block | undefined>(BIN_COUNT).fill(undefined);
  /** One bit for each bin that holds a block. */
  readonly #occupied = new Int32Array(BIN_COUNT / 32);
  readonly #spares = new Array<Block | undefined>(SPARE_COUNT).fill(undefined);
  #top: Block;

  constructor(firstAddress: number) {
    this.#top = new Block(firstAddress / ALIGNMENT, 0, undefined, undefined);
  }

  /** How many free bytes lie at the end, and would join what `extend` adds. */
  get freeAtEnd(): number {
    return this.#top.isFree ? this.#top.size * ALIGNMENT : 0;
  }

  extend(bytes: number): void {
    const added = new Block(this.#top.start + this.#top.size, bytes / ALIGNMENT, this.#top, undefined);
    this.#top.above = added;
    this.#top = added;
    this.#merge(added);
  }

  allocate(bytes: number): Block | undefined {
    const size = Math.ceil(bytes / ALIGNMENT) || 1;
    const spares = this.#spares;
    for (let i = 0; i < SPARE_COUNT; i++) {
      const spare = spares[i];
      if (spare?.size !== size) continue;
      spares[i] = undefined;
      return spare;
    }
    return this.#carve(size);
  }

  release(block: Block): void {
    const spares = this.#spares;
    let i = 0;
    while (i < SPARE_COUNT && spares[i] !== undefined) i++;
    if (i < SPARE_COUNT) spares[i] = block;
    else this.#merge(block);
  }

  /** Merges the spare blocks with their neighbours. */
  settle(): void {
    for (let i = 0; i < SPARE_COUNT; i++) {
      const spare = this.#spares[i];
      if (spare !== undefined) this.#merge(spare);
      this.#spares[i] = undefined;
    }
  }

  #carve(size: number): Block | undefined {
    this.settle();
    const block = this.#find(size);
    if (block === undefined) return undefined;
    this.#unlist(block);
    if (block.size > size) {
      const rest = new Block(block.start + size, block.size - size, block, block.above);
      this.#linkAbove(rest);
      block.above = rest;
      block.size = size;
      this.#list(rest);
    }
    return block;
  }

  #merge(block: Block): void {
    const { below, above } = block;
    if (above?.isFree) {
      this.#unlist(above);
      this.#absorb(block, above);
    }
    if (below?.isFree) {
      this.#unlist(below);
      this.#absorb(below, block);
      this.#list(below);
    } else this.#list(block);
  }

  #find(size: number): Block | undefined {
    const bin = binOf(size);
    const latest = this.#bins[bin];
    if (latest !== undefined && latest.size >= size) return latest;
    // Any block in a higher bin is large enough.
    for (let from = bin + 1; from < BIN_COUNT; from = (from | 31) + 1) {
      const bits = this.#occupied[from >> 5] >>> (from & 31);
      if (bits !== 0) return this.#bins[from + 31 - Math.clz32(bits & -bits)];
    }
    let block = latest;
    while (block !== undefined && block.size < size) block = block.next;
    return block;
  }

  #absorb(lower: Block, upper: Block): void {
    lower.size += upper.size;
    lower.above = upper.above;
    this.#linkAbove(lower);
  }

  #linkAbove(block: Block): void {
    if (block.above === undefined) this.#top = block;
    else block.above.below = block;
  }

  #list(block: Block): void {
    const bin = binOf(block.size);
    const first = this.#bins[bin];
    block.isFree = true;
    block.previous = undefined;
    block.next = first;
    if (first !== undefined) first.previous = block;
    this.#bins[bin] = block;
    this.#occupied[bin >> 5] |= 1 << (bin & 31);
  }

  #unlist(block: Block): void {
    const { previous, next } = block;
    block.isFree = false;
    block.previous = block.next = undefined;
    if (next !== undefined) next.previous = previous;
    if (previous !== undefined) previous.next = next;
    else {
      const bin = binOf(block.size);
      this.#bins[bin] = next;
      if (next === undefined) this.#occupied[bin >> 5] &= ~(1 << (bin & 31));
    }
  }
}
