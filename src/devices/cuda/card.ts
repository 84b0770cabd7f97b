/** Finds a card, and opens a context and a stream on it. */
import { DeviceError } from "../../core/errors.ts";
import { type Driver, type Handle, Result } from "./driver.ts";

const Attribute = { major: 75, minor: 76, hasPools: 115 } as const;
const NON_BLOCKING_STREAM = 1;
const EVENT_WITHOUT_TIMING = 2;
/** Volta, from which threads of a team may wait for each other. */
const LEAST_ARCHITECTURE = 70;

export class Card {
  readonly description: string;
  readonly capacity: number;
  /** Ten times its compute capability. */
  readonly architecture: number;
  readonly stream: Handle;

  readonly #context: Handle;

  constructor(
    readonly driver: Driver,
    readonly number: number,
  ) {
    const { calls } = driver;
    const started = calls.cuInit(0);
    if (started !== Result.noDevice) driver.check(started);
    const count = started === Result.noDevice ? 0 : driver.integer(calls.cuDeviceGetCount);
    if (count === 0) throw new DeviceError("NVIDIA's driver is installed, but it finds no card");
    if (number >= count) throw new DeviceError(`there is no card ${number}; expected 0 to ${count - 1}`);

    const device = driver.integer(calls.cuDeviceGet, number);
    const name = new Uint8Array(256);
    driver.check(calls.cuDeviceGetName(name, name.length, device));
    this.description = new TextDecoder().decode(name.subarray(0, name.indexOf(0)));
    const attribute = (which: number): number => driver.integer(calls.cuDeviceGetAttribute, which, device);
    this.architecture = 10 * attribute(Attribute.major) + attribute(Attribute.minor);
    if (this.architecture < LEAST_ARCHITECTURE || attribute(Attribute.hasPools) === 0) {
      throw new DeviceError(`${this.description} is not supported; it needs compute capability 7.0 and memory pools`);
    }
    this.capacity = Number(driver.handle(calls.cuDeviceTotalMem_v2, device));
    this.#context = asHandle(driver.handle(calls.cuDevicePrimaryCtxRetain, device));
    this.enter();
    this.stream = asHandle(driver.handle(calls.cuStreamCreate, NON_BLOCKING_STREAM));
  }

  /** Another library on this thread may have turned to another card since our last call. */
  enter(): void {
    this.driver.check(this.driver.calls.cuCtxSetCurrent(this.#context));
  }

  createEvent(): Handle {
    return this.driver.handle(this.driver.calls.cuEventCreate, EVENT_WITHOUT_TIMING);
  }

  wait(): void {
    this.driver.check(this.driver.calls.cuStreamSynchronize(this.stream));
  }
}

/** Numbers pass through koffi faster than bigints. */
export const asHandle = (value: bigint): Handle => (Number.isSafeInteger(Number(value)) ? Number(value) : value);
