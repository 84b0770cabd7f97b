/** Opening a GPU, and waiting for it. */

import { ArgumentError, describe } from "../core/errors.ts";
import type { DeviceName } from "../devices/device.ts";
import { type GpuName, gpus, openGpu } from "../devices/registry.ts";
import { callAsync, choiceOf, countOf, DEVICE_NAMES, deviceOf, optionsOf } from "./checks.ts";
import { info } from "./settings.ts";
import type { WebGpuHandle } from "./types.ts";

export interface InitOptions {
  /** Which of the machine's cards to use, counting from 0 as `CUDA_VISIBLE_DEVICES` leaves them. */
  readonly card?: number | undefined;
}

export interface WebGpuOptions {
  /** Your own device, so that tensors can share its buffers. Its limits then apply. */
  readonly device?: WebGpuHandle<"GPUDevice"> | undefined;
}

/**
 * Opens a device, after which tensors can be made on it or moved to it. The CPU needs no such call, and a second call
 * does nothing. It rejects with `DeviceError` if the driver or the card is missing. For WebGPU it resolves to the
 * `GPUDevice` in use.
 *
 * @example
 * const device = await sw.init("cuda").then(() => "cuda", () => "cpu");
 * sw.arange(4, { device }).cumsum(0); // => [0, 1, 3, 6]
 */
export function init(device: "webgpu", options?: WebGpuOptions): Promise<WebGpuHandle<"GPUDevice">>;
export function init(device: DeviceName, options?: InitOptions): Promise<unknown>;
export function init(device: DeviceName, options?: InitOptions & WebGpuOptions): Promise<unknown> {
  return callAsync("init", async () => {
    const name = choiceOf(device, "device", DEVICE_NAMES);
    const { card, device: own } = optionsOf(options, ({ cpu: [], cuda: ["card"], webgpu: ["device"] } as const)[name]);
    if (name === "cpu") return undefined;
    if (own !== undefined && typeof own?.createComputePipeline !== "function")
      throw new ArgumentError(`device must be a GPUDevice, got ${describe(own)}`);
    const gpu = await openGpu(name, card === undefined ? own : countOf(card, "card", 0, 2 ** 31 - 1));
    gpu.setDeterministic(info().deterministic);
    return gpu.native;
  });
}

/**
 * Resolves once a device has finished the calls made so far, or without an argument once all have. It rejects with the
 * error of a call that failed on a GPU since the last read.
 *
 * @example
 * const x = sw.ones([2]).cumsum_(0);
 * await sw.synchronize(x.device);
 * x; // => [1, 2]
 */
export function synchronize(device?: DeviceName): Promise<void> {
  return callAsync("synchronize", async () => {
    const names = device === undefined ? [...gpus.keys()] : [deviceOf(device).name];
    for (const name of names) await gpus.get(name as GpuName)?.synchronize();
  });
}
