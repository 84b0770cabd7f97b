/** The ways to a GPU in Node. Each package is loaded only when its device is opened. */
import { DeviceError } from "../../core/errors.ts";
import type { GpuDevice } from "../gpu/device.ts";

export async function openCuda(card: number): Promise<GpuDevice> {
  return (await import("../cuda/backend.ts")).openCuda(card);
}

export async function loadWebGpu(): Promise<GPU> {
  const { create } = await import("webgpu").catch((cause: Error) => {
    throw new DeviceError('in Node, WebGPU needs the package "webgpu", which did not load; run npm install webgpu', {
      cause,
    });
  });
  return create([]);
}
