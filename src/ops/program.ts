import { type DType, widthOf } from "../core/dtype.ts";
import type { Shape, Strides } from "../core/shape.ts";
import { View } from "../core/view.ts";
import type { Device, Stored } from "../devices/device.ts";
import { allocateStorage, allocateView } from "./temporaries.ts";

interface Allocation {
  readonly slot: number;
  readonly dtype: DType;
  readonly shape: Shape;
  readonly strides: Strides;
  readonly bytes: number;
}

export type Step = (frame: Stored[]) => void;

/** What a plan comes to. All that can fail, memory and indices, is dealt with before the first step writes. */
export class Program {
  slotCount: number;
  readonly allocations: Allocation[] = [];
  readonly checks: Step[] = [];
  readonly steps: Step[] = [];
  allocatedBytes = 0;

  /** The first `argumentCount` slots hold the arguments, and `storageSlots` are those that each bring a new storage. */
  constructor(
    readonly device: Device,
    private readonly argumentCount: number,
    private readonly storageSlots: readonly number[],
  ) {
    this.slotCount = argumentCount;
  }

  /** Fills `frame`, which starts out holding the arguments, with the views that the program makes. */
  run(frame: Stored[]): void {
    const { device, storageSlots, allocations, checks, steps } = this;
    let bytes = this.allocatedBytes;
    for (let i = 0; i < storageSlots.length; i++) bytes += frame[storageSlots[i]].storage.bytes;
    device.requireRoom(bytes);

    const given = this.argumentCount;
    let pinned = 0;
    try {
      for (; pinned < given; pinned++) frame[pinned].storage.pin();
      for (let i = 0; i < allocations.length; i++) {
        const { slot, dtype, shape, strides, bytes } = allocations[i];
        frame[slot] = new View(allocateStorage(device, bytes), dtype, shape, strides, 0);
        frame[slot].storage.pin();
      }
      for (let i = 0; i < checks.length; i++) checks[i](frame);
      for (let i = 0; i < steps.length; i++) steps[i](frame);
    } finally {
      for (let i = 0; i < pinned; i++) frame[i].storage.unpin();
      for (let i = given; i < frame.length; i++) frame[i]?.storage.unpin();
    }
  }

  addAllocation(slot: number, dtype: DType, shape: Shape, strides: Strides, numel: number): void {
    const bytes = numel * widthOf(dtype);
    this.allocatedBytes += bytes;
    this.device.requireRoom(this.allocatedBytes);
    this.allocations.push({ slot, dtype, shape, strides, bytes });
  }

  /** For a step to call, when a result's shape depends on data. */
  allocateLate(frame: Stored[], slot: number, dtype: DType, shape: Shape): void {
    frame[slot] = allocateView(this.device, dtype, shape);
    frame[slot].storage.pin();
  }
}
