/** Hands work to WebGPU in batches, and watches for its errors. It throws none, and would leave zeros instead. */
import { copyOf } from "#cpu";
import { DeviceError } from "../../core/errors.ts";
import { tuning } from "../tuning.ts";

/** The values of GPUBufferUsage, which Node does not have as a global. */
export const Usage = { mapRead: 1, copyFrom: 4, copyTo: 8, uniform: 64, storage: 128 } as const;
const MAP_READ = 1;

const FILTERS = ["validation", "out-of-memory", "internal"] as const;
const UNIFORM_BYTES = 2 ** 16;
/** A download reads the status block beside its data. */
const KEPT_STAGING = 2;

export const roundUp = (bytes: number, unit: number): number => Math.ceil(bytes / unit) * unit;

/** What is known of a buffer's part in the queue. */
export interface Tracked {
  readonly buffer: GPUBuffer;
  /** The last batch that used it. */
  batch: number;
}

/** One batch as it is encoded. Launches share a pass until a copy comes between them. */
export class Recorder {
  readonly #encoder: GPUCommandEncoder;
  #pass: GPUComputePassEncoder | undefined = undefined;

  constructor(device: GPUDevice) {
    this.#encoder = device.createCommandEncoder();
  }

  get pass(): GPUComputePassEncoder {
    this.#pass ??= this.#encoder.beginComputePass();
    return this.#pass;
  }

  get encoder(): GPUCommandEncoder {
    this.#pass?.end();
    this.#pass = undefined;
    return this.#encoder;
  }
}

export class Queue {
  /** Once set, work has been lost, so no tensor can be trusted. */
  failure: DeviceError | undefined = undefined;
  /** Each launch has a stretch of this. */
  readonly uniforms: GPUBuffer;

  #batch = 0;
  #commands: ((recorder: Recorder) => void)[] = [];
  #isDue = false;
  readonly #words = new Uint32Array(UNIFORM_BYTES / 4);
  #usedBytes = 0;
  readonly #alignment: number;
  readonly #idleStaging: GPUBuffer[] = [];
  /** Settles once every error so far is known. */
  #watched: Promise<unknown> = Promise.resolve();

  constructor(readonly device: GPUDevice) {
    this.#alignment = device.limits.minUniformBufferOffsetAlignment;
    this.uniforms = this.createBuffer(UNIFORM_BYTES, Usage.uniform | Usage.copyTo);
    device.lost.then(({ message }) => this.#fail(`the WebGPU device was lost (${message.trim()})`));
  }

  createBuffer(size: number, usage: number): GPUBuffer {
    return this.#watch(() => this.device.createBuffer({ size, usage }));
  }

  /** Copies `words` for a launch that is added next, and returns their offset in `uniforms`. */
  stage(words: Uint32Array): number {
    if (this.#usedBytes + words.byteLength > UNIFORM_BYTES || this.#commands.length >= tuning.batchedLaunches)
      this.flush();
    const offset = this.#usedBytes;
    this.#words.set(words, offset / 4);
    this.#usedBytes = Math.min(offset + roundUp(words.byteLength, this.#alignment), UNIFORM_BYTES);
    return offset;
  }

  add(used: readonly Tracked[], command: (recorder: Recorder) => void): void {
    if (this.failure) throw this.failure;
    for (const tracked of used) tracked.batch = this.#batch;
    this.#commands.push(command);
    if (this.#isDue) return;
    this.#isDue = true;
    queueMicrotask(() => {
      this.#isDue = false;
      this.flush();
    });
  }

  /** Submits any command that uses the buffer, which may then be written or destroyed. */
  release({ batch }: Tracked): void {
    if (batch === this.#batch) this.flush();
  }

  write(target: Tracked, start: number, bytes: Uint8Array): void {
    this.release(target);
    const whole = bytes.length - (bytes.length % 4);
    const tail = new Uint8Array(4);
    tail.set(bytes.subarray(whole));
    this.#watch(() => {
      const { queue } = this.device;
      for (let done = 0; done < whole; done += tuning.stagedBytes) {
        const piece = bytes.subarray(done, Math.min(done + tuning.stagedBytes, whole));
        // Node's binding refuses shared memory.
        queue.writeBuffer(
          target.buffer,
          start + done,
          (piece.buffer instanceof ArrayBuffer ? piece : copyOf(piece)) as Uint8Array<ArrayBuffer>,
        );
      }
      if (whole < bytes.length) queue.writeBuffer(target.buffer, start + whole, tail);
    });
  }

  async read(source: Tracked, start: number, length: number): Promise<Uint8Array> {
    const lead = start % 4;
    const size = roundUp(lead + length, 4);
    const isSmall = size <= tuning.keptStagingBytes;
    const kept = isSmall ? this.#idleStaging.pop() : undefined;
    const staging = kept ?? this.createBuffer(Math.max(size, tuning.keptStagingBytes), Usage.mapRead | Usage.copyTo);
    try {
      this.add([source], ({ encoder }) => encoder.copyBufferToBuffer(source.buffer, start - lead, staging, 0, size));
      this.flush();
      const [, mapping] = await Promise.allSettled([this.#watched, staging.mapAsync(MAP_READ, 0, size)]);
      if (mapping.status === "rejected")
        this.#fail(`WebGPU could not read a buffer, as when its device is lost (${mapping.reason.message})`);
      if (this.failure) throw this.failure;
      return new Uint8Array(staging.getMappedRange(0, size), lead, length).slice();
    } finally {
      staging.unmap();
      if (isSmall && this.#idleStaging.length < KEPT_STAGING) this.#idleStaging.push(staging);
      else staging.destroy();
    }
  }

  flush(): void {
    const [commands, { device }, usedWords] = [this.#commands, this, this.#usedBytes / 4];
    if (commands.length === 0 || this.failure) return;
    [this.#commands, this.#usedBytes] = [[], 0];
    this.#batch++;
    this.#watch(() => {
      const recorder = new Recorder(device);
      for (const command of commands) command(recorder);
      device.queue.writeBuffer(this.uniforms, 0, this.#words, 0, usedWords);
      device.queue.submit([recorder.encoder.finish()]);
    });
  }

  /** The scopes close before the program runs again, since it may use the device too. */
  #watch<Result>(body: () => Result): Result {
    if (this.failure) throw this.failure;
    const { device } = this;
    for (const filter of FILTERS) device.pushErrorScope(filter);
    try {
      return body();
    } finally {
      const report = (error: GPUError | Error | null): unknown =>
        error && this.#fail(`WebGPU refused some work (${error.message.trim()})`);
      this.#watched = Promise.all([
        this.#watched,
        ...FILTERS.map(() => device.popErrorScope().then(report, report)),
      ]).then(() => undefined);
    }
  }

  #fail(reason: string): void {
    this.failure ??= new DeviceError(`${reason}; its tensors are gone, and init("webgpu") starts afresh`);
  }
}
