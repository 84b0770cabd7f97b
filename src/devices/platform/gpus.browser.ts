/** The ways to a GPU in a browser. */
import { DeviceError } from "../../core/errors.ts";
import type { GpuDevice } from "../gpu/device.ts";

export async function openCuda(_card: number): Promise<GpuDevice> {
  throw new DeviceError('CUDA needs Node; in a browser, use "webgpu"');
}

export async function loadWebGpu(): Promise<GPU> {
  if (navigator.gpu) return navigator.gpu;
  throw new DeviceError("WebGPU was not found: the browser lacks it, or the page is neither https nor localhost");
}
