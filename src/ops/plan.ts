/** What an operator is written against. It describes one call's work on placeholders, and the result is reused. */

import { partsOf } from "../core/arrays.ts";
import { type DType, requireUnquantized, widthOf } from "../core/dtype.ts";
import { scalarWriter } from "../core/scalar.ts";
import { contiguousStrides, numelOf, requireRank, type Shape, type Strides } from "../core/shape.ts";
import { View } from "../core/view.ts";
import {
  applyCountRule,
  type CheckTask,
  type CompactAction,
  type CompactTask,
  type Indexed,
  type Operand,
  type SearchTask,
  type SegmentsTask,
  type Slot,
  type Stored,
  type Workspace,
} from "../devices/device.ts";
import type { Combiner } from "../kernel/combiners.ts";
import { type Formula, identity, literal, type Update } from "../kernel/formulas.ts";
import type { Program } from "./program.ts";
import { checkOf, indexedOf, mayMiss, type Pick, type Selection } from "./selection.ts";

/** The slot of an argument. Arguments that share a storage have the same `origin`, the first of them. */
export interface ArgumentSlot extends Slot {
  readonly origin: number;
  /** Bytes from the origin's first element to this one's. */
  readonly shift: number;
}

/** Whether the caller can see this memory, as opposed to its being made by the plan. */
export function isArgument(operand: Operand): operand is View<ArgumentSlot> {
  return "origin" in operand.storage;
}

/** A result whose length is known only once a mask has been counted. */
export interface Counted {
  readonly storage: Slot;
}

export class Plan {
  readonly #unchecked = new Set<Pick>();
  #mustCheckFirst = false;

  /** Steps run one after another, so they share one workspace. */
  #workspaceSlot: Slot | undefined = undefined;
  #workspaceBytes = 0;

  constructor(private readonly program: Program) {}

  get isOnGpu(): boolean {
    return this.program.device.isGpu;
  }

  /** New memory with arbitrary contents. `strides` leave no gaps. */
  allocate(dtype: DType, shape: Shape, strides: Strides = contiguousStrides(shape)): Operand {
    requireRank(shape.length);
    const slot = this.#newSlot(dtype);
    this.program.addAllocation(slot.index, dtype, shape, strides, numelOf(shape));
    return new View(slot, dtype, shape, strides, 0);
  }

