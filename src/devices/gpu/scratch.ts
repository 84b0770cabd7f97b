import { type DType, widthOf } from "../../core/dtype.ts";
import { contiguousStrides, numelOf, type Shape } from "../../core/shape.ts";
import { View } from "../../core/view.ts";
import type { Operand, Workspace } from "../device.ts";

const ALIGNMENT = 256;

/** Divides a primitive's workspace among the arrays that its launches pass to each other. */
export class Scratch {
  #bytes = 0;

  constructor(private readonly workspace: Workspace) {}

  take(dtype: DType, shape: Shape): Operand {
    const start = this.#bytes;
    this.#bytes += Math.ceil((numelOf(shape) * widthOf(dtype)) / ALIGNMENT) * ALIGNMENT;
    return new View(this.workspace(this.#bytes), dtype, shape, contiguousStrides(shape), start / widthOf(dtype));
  }
}
