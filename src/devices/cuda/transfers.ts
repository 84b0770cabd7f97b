/** Copies to and from the card, through two blocks of pinned memory: the card works on one while we work on the other. */
import { tuning } from "../tuning.ts";
import { asHandle, type Card } from "./card.ts";
import type { Handle } from "./driver.ts";

/** Copies are faster between ends that are aligned alike. */
const ALIGNMENT = 64;

class Pinned {
  readonly address: number;
  readonly bytes: Buffer;

  readonly #idle: Handle;

  constructor(private readonly card: Card) {
    const { driver } = card;
    const address = driver.handle(driver.calls.cuMemHostAlloc, tuning.stagedBytes, 0);
    this.address = asHandle(address) as number;
    this.bytes = Buffer.from(driver.koffi.view(address, tuning.stagedBytes));
    this.#idle = card.createEvent();
  }

  /** Marks the point in the stream after which the card is done with it. */
  release(): void {
    const { driver, stream } = this.card;
    driver.check(driver.calls.cuEventRecord(this.#idle, stream));
  }

  acquire(): void {
    const { driver } = this.card;
    driver.check(driver.calls.cuEventSynchronize(this.#idle));
  }
}

export class Transfers {
  #current: Pinned;
  #other: Pinned;
  /** How much of the current block holds bytes that may still be on their way to the card. */
  #used = 0;

  constructor(private readonly card: Card) {
    [this.#current, this.#other] = [new Pinned(card), new Pinned(card)];
  }

  /** Returns without waiting for the card, unless both blocks are full. */
  upload(address: number, bytes: Uint8Array): void {
    const { driver, stream } = this.card;
    for (let done = 0; done < bytes.length; done += tuning.stagedBytes) {
      const piece = bytes.subarray(done, done + tuning.stagedBytes);
      if (this.#used + piece.length > tuning.stagedBytes) {
        this.#current.release();
        this.#swap();
        this.#current.acquire();
      }
      // Unlike `set`, this is a plain memcpy from shared memory too.
      this.#current.bytes.fill(piece, this.#used, this.#used + piece.length);
      driver.check(
        driver.calls.cuMemcpyHtoDAsync_v2(address + done, this.#current.address + this.#used, piece.length, stream),
      );
      this.#used += Math.ceil(piece.length / ALIGNMENT) * ALIGNMENT;
    }
  }

  /** Earlier uploads come first on the stream, so they have left the blocks before anything arrives there. */
  download(address: number, length: number, take: (distance: number, bytes: Uint8Array) => void): void {
    const { driver, stream } = this.card;
    const lengthAt = (done: number): number => Math.min(length - done, tuning.stagedBytes);
    const request = (into: Pinned, done: number): void => {
      if (done >= length) return;
      driver.check(driver.calls.cuMemcpyDtoHAsync_v2(into.address, address + done, lengthAt(done), stream));
      into.release();
    };
    try {
      request(this.#current, 0);
      for (let done = 0; done < length; done += tuning.stagedBytes) {
        request(this.#other, done + tuning.stagedBytes);
        this.#current.acquire();
        take(done, this.#current.bytes.subarray(0, lengthAt(done)));
        this.#swap();
      }
    } catch (error) {
      this.card.wait();
      throw error;
    }
  }

  #swap(): void {
    [this.#current, this.#other, this.#used] = [this.#other, this.#current, 0];
  }
}
