/** The loop planner: turns a shape and its operands' strides into the fewest loops that visit memory in order. */
import { range, type Shape, type Strides } from "./shape.ts";

/**
 * What a dimension allows. `free` ones may be moved and merged. `ordered` ones keep their order among themselves,
 * because the result depends on it. A `kept` one may move but is never merged or dropped.
 */
export type Role = "free" | "ordered" | "kept";

export interface Loop {
  readonly size: number;
  /** The step of each operand. */
  readonly strides: Strides;
  readonly role: Role;
}

/** The dimensions, outermost first. Of two, the first operand that moves along both says which goes inside. */
function sortDims(dims: readonly number[], operands: readonly Strides[], roleOf: (dim: number) => Role): number[] {
  const sorted = dims.toSorted((a, b) => {
    for (const strides of operands) {
      const [strideA, strideB] = [Math.abs(strides[a]), Math.abs(strides[b])];
      if (strideA !== 0 && strideB !== 0 && strideA !== strideB) return strideB - strideA;
    }
    return 0;
  });
  const ordered = dims.filter((dim) => roleOf(dim) === "ordered");
  return sorted.map((dim) => (roleOf(dim) === "ordered" ? (ordered.shift() as number) : dim));
}

/** A loop that runs once, for a kernel that expects one where there is nothing to repeat. */
export function singleStep(operandCount: number): Loop {
  return { size: 1, strides: range(operandCount).map(() => 0), role: "free" };
}

function continues(outer: Loop, inner: Loop): boolean {
  return (
    outer.role === inner.role &&
    outer.role !== "kept" &&
    outer.strides.every((stride, i) => stride === inner.strides[i] * inner.size)
  );
}

/** Returns at least one loop, outermost first. Their order follows `rankings`, and then the operands in turn. */
export function planLoops(
  shape: Shape,
  operands: readonly Strides[],
  roleOf: (dim: number) => Role,
  rankings: readonly Strides[] = [],
): Loop[] {
  const dims = range(shape.length).filter((dim) => shape[dim] !== 1 || roleOf(dim) === "kept");
  const merged: Loop[] = [];
  for (const dim of sortDims(dims, [...rankings, ...operands], roleOf)) {
    const loop: Loop = { size: shape[dim], strides: operands.map((strides) => strides[dim]), role: roleOf(dim) };
    const outer = merged.at(-1);
    if (outer && continues(outer, loop)) merged[merged.length - 1] = { ...loop, size: outer.size * loop.size };
    else merged.push(loop);
  }
  return merged.length > 0 ? merged : [singleStep(operands.length)];
}
