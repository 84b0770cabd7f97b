/** What an operator is written against. It describes one call's work on placeholders, and the result is reused. */
import { type DType, requireUnquantized, widthOf } from "../core/dtype.ts";
import { contiguousStrides, numelOf, requireRank, type Shape, type Strides } from "../core/shape.ts";
import { View } from "../core/view.ts";
import type { CompactAction, Indexed, Operand, Slot, Stored } from "../devices/device.ts";
import type { Combiner } from "../kernel/combiners.ts";
import { type Formula, identity, literal } from "../kernel/formulas.ts";
import type { Program } from "./program.ts";
import { checkOf, indexedOf, type Pick, type Selection } from "./selection.ts";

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

  constructor(private readonly program: Program) {}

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
    const task = { output: output.bits, source: this.#select(source.bits, selection) };
    if (this.#writes(output)) this.program.steps.push(this.program.device.gather(task));
    return output;
  }

  /** Overwrites the selected elements of `target`. Of several values for one place, the last stays. */
  scatter(target: Operand, selection: Selection, values: Operand): void {
    this.#scatter(target.bits, selection, undefined, [values.bits]);
  }

  /** Replaces each selected element of `target` by a formula of it and the inputs, in row-major order. */
  update(target: Operand, selection: Selection, formula: Formula, ...inputs: Operand[]): void {
    this.#scatter(target, selection, formula, inputs);
  }

  scan(outputs: readonly Operand[], combiner: Combiner, inputs: readonly Operand[], dim: number): void {
    const [task, { device, steps }] = [{ outputs, inputs, dim, combiner }, this.program];
    if (outputs.filter((output) => this.#writes(output)).length > 0) steps.push(device.scan(task));
  }

  /** `output` has size 1 along `dim`, and the input is not empty. */
  reduce(output: Operand, combiner: Combiner, input: Operand, dim: number): void {
    const task = { outputs: [output.expand(input.shape)], inputs: [input], dim, combiner };
    if (this.#writes(output)) this.program.steps.push(this.program.device.reduce(task));
  }

  /** Counts where `mask` is not zero, and acts there unless `accept` throws. */
  compact(mask: Operand, action: CompactAction, accept: (count: number) => void): void {
    this.#compact(mask, action, accept);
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
    this.#compact(mask, actionFor(slot), (count, frame) =>
      program.allocateLate(frame, slot.index, dtype, shapeFor(count)),
    );
    return { storage: slot };
  }

  /** Writes the number of places where `mask` is not zero to the int64 in slot `total`. */
  count(total: Slot, mask: Operand): void {
    const count64 = new BigInt64Array(1);
    const bytes = new Uint8Array(count64.buffer);
    this.#compact(mask, { kind: "count" }, (count, frame) => {
      const { storage, offset } = frame[total.index];
      count64[0] = BigInt(count);
      storage.write(offset * total.width, bytes);
    });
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
    if (!this.#mustCheckFirst) return;
    for (const pick of this.#unchecked) checks.push(device.check(checkOf(pick)));
  }

  #newSlot(dtype: DType): Slot {
    return { index: this.program.slotCount++, width: widthOf(dtype) };
  }

  /** Notes that a step writes `output`, and returns whether that leaves it anything to do. */
  #writes(output: Operand): boolean {
    this.#mustCheckFirst ||= isArgument(output);
    return output.numel > 0;
  }

  #note({ picks }: Selection): void {
    for (const pick of picks) if (isArgument(pick.given) && pick.given.numel > 0) this.#unchecked.add(pick);
  }

  #select(target: Operand, selection: Selection): Indexed {
    this.#mustCheckFirst ||= numelOf(selection.shape) === 0;
    this.#note(selection);
    return indexedOf(target, selection);
  }

  #scatter(target: Operand, selection: Selection, update: Formula | undefined, inputs: readonly Operand[]): void {
    const task = {
      target: this.#select(target, selection),
      update,
      inputs: inputs.map((input) => input.expand(selection.shape)),
    };
    if (this.#writes(task.target.base)) this.program.steps.push(this.program.device.scatter(task));
  }

  #compact(mask: Operand, action: CompactAction, accept: (count: number, frame: Stored[]) => void): void {
    const compaction = mask.numel > 0 ? this.program.device.compact({ mask, action }) : undefined;
    this.program.steps.push((frame) => {
      const count = compaction?.count(frame) ?? 0;
      accept(count, frame);
      if (count > 0) compaction?.act(frame);
    });
  }
}
