/** From IR to kernels that the card runs. The driver compiles our PTX, and keeps the result in its cache on disk. */
import { UnsupportedError } from "../../core/errors.ts";
import { GROUP_SIZE, type GridKernel } from "../../kernel/grid.ts";
import type { Allocation, Dispatch, LoadedKernel } from "../gpu/backend.ts";
import { asHandle, type Card } from "./card.ts";
import type { Handle } from "./driver.ts";
import type { Block } from "./pool.ts";
import { printModule, SLOT_BYTES, slotCount } from "./ptx/module.ts";

const MOST_ARGUMENT_BYTES = 4096;
const MOST_GROUPS = 2 ** 31 - 1;
const LOG_OPTIONS = Int32Array.of(5, 6);
const LOG_BYTES = 4096;

/** Stores an integer of up to 53 bits in a slot, in two's complement. */
function setSlot(words: Int32Array, slot: number, value: number): void {
  words[2 * slot] = value;
  words[2 * slot + 1] = Math.floor(value / 2 ** 32);
}

export class Modules {
  /** The arguments of every launch, which the driver copies at once, and then the table of one pointer to them. */
  readonly #arguments = new Int32Array((MOST_ARGUMENT_BYTES + SLOT_BYTES) / 4);
  readonly #table: Handle;
  readonly #finalizers = new FinalizationRegistry<Handle>((module) => {
    const { driver, stream } = this.card;
    driver.calls.cuStreamSynchronize(stream);
    driver.calls.cuModuleUnload(module);
  });

  constructor(private readonly card: Card) {
    const address = card.driver.koffi.address(this.#arguments.buffer);
    new BigUint64Array(this.#arguments.buffer, MOST_ARGUMENT_BYTES)[0] = address;
    this.#table = asHandle(address + BigInt(MOST_ARGUMENT_BYTES));
  }

  load(kernel: GridKernel): LoadedKernel {
    const { driver, architecture } = this.card;
    if (SLOT_BYTES * slotCount(kernel) > MOST_ARGUMENT_BYTES) {
      throw new UnsupportedError("the call has more indices and dimensions than one CUDA kernel can be told about");
    }
    const text = printModule(kernel, architecture);
    const module = this.#compile(text);
    const entry = asHandle(driver.handle(driver.calls.cuModuleGetFunction, module, kernel.name));
    const firstNumber = 1 + kernel.buffers.length;
    const loaded: LoadedKernel = {
      text: () => text,
      dispatch: (numbers, groups) => this.#dispatch(entry, firstNumber, numbers, groups),
    };
    this.#finalizers.register(loaded, module);
    return loaded;
  }

  #compile(text: string): Handle {
    const { driver } = this.card;
    const [module, log] = [new BigUint64Array(1), new Uint8Array(LOG_BYTES)];
    const values = BigUint64Array.of(driver.koffi.address(log.buffer), BigInt(LOG_BYTES));
    this.card.enter();
    const result = driver.calls.cuModuleLoadDataEx(module, text, LOG_OPTIONS.length, LOG_OPTIONS, values);
    driver.check(result, ` for a generated kernel: ${new TextDecoder().decode(log.subarray(0, log.indexOf(0)))}`);
    return module[0];
  }

  #dispatch(entry: Handle, firstNumber: number, numbers: readonly number[], groups: number): Dispatch {
    if (groups > MOST_GROUPS)
      throw new UnsupportedError(`the call needs ${groups} groups of threads, and CUDA allows ${MOST_GROUPS}`);
    const { card } = this;
    const { driver, stream } = card;
    const [words, table] = [this.#arguments, this.#table];
    const fixed = new Int32Array(2 * numbers.length);
    for (const [i, number] of numbers.entries()) setSlot(fixed, i, number);
    return {
      bind: (buffer: number, allocation: Allocation, offset: number) =>
        setSlot(words, 1 + buffer, (allocation as Block).address + offset),
      run(serial) {
        words[0] = serial;
        words.set(fixed, 2 * firstNumber);
        card.enter();
        driver.check(driver.calls.cuLaunchKernel(entry, groups, 1, 1, GROUP_SIZE, 1, 1, 0, stream, table, 0));
      },
    };
  }
}