  /** The inputs are broadcast to the output, which is returned. */
  map(output: Operand, formula: Formula, ...inputs: Operand[]): Operand {
    const task = { output, formula, inputs: inputs.map((input) => input.expand(output.shape)) };
    if (this.#writes(output)) this.program.steps.push(this.program.device.map(task));
    return output;
  }

  /** Casts if the dtypes differ, and otherwise keeps every bit. */
  copy(output: Operand, input: Operand): Operand {
    if (output.dtype === input.dtype) this.map(output.bits, identity, input.bits);
    else {
      for (const { dtype } of [output, input]) requireUnquantized(dtype);
      this.map(output, identity, input);
    }
    return output;
  }

  fill(output: Operand, value: number | bigint): Operand {
    // Zero has the same bits in every dtype, so those of one width share a kernel.
    if (value === 0) this.map(output.bits, literal(output.bits.dtype, value));
    else this.map(output, literal(output.dtype, value));
    return output;
  }

  /** A 0-d value that varies from plan to plan, and so must not be built into a kernel as `fill` would. */
  constant(value: number, dtype: "uint32" | "uint64" | "int64" | "float64"): Operand {
    const [operand, bytes] = [this.allocate(dtype, []), new Uint8Array(widthOf(dtype))];
    scalarWriter(dtype)(partsOf(bytes, dtype), 0, value);
    this.program.steps.push((frame) => frame[operand.storage.index].storage.write(0, bytes));
    return operand;
  }

  /** A copy in new memory that keeps the input's stride order. */
  clone(input: Operand, dtype: DType = input.dtype): Operand {
    return this.copy(this.allocate(dtype, input.shape, input.denseStrides), input);
  }

  /** The input's values in new memory, with no more room taken for those that broadcasting repeats. */
  snapshot(input: Operand, dtype: DType = input.dtype): Operand {
    return this.clone(input.unexpand(), dtype).expand(input.shape);
  }

  /** The input itself if it has this dtype. */
  cast(input: Operand, dtype: DType): Operand {
    return input.dtype === dtype ? input : this.snapshot(input, dtype);
  }

  /** A view if there is one. */
  reshape(input: Operand, shape: Shape): Operand {
    return (
      input.reshape(shape) ?? (this.copy(this.allocate(input.dtype, input.shape), input).reshape(shape) as Operand)
    );
  }

  /** Reads the selected elements of `source` into `output`, which has the selection's shape. */
  gather(output: Operand, source: Operand, selection: Selection): Operand {
    if (mayMiss(selection)) return this.gather(output, ...this.#withRoomToMiss(source, selection));
    const task = { output: output.bits, source: this.#select(source.bits, selection) };
    if (this.#writes(output)) this.program.steps.push(this.program.device.gather(task));
    return output;
  }

  /** Overwrites the selected elements of `target`. Of several values for one place, the last stays. */
  scatter(target: Operand, selection: Selection, values: Operand): void {
    this.#scatter(target.bits, selection, undefined, [values.bits]);
  }

  /** Replaces each selected element of `target` by a formula of it and the inputs, in row-major order. */
  update(target: Operand, selection: Selection, formula: Update, ...inputs: Operand[]): void {
    this.#scatter(target, selection, formula, inputs);
  }

  scan(outputs: readonly Operand[], combiner: Combiner, inputs: readonly Operand[], dim: number): void {
    const [task, { device, steps }] = [{ outputs, inputs, dim, combiner }, this.program];
    if (outputs.filter((output) => this.#writes(output)).length > 0) steps.push(device.scan(task, this.#workspace));
  }

  /** The outputs have size 1 along `dim`, and the input is not empty along it. */
  reduce(outputs: readonly Operand[], combiner: Combiner, input: Operand, dim: number): void {
    const task = { outputs: outputs.map((output) => output.expand(input.shape)), inputs: [input], dim, combiner };
    if (outputs.filter((output) => this.#writes(output)).length > 0)
      this.program.steps.push(this.program.device.reduce(task, this.#workspace));
  }

  /** Returns false, having done nothing, on a device that lacks the primitive. */
  reduceSegments(task: SegmentsTask): boolean {
    const { device, steps } = this.program;
    if (device.reduceSegments && this.#writes(task.output)) steps.push(device.reduceSegments(task));
    return device.reduceSegments !== undefined;
  }

  sort(order: Operand, keys: Operand, bits: number): void {
    if (this.#writes(order)) this.program.steps.push(this.program.device.sort({ order, keys, bits }, this.#workspace));
  }

  search(task: SearchTask): void {
    if (this.#writes(task.output)) this.program.steps.push(this.program.device.search(task));
  }

  /** Ends the call here unless every code is 0 or -1. Nothing that the caller can see may have been written yet. */
  require(codes: Operand, fault: CheckTask["fault"]): void {
    if (codes.numel > 0) this.program.steps.push(this.program.device.check({ index: codes, size: 1, fault }));
  }

  /** Acts where `mask` is not zero, if the number of such places meets `count`. */
  compact(mask: Operand, action: CompactAction, count?: CompactTask["count"]): void {
    const { device, steps } = this.program;
    if (mask.numel > 0) steps.push(device.compact({ mask, action, count }, this.#workspace));
    else if (action.kind === "count" && action.total) this.fill(action.total, 0);
    else steps.push((frame) => applyCountRule(count, 0, frame));
  }

  /** Like `compact`, into new memory whose shape follows from the count. */
  compactInto(
    dtype: DType,
    shapeFor: (count: number) => Shape,
    mask: Operand,
    actionFor: (packed: Slot) => CompactAction,
  ): Counted {
    const { program } = this;
    const slot = this.#newSlot(dtype);
    this.compact(mask, actionFor(slot), (count, frame) =>
      program.allocateLate(frame as Stored[], slot.index, dtype, shapeFor(count)),
    );
    return { storage: slot };
  }

  /** Has the selection's indices checked before anything is written, for when no kernel will follow them. */
  check(selection: Selection): void {
    this.#mustCheckFirst = true;
    this.#note(selection);
  }

  /**
   * Kernels check the indices that they follow. That is enough while only new memory is written; otherwise every index
   * is checked before the first step.
   */
  finish(): void {
    const { device, checks } = this.program;
    const [slot, bytes] = [this.#workspaceSlot, this.#workspaceBytes];
    if (slot) this.program.addAllocation(slot.index, "uint8", [bytes], [1], bytes);
    if (!this.#mustCheckFirst) return;
    for (const pick of this.#unchecked) checks.push(device.check(checkOf(pick)));
  }

  readonly #workspace: Workspace = (bytes) => {
    this.#workspaceBytes = Math.max(this.#workspaceBytes, bytes);
    this.#workspaceSlot ??= this.#newSlot("uint8");
    return this.#workspaceSlot;
  };

  #newSlot(dtype: DType): Slot {
    return { index: this.program.slotCount++, width: widthOf(dtype) };
  }

  /** Notes that a step writes `output`, and returns whether that leaves it anything to do. */
  #writes(output: Operand): boolean {
    this.#mustCheckFirst ||= isArgument(output);
    return output.numel > 0;
  }

  #note({ picks }: Selection): void {
    for (const pick of picks)
      if (isArgument(pick.given) && !pick.isOwn && !pick.mayMiss && pick.given.numel > 0) this.#unchecked.add(pick);
  }

  /** A copy of the target with one more slice, of zeros, on which the indices that miss then land. */
  #withRoomToMiss(target: Operand, selection: Selection): [Operand, Selection] {
    const missing = selection.picks.find((pick) => pick.mayMiss) as Pick;
    const [dim] = missing.dims;
    const roomy = this.allocate(target.dtype, target.shape.with(dim, target.shape[dim] + 1));
    this.copy(roomy.crop(target.shape), target);
    this.fill(roomy.select(dim, target.shape[dim]), 0);
    const landing = { ...missing, size: numelOf(roomy.permute(missing.dims).shape), isOwn: true, mayMiss: false };
    return [roomy, { ...selection, picks: selection.picks.map((pick) => (pick === missing ? landing : pick)) }];
  }

  #select(target: Operand, selection: Selection): Indexed {
    this.#mustCheckFirst ||= numelOf(selection.shape) === 0;
    this.#note(selection);
    return indexedOf(target, selection);
  }

  #scatter(target: Operand, selection: Selection, update: Update | undefined, inputs: readonly Operand[]): void {
    if (mayMiss(selection)) {
      const [roomy, places] = this.#withRoomToMiss(target, selection);
      this.#scatter(roomy, places, update, inputs);
      this.copy(target, roomy.crop(target.shape));
      return;
    }
    const task = {
      target: this.#select(target, selection),
      update,
      inputs: inputs.map((input) => input.expand(selection.shape)),
    };
    if (this.#writes(task.target.base)) this.program.steps.push(this.program.device.scatter(task, this.#workspace));
  }
}
