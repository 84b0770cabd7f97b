import type { DType } from "../core/dtype.ts";
import type { Shape } from "../core/shape.ts";
import type { Stored } from "../devices/device.ts";
import { densify } from "../grad/indexing.ts";
import { call } from "./checks.ts";
import { viewOf } from "./operands.ts";
import { own, type Tensor } from "./tensor.ts";

/** A tensor in coordinate (COO) form. Entries with the same coordinates add up. */
export interface SparseGradient<D extends DType> {
  /** One row for each dimension, and one column for each entry. */
  readonly indices: Tensor<"int64">;
  readonly values: Tensor<D>;
  readonly shape: readonly number[];
  toDense(): Tensor<D>;
}

export function sparseGradient<D extends DType>(coordinates: Stored, entries: Stored, shape: Shape): SparseGradient<D> {
  const [indices, values] = [own<"int64">(coordinates), own<D>(entries)];
  return {
    indices,
    values,
    shape: [...shape],
    toDense: () => call("toDense", () => own(densify(viewOf(indices), viewOf(values), shape))),
  };
}
