/** Numbers a device's launches, and turns a fault that one of them reported into the error that its call deserved. */
import { activeCall, attributeTo, DeviceError, type StridewiseError } from "../../core/errors.ts";
import { tuning } from "../tuning.ts";
import type { Allocation, Backend } from "./backend.ts";
import { cleanStatus, faultIn } from "./status.ts";

/** Makes the error for a value that a kernel reported, given its 64 bits and its position. */
export type Verdict = (bits: bigint, position: number) => StridewiseError;

/** The launches from one failure to the next. Those from `failedAt` on wrote nothing. */
export class Stretch {
  failedAt = Infinity;
  error: StridewiseError | undefined = undefined;
}

interface Unverified {
  readonly serial: number;
  readonly verdicts: readonly Verdict[];
  readonly operator: string;
  /** How many calls had launched anything, this one included. */
  readonly calls: number;
}

function skipped(count: number): string {
  return count === 0 ? "" : `; ${count === 1 ? "1 later call was" : `${count} later calls were`} skipped`;
}

export class Ledger {
  serial = 0;
  stretch = new Stretch();

  #unverified: Unverified[] = [];
  #calls = 0;
  #latestCall = -1;
  #isSettling = false;
  readonly #clean: Uint8Array;

  constructor(
    private readonly backend: Backend,
    readonly status: Allocation,
  ) {
    this.#clean = cleanStatus(backend.isPortable);
    backend.write(status, 0, this.#clean);
  }

  /** Returns the serial number of a launch that is about to be made, which may fail the checks behind `verdicts`. */
  enter(verdicts: readonly Verdict[]): number {
    if (this.#latestCall !== activeCall.number) {
      // Between calls, so that none is cut short.
      if (this.#unverified.length >= tuning.mostUnverified) this.#shorten();
      this.#latestCall = activeCall.number;
      this.#calls++;
    }
    const serial = ++this.serial;
    if (verdicts.length > 0)
      this.#unverified.push({ serial, verdicts, operator: activeCall.operator, calls: this.#calls });
    return serial;
  }

  /** Waits, if the host can, for the launches that could fail, and throws if one did. The device is then usable again. */
  verify(): void {
    if (this.#unverified.length === 0 || !this.backend.read) return;
    const copy = this.#clean.slice();
    this.backend.read(this.status, 0, copy.length, (distance, bytes) => copy.set(bytes, distance));
    this.#judge(copy, this.serial);
  }

  /** The same without blocking, for all the launches so far. */
  async settle(): Promise<void> {
    const { serial, stretch } = this;
    const status = await this.backend.fetch(this.status, 0, this.#clean.length);
    // Another read may have come upon the fault in the meantime.
    if (stretch === this.stretch) this.#judge(status, serial);
    else if (stretch.failedAt <= serial) throw stretch.error;
  }

  /** Starts the serial numbers again. */
  restart(): void {
    this.verify();
    if (this.#unverified.length > 0)
      throw new DeviceError("the launches have run out of numbers; await synchronize() first");
    this.serial = 0;
    this.stretch = new Stretch();
  }

  /** A host that cannot wait looks in the background, and leaves any fault for the next read to report. */
  #shorten(): void {
    this.verify();
    if (this.#unverified.length === 0 || this.#isSettling) return;
    this.#isSettling = true;
    const { serial, backend } = this;
    const forget = (status: Uint8Array): void => {
      this.#isSettling = false;
      if (faultIn(status, backend.isPortable) === undefined) this.#forget(serial);
    };
    backend.fetch(this.status, 0, this.#clean.length).then(forget, () => undefined);
  }

  #forget(upTo: number): void {
    this.#unverified = this.#unverified.filter(({ serial }) => serial > upTo);
  }

  /** `status` is as it was after the launch `upTo`, or later. */
  #judge(status: Uint8Array, upTo: number): void {
    const fault = faultIn(status, this.backend.isPortable);
    if (fault === undefined) {
      this.#forget(upTo);
      return;
    }
    const { verdicts, operator, calls } = this.#unverified.find(({ serial }) => serial === fault.serial) as Unverified;
    const found = verdicts[fault.check](fault.bits, fault.position);
    found.message += skipped(this.#calls - calls);
    this.#unverified = [];
    this.backend.write(this.status, 0, this.#clean);
    const failed = this.stretch;
    this.stretch = new Stretch();
    failed.failedAt = fault.serial;
    failed.error = attributeTo(operator, found) as StridewiseError;
    throw failed.error;
  }
}
