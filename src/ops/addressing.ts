/** The ways in which operators say which elements they mean. Each checks its arguments and gives a selection. */
import { formatList, IndexError, ShapeError } from "../core/errors.ts";
import { broadcastShapes, numelOf, range, type Shape, wrapDim } from "../core/shape.ts";
import type { Operand } from "../devices/device.ts";
import { requireShapeOf } from "./destination.ts";
import type { Plan } from "./plan.ts";
import { type Pick, requireIndex, type Selection } from "./selection.ts";

import { existingDim } from "./views.ts";

export interface Address extends Selection {
  /** The shape of what reading gives. Any view of it can be reshaped to the selection's without a copy. */
  readonly resultShape: Shape;
  /** Checks the values to be written, and returns them in the selection's shape. */
  align(source: Operand, overwrites: boolean): Operand;
}

export type Addressing<Args extends readonly unknown[]> = (plan: Plan, input: Operand, ...args: Args) => Address;

function alongDim(grid: Operand, dim: number, given: Operand, index: Operand): Selection {
  const pick: Pick = { given, name: "index", subject: `dimension ${dim}`, index, dims: [dim], size: grid.shape[dim] };
  return {
    shape: index.shape,
    follows: range(grid.rank).map((other) => (other === dim ? undefined : other)),
    picks: [pick],
  };
}

/** `index` lists whole slices along `dim`, as in `indexSelect` and `indexAdd`. */
export const slices: Addressing<[dim: number, index: Operand]> = (_, input, givenDim, given) => {
  const dim = wrapDim(givenDim, input.rank);
  requireIndex(given, "index");
  if (given.rank > 1) throw new ShapeError(`index has shape ${formatList(given.shape)}, expected a vector`);
  const grid = input.atLeast1d();
  const shape = grid.shape.with(dim, given.numel);
  const index = given.restride(
    shape,
    shape.map((_, other) => (other === dim ? (given.strides[0] ?? 0) : 0)),
  );
  const shapeOfAll = (): Shape => {
    if (input.rank === 0 && given.numel !== 1) throw new ShapeError(`a 0-d tensor takes one index, got ${given.numel}`);
    return input.rank === 0 ? [] : shape;
  };
  return {
    ...alongDim(grid, dim, given, index),
    get resultShape(): Shape {
      return shapeOfAll();
    },
    align(source, overwrites) {
      // In PyTorch only `index_copy` lets a 0-d tensor and a vector stand for each other.
      if (overwrites) requireShapeOf("source", source.atLeast1d().shape, shape);
      else requireShapeOf("source", source.shape, shapeOfAll());
      return source.atLeast1d();
    },
  };
};

/** Each element of `index` replaces its own coordinate along `dim`, as in `gather` and `scatter`. */
export const elements: Addressing<[dim: number, index: Operand]> = (_, input, givenDim, given) => {
  const dim = wrapDim(givenDim, input.rank);
  requireIndex(given, "index");
  const [grid, index] = [input.atLeast1d(), given.atLeast1d()];
  const requireCovers = (name: string, { shape }: Operand, except?: number): void => {
    if (shape.length === index.rank && index.shape.every((size, other) => other === except || size <= shape[other]))
      return;
    const rule = `the same number of dimensions, and no larger sizes${except === undefined ? "" : ` except along ${except}`}`;
    throw new ShapeError(
      `index has shape ${formatList(given.shape)} and ${name} ${formatList(shape)}; index needs ${rule}`,
    );
  };
  requireCovers("the input", grid, dim);
  return {
    ...alongDim(grid, dim, given, index),
    resultShape: given.shape,
    align(source) {
      requireCovers("src", source.atLeast1d());
      return source.atLeast1d().crop(index.shape);
    },
  };
};

/** `index` holds row-major positions in the whole tensor, as in `take` and `put`. */
export const positions: Addressing<[index: Operand]> = (plan, input, index) => {
  requireIndex(index, "index");
  const { shape } = index;
  const dims = range(input.atLeast1d().rank);
  return {
    shape,
    follows: shape.map(() => undefined),
    picks: [{ given: index, name: "index", subject: "the flattened input", index, dims, size: input.numel }],
    resultShape: shape,
    align(source) {
      if (source.numel !== index.numel)
        throw new ShapeError(`source has ${source.numel} elements, but index has ${index.numel}`);
      return plan.reshape(source, shape);
    },
  };
};

