/** Sharing memory with a program's own WebGPU code. */
import { type DType, widthOf } from "../core/dtype.ts";
import { DeviceError, ShapeError } from "../core/errors.ts";
import { contiguousStrides } from "../core/shape.ts";
import { View } from "../core/view.ts";
import type { WebGpuDevice } from "../devices/webgpu/device.ts";
import { adoptStorage } from "../ops/temporaries.ts";
import { asStrided } from "../ops/views.ts";
import { call, deviceOf, dtypeOf, integersOf, optionsOf } from "./checks.ts";
import { storedOf } from "./operands.ts";
import { own, type Tensor } from "./tensor.ts";
import type { WebGpuHandle } from "./types.ts";

export interface FromBufferOptions<D extends DType> {
  readonly dtype: D;
  /** Row-major, from the buffer's start. By default a vector that fills the buffer. */
  readonly shape?: readonly number[] | undefined;
}

/** Where a tensor's bytes lie. It serves as a resource in a bind group. */
export interface BufferBinding {
  readonly buffer: WebGpuHandle<"GPUBuffer">;
  readonly offset: number;
  /** Rounded up to whole words. */
  readonly size: number;
}

/**
 * A tensor on your own buffer, with no copy. The buffer belongs to the device that `init("webgpu")` uses, and allows
 * `STORAGE` and `COPY_SRC`. It stays yours to destroy, once the tensor is no longer used.
 *
 * @example
 * const device = await sw.init("webgpu");
 * const buffer = device.createBuffer({ size: 12, usage: GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC });
 * await sw.fromGPUBuffer(buffer, { dtype: "int32" }).fill_(2).cumsum(0).download(); // => [2, 4, 6]
 */
export function fromGPUBuffer<D extends DType>(
  buffer: WebGpuHandle<"GPUBuffer">,
  options: FromBufferOptions<D>,
): Tensor<D> {
  return call("fromGPUBuffer", () => {
    const given = optionsOf(options, ["dtype", "shape"]);
    const dtype = dtypeOf(given.dtype);
    const storage = adoptStorage((deviceOf("webgpu") as WebGpuDevice).wrap(buffer));
    const shape =
      given.shape === undefined ? [Math.floor(storage.bytes / widthOf(dtype))] : integersOf(given.shape, "shape");
    return own(asStrided(new View(storage, dtype, [], [], 0), shape, contiguousStrides(shape), 0));
  });
}

/**
 * Hands over the buffer behind a contiguous WebGPU tensor, with no copy. The tensor goes on using it, but it is now
 * yours to destroy, and outlives the tensor. The calls made so far come before whatever you submit next.
 *
 * @example
 * await sw.init("webgpu");
 * const { offset, size } = sw.toGPUBuffer(sw.ones([2, 3], { device: "webgpu" }));
 * [offset, size]; // => [0, 24]
 */
export function toGPUBuffer(tensor: Tensor): BufferBinding {
  return call("toGPUBuffer", () => {
    const view = storedOf(tensor);
    const { storage, offset, numel, dtype } = view;
    if (storage.device.name !== "webgpu")
      throw new DeviceError(`the tensor is on "${storage.device.name}"; move it with to("webgpu")`);
    if (!view.isContiguous())
      throw new ShapeError("the tensor's elements have gaps or are out of order; call contiguous() first");
    const width = widthOf(dtype);
    return {
      buffer: (storage.device as WebGpuDevice).handOver(storage),
      offset: offset * width,
      size: 4 * Math.ceil((numel * width) / 4),
    };
  });
}
