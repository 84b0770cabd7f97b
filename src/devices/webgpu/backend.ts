import { type DeviceError, formatBytes } from "../../core/errors.ts";
import type { GridKernel } from "../../kernel/grid.ts";
import type { Allocation, Backend, LoadedKernel } from "../gpu/backend.ts";
import { Kernel, type Workshop } from "./pipelines.ts";
import { type Block, Pool } from "./pool.ts";
import { Queue } from "./queue.ts";
import { RESERVED_SHARED_BYTES } from "./wgsl/module.ts";

/** A fault's position is reported in 31 bits. */
const MOST_BYTES = 2 ** 31;

export class WebGpuBackend implements Backend, Workshop {
  readonly name = "webgpu";
  readonly isPortable = true;
  readonly description: string;
  readonly isSoftware: boolean;
  readonly capacity: number;
  readonly sharedBytes: number;
  readonly queue: Queue;
  readonly pool: Pool;
  readonly limits: Workshop["limits"];

  constructor(
    device: GPUDevice,
    readonly hasTeams: boolean,
  ) {
    const { vendor, architecture, description, device: model, isFallbackAdapter } = device.adapterInfo;
    const { maxBufferSize, maxStorageBufferBindingSize } = device.limits;
    const { maxStorageBuffersPerShaderStage, maxComputeWorkgroupsPerDimension, maxComputeWorkgroupStorageSize } =
      device.limits;
    this.description = [vendor, model || architecture].filter(Boolean).join(" ") || description || "WebGPU";
    this.isSoftware = isFallbackAdapter;
    this.queue = new Queue(device);
    this.pool = new Pool(
      this.queue,
      16 * Math.floor(Math.min(maxBufferSize, maxStorageBufferBindingSize, MOST_BYTES - 1) / 16),
    );
    this.limits = { maxStorageBuffersPerShaderStage, maxComputeWorkgroupsPerDimension, maxComputeWorkgroupStorageSize };
    // WebGPU does not tell how much memory there is.
    this.capacity = maxStorageBuffersPerShaderStage * this.pool.largest;
    this.sharedBytes = maxComputeWorkgroupStorageSize - RESERVED_SHARED_BYTES;
  }

  get reservedBytes(): number {
    return this.pool.reservedBytes;
  }

  get failure(): DeviceError | undefined {
    return this.queue.failure;
  }

  allocate(bytes: number): Allocation | undefined {
    return this.pool.allocate(bytes);
  }

  describeLimit(): string {
    return `a tensor on this WebGPU device, or a call's scratch, may take at most ${formatBytes(this.pool.largest)}`;
  }

  clear(allocation: Allocation): void {
    const block = allocation as Block;
    this.queue.add([block], ({ encoder }) => encoder.clearBuffer(block.buffer));
  }

  write(allocation: Allocation, start: number, bytes: Uint8Array): void {
    this.queue.write(allocation as Block, start, bytes);
  }

  fetch(allocation: Allocation, start: number, length: number): Promise<Uint8Array> {
    return this.queue.read(allocation as Block, start, length);
  }

  load(kernel: GridKernel): LoadedKernel {
    return new Kernel(this, kernel);
  }
}
