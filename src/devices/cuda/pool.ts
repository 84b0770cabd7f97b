/** The card's memory. The driver's pool hands a freed block to later work on the stream, with no waiting. */
import type { Allocation } from "../gpu/backend.ts";
import { asHandle, type Card } from "./card.ts";
import { type Handle, Result } from "./driver.ts";

const Attribute = { releaseThreshold: 4, reservedBytes: 5 } as const;
const PROPERTY_WORDS = 22;
const PINNED = 1;
const ON_DEVICE = 1;

export class Block implements Allocation {
  constructor(
    private readonly card: Card,
    readonly address: number,
  ) {}

  /** It may be called from a finalizer, so it never throws. A broken device makes the next call do that. */
  free(): void {
    const { driver, stream } = this.card;
    driver.calls.cuMemFreeAsync(this.address, stream);
  }
}

export class Pool {
  readonly #pool: Handle;
  readonly #answer = new Uint32Array(new ArrayBuffer(8));

  /** A pool of our own, since the default one's settings belong to the whole process. */
  constructor(private readonly card: Card) {
    const { driver } = card;
    const properties = new Int32Array(PROPERTY_WORDS);
    properties.set([PINNED, 0, ON_DEVICE, card.number]);
    this.#pool = asHandle(driver.handle(driver.calls.cuMemPoolCreate, properties));
    // Otherwise it gives its memory back at every wait, and taking that again costs a hundred launches.
    driver.check(
      driver.calls.cuMemPoolSetAttribute(this.#pool, Attribute.releaseThreshold, BigUint64Array.of(2n ** 64n - 1n)),
    );
  }

  get reservedBytes(): number {
    const { driver } = this.card;
    const bytes = new BigUint64Array(1);
    driver.check(driver.calls.cuMemPoolGetAttribute(this.#pool, Attribute.reservedBytes, bytes));
    return Number(bytes[0]);
  }

  allocate(bytes: number): Block | undefined {
    const { card } = this;
    card.enter();
    let result = this.#request(bytes);
    if (result === Result.outOfMemory) {
      // What is free may lie in pieces, or still be in use by launches.
      card.wait();
      card.driver.check(card.driver.calls.cuMemPoolTrimTo(this.#pool, 0));
      result = this.#request(bytes);
    }
    if (result === Result.outOfMemory) return undefined;
    card.driver.check(result);
    return new Block(card, this.#answer[0] + 2 ** 32 * this.#answer[1]);
  }

  #request(bytes: number): number {
    return this.card.driver.calls.cuMemAllocFromPoolAsync(
      this.#answer,
      Math.max(bytes, 1),
      this.#pool,
      this.card.stream,
    );
  }
}
