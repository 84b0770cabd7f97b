/** From one device to another. */
import { widthOf } from "../core/dtype.ts";
import { View } from "../core/view.ts";
import type { Device, Storage, Stored } from "../devices/device.ts";
import { clone } from "./copies.ts";
import { allocateStorage } from "./temporaries.ts";

/** Where a view's elements lie without gaps, in its own stride order if it is dense. */
function packed(input: Stored): [storage: Storage, start: number, length: number] {
  const { dtype, shape, numel, denseStrides } = input;
  const isDense = shape.every((size, dim) => size === 1 || input.strides[dim] === denseStrides[dim]);
  const { storage, offset } = isDense ? input : clone(input, dtype);
  return [storage, numel === 0 ? 0 : offset * widthOf(dtype), numel * widthOf(dtype)];
}

/** Room on `device` for what `packed` gives. */
function roomFor({ dtype, shape, numel, denseStrides }: Stored, device: Device): Stored {
  return new View(allocateStorage(device, numel * widthOf(dtype)), dtype, shape, denseStrides, 0);
}

/** A copy on `device`, which keeps a dense input's stride order. */
export function transfer(input: Stored, device: Device): Stored {
  device.requireRoom(input.numel * widthOf(input.dtype));
  const [[from, start, length], copy] = [packed(input), roomFor(input, device)];
  from.stream(start, length, (distance, piece) => copy.storage.write(distance, piece));
  return copy;
}

/** The same from a device that cannot be waited for. It resolves to what makes the copy, in a call of its own. */
export function startTransfer(input: Stored, device: Device): Promise<() => Stored> {
  device.requireRoom(input.numel * widthOf(input.dtype));
  const [from, start, length] = packed(input);
  return (from as Required<Storage>).fetch(start, length).then((bytes) => () => {
    const copy = roomFor(input, device);
    copy.storage.write(0, bytes);
    return copy;
  });
}

/** The view itself if it is on `device`. */
export function movedTo(device: Device, view: Stored): Stored {
  return view.storage.device === device ? view : transfer(view, device);
}

/** The same for a view on the CPU, of which what broadcasting repeats travels once. One on a GPU stays there. */
export function broughtTo(device: Device, view: Stored): Stored {
  return device.isGpu && !view.storage.device.isGpu ? transfer(view.unexpand(), device).expand(view.shape) : view;
}