/** As `positions`, but what is read is a vector. */
export const flatPositions: Addressing<[index: Operand]> = (plan, input, index) => ({
  ...positions(plan, input, index),
  resultShape: [index.numel],
});

/** As `elements`, but the input and the index broadcast against each other along the other dimensions. */
export const broadcastElements: Addressing<[dim: number, index: Operand]> = (plan, input, givenDim, given) => {
  if (given.rank !== input.rank) {
    throw new ShapeError(
      `index has shape ${formatList(given.shape)}, expected ${input.rank} dimensions as the input has`,
    );
  }
  const dim = existingDim(input, givenDim);
  const shape = broadcastShapes([input.shape.with(dim, 1), given.shape]);
  const address = elements(plan, input.expand(shape.with(dim, input.shape[dim])), dim, given.expand(shape));
  return {
    ...address,
    follows: address.follows.map((followed) =>
      followed !== undefined && input.shape[followed] === 1 ? undefined : followed,
    ),
    picks: address.picks.map((pick) => ({ ...pick, given })),
  };
};

/**
 * How one index tensor of a subscript applies. It counts through `span` dimensions from `dim` on, which is more than
 * one for the positions of a mask. The rest is for errors: the item's place, and `dim` as the caller counts it.
 * `mayMiss` is as in a `Pick`.
 */
export type Placement = readonly [dim: number, span: number, item: number, callersDim: number, mayMiss?: true];

/** Where the broadcast indices go among the remaining dimensions: in place if they are neighbours, or else first. */
export function broadcastPosition(indexed: readonly number[], remaining: readonly number[]): number {
  const before = remaining.filter((dim) => dim < indexed[0]).length;
  return remaining.filter((dim) => dim < indexed[indexed.length - 1]).length === before ? before : 0;
}

export const dimsOf = ([dim, span]: Placement): number[] => range(span).map((i) => dim + i);

/** For indices of these shapes: the shape that they broadcast to, the dimensions that they leave, and its place there. */
export function arrangementOf(
  rank: number,
  shapes: readonly Shape[],
  placements: readonly Placement[],
  isSubscript: boolean,
): { common: Shape; remaining: number[]; position: number } {
  let common: Shape;
  try {
    common = broadcastShapes(shapes);
  } catch (error) {
    throw new IndexError(`the indices' ${(error as Error).message}`);
  }
  const remaining = range(rank).filter((dim) => !placements.flatMap(dimsOf).includes(dim));
  const placed = placements.filter((_, i) => !isSubscript || shapes[i].length > 0).map(([dim]) => dim);
  return { common, remaining, position: broadcastPosition(placed, remaining) };
}

/** Index tensors that broadcast together, as in `x[i, :, j]`. In a subscript, 0-d ones act as integers do. */
export const advanced: Addressing<
  [indices: readonly Operand[], placements: readonly Placement[], isSubscript: boolean]
> = (_, input, indices, placements, isSubscript) => {
  const names = placements.map(([, , item]) => `${isSubscript ? "items" : "indices"}[${item}]`);
  for (const [i, index] of indices.entries()) requireIndex(index, names[i]);
  const { common, remaining, position } = arrangementOf(
    input.rank,
    indices.map(({ shape }) => shape),
    placements,
    isSubscript,
  );
  const around = <T>(middle: readonly T[], ofRemaining: (dim: number) => T): T[] =>
    remaining.map(ofRemaining).toSpliced(position, 0, ...middle);

  const shape = around(common, (dim) => input.shape[dim]);
  const picks = indices.map((given, i): Pick => {
    const dims = dimsOf(placements[i]);
    const index = given.restride(
      shape,
      around(given.expand(common).strides, () => 0),
    );
    return {
      given,
      name: names[i],
      subject: `dimension ${placements[i][3]}`,
      index,
      dims,
      size: numelOf(input.permute(dims).shape),
      mayMiss: placements[i][4],
    };
  });
  return {
    shape,
    follows: around<number | undefined>(
      common.map(() => undefined),
      (dim) => dim,
    ),
    picks,
    resultShape: shape,
    align: (source) => (isSubscript ? withoutLeadingOnes(source) : source).expand(shape),
  };
};

/** Assignment ignores these, so that a value may have more dimensions than its destination. */
export function withoutLeadingOnes(value: Operand): Operand {
  return value.shape[0] === 1 ? withoutLeadingOnes(value.select(0, 0)) : value;
}
