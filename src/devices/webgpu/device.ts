/** Opens WebGPU, and shares buffers with the program. */
import { loadWebGpu } from "#gpus";
import { ArgumentError, DeviceError, describe } from "../../core/errors.ts";
import { TEAM_SIZE } from "../../kernel/grid.ts";
import type { Storage } from "../device.ts";
import { GpuDevice } from "../gpu/device.ts";
import { cardIsFull, type GpuStorage } from "../gpu/storage.ts";
import { WebGpuBackend } from "./backend.ts";
import { Block } from "./pool.ts";
import { Usage } from "./queue.ts";

const RAISED_LIMITS = [
  "maxBufferSize",
  "maxStorageBufferBindingSize",
  "maxStorageBuffersPerShaderStage",
  "maxComputeWorkgroupStorageSize",
] as const;

export class WebGpuDevice extends GpuDevice {
  declare readonly backend: WebGpuBackend;

  /** Tensors on one buffer must have one storage, or their overlap would go unseen. */
  readonly #shared = new WeakMap<GPUBuffer, GpuStorage>();

  /** Node's binding shuts down once `gpu` is collected, so it is kept here. */
  constructor(
    override readonly native: GPUDevice,
    readonly gpu: GPU | undefined,
  ) {
    const { subgroupMinSize, subgroupMaxSize } = native.adapterInfo;
    const hasSubgroups = native.features.has("subgroups") && gpu?.wgslLanguageFeatures.has("subgroup_id") === true;
    super(new WebGpuBackend(native, hasSubgroups && subgroupMinSize === TEAM_SIZE && subgroupMaxSize === TEAM_SIZE));
  }

  wrap(given: unknown): Storage {
    const buffer = given as GPUBuffer;
    if (typeof buffer?.mapAsync !== "function")
      throw new ArgumentError(`expected a GPUBuffer, got ${describe(buffer)}`);
    const { usage, size, mapState } = buffer;
    if (~usage & (Usage.storage | Usage.copyFrom) || size === 0 || size % 4 !== 0 || mapState !== "unmapped")
      throw new ArgumentError(
        "the buffer must be unmapped, hold one or more whole words, and allow STORAGE and COPY_SRC",
      );
    if (size > this.backend.pool.largest) throw cardIsFull(this.backend, size, 0);
    const known = this.#shared.get(buffer);
    const storage = known && !known.isFreed ? known : this.storages.adopt(new Block(buffer, undefined), size);
    this.#shared.set(buffer, storage);
    return storage;
  }

  handOver(storage: Storage): GPUBuffer {
    const block = (storage as GpuStorage).allocation as Block;
    storage.pin();
    this.backend.pool.giveAway(block);
    this.backend.queue.flush();
    this.#shared.set(block.buffer, storage as GpuStorage);
    return block.buffer;
  }
}

export async function openWebGpu(given: GPUDevice | undefined): Promise<WebGpuDevice> {
  if (given) return new WebGpuDevice(given, globalThis.navigator?.gpu);
  const gpu = await loadWebGpu();
  const adapter = await gpu.requestAdapter({ powerPreference: "high-performance" });
  if (adapter === null) throw new DeviceError("WebGPU finds no card here");
  const requiredLimits = Object.fromEntries(RAISED_LIMITS.map((name) => [name, adapter.limits[name]]));
  const requiredFeatures = (["subgroups"] as const).filter((feature) => adapter.features.has(feature));
  const native = await adapter.requestDevice({ requiredLimits, requiredFeatures }).catch((cause: Error) => {
    throw new DeviceError(`WebGPU refused a device (${cause.message})`, { cause });
  });
  return new WebGpuDevice(native, gpu);
}
