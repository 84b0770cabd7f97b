/** The GPUs that have been opened. Their code is loaded only then. */
import { openCuda } from "#gpus";
import { DeviceError } from "../core/errors.ts";
import type { DeviceName } from "./device.ts";
import type { GpuDevice } from "./gpu/device.ts";

export type GpuName = Exclude<DeviceName, "cpu">;

/** For CUDA the number of a card, and for WebGPU the program's own device. */
export type Choice = number | GPUDevice;

export const gpus = new Map<GpuName, GpuDevice>();

const openings = new Map<GpuName, { readonly choice: Choice | undefined; readonly opened: Promise<GpuDevice> }>();

async function open(name: GpuName, choice: Choice | undefined): Promise<GpuDevice> {
  if (name === "cuda") return openCuda(choice as number);
  return (await import("./webgpu/device.ts")).openWebGpu(choice as GPUDevice | undefined);
}

/** Without a `choice`, it is the one already open, or else the first. One that has failed is replaced. */
export async function openGpu(name: GpuName, choice: Choice | undefined): Promise<GpuDevice> {
  if (gpus.get(name)?.backend.failure) for (const known of [gpus, openings]) known.delete(name);
  let opening = openings.get(name);
  if (opening === undefined) {
    const first = name === "cuda" ? (choice ?? 0) : choice;
    opening = { choice: first, opened: open(name, first) };
    openings.set(name, opening);
    opening.opened.catch(() => openings.delete(name));
  }
  const device = await opening.opened;
  if (choice !== undefined && choice !== (device.native ?? opening.choice)) {
    const [current, asked] =
      name === "cuda" ? [`card ${opening.choice}`, `card ${choice}`] : ["another GPUDevice", "this one"];
    throw new DeviceError(`${current} is already in use; to use ${asked} too, open it in a worker thread`);
  }
  gpus.set(name, device);
  return device;
}
