/** Operators that reduce some dimensions away. */
import { type DType, isInexact, requireOrdered } from "../core/dtype.ts";
import { DTypeError, IndexError } from "../core/errors.ts";
import { type Shape, wrapDim, wrapDims } from "../core/shape.ts";
import type { Operand } from "../devices/device.ts";
import { type Extreme, firstExtreme, nonzeroCount, sum, truthOf } from "../kernel/combiners.ts";
import { divideByReal } from "../kernel/element.ts";
import type { Formula } from "../kernel/formulas.ts";
import { apartFrom, pairFor, resultFor } from "./destination.ts";
import { type Operator, operator } from "./operator.ts";
import type { Plan } from "./plan.ts";
import { extremeInto, reduceInto, sumInto, widestLike } from "./reduce.ts";
import { accumulatedDType } from "./scans.ts";

type Dims = readonly number[] | undefined;

/** The dimensions that a reduction takes away. */
class Reduced {
  /** The input's shape with those cut to size 1, and the result's. */
  readonly keptShape: Shape;
  readonly resultShape: Shape;
  /** How many elements go into each result. */
  readonly count: number;

  /** Without `dims`, all. */
  constructor({ shape, rank }: Operand, dims: Dims, keepdim: boolean) {
    const wrapped = dims && wrapDims(dims, rank);
    const isReduced = (dim: number): boolean => wrapped?.includes(dim) ?? true;
    this.keptShape = shape.map((size, dim) => (isReduced(dim) ? 1 : size));
    this.resultShape = keepdim ? this.keptShape : shape.filter((_, dim) => !isReduced(dim));
    this.count = shape.reduce((count, size, dim) => (isReduced(dim) ? count * size : count), 1);
  }

  /** A result, with the input's number of dimensions. */
  kept(result: Operand): Operand {
    return result.reshape(this.keptShape) as Operand;
  }

  requireSome(): void {
    if (this.count === 0)
      throw new IndexError("a dimension to reduce is empty, so there is no greatest or least element");
  }
}

export type Reducer = Operator<
  [out: Operand | undefined, input: Operand, dims: Dims, keepdim: boolean, asked: DType | undefined]
>;

function reducer(
  dtypeOf: (input: DType, asked: DType | undefined, out: DType | undefined) => DType,
  reduce: (plan: Plan, output: Operand, input: Operand, reduced: Reduced) => void,
  emptyDims: "all" | "none" = "all",
): Reducer {
  return operator(
    (plan, out: Operand | undefined, input: Operand, dims: Dims, keepdim: boolean, asked: DType | undefined) => {
      const reduced = new Reduced(input, dims?.length === 0 && emptyDims === "all" ? undefined : dims, keepdim);
      const result = resultFor(plan, out, dtypeOf(input.dtype, asked, out?.dtype), reduced.resultShape);
      reduce(plan, reduced.kept(result), apartFrom(plan, result, input, "the input"), reduced);
      return result;
    },
  );
}

export const total = reducer(accumulatedDType, (plan, output, input) =>
  sumInto(plan, output, input, sum(input.dtype, output.dtype)),
);

const quotient: Formula = { name: "quotient", apply: (total, [count]) => divideByReal(total, count) };

export const mean = reducer(
  (input, asked = input) => {
    if (!isInexact(asked))
      throw new DTypeError(`a mean cannot be ${asked}; pass {dtype: "float32"} or another float dtype`);
    return asked;
  },
  (plan, output, input, { count }) => {
    const totals = sumInto(
      plan,
      plan.allocate(widestLike(output.dtype), output.shape),
      input,
      sum(input.dtype, output.dtype),
    );
    plan.map(output, quotient, totals, plan.constant(count, "float64"));
  },
);

export const countNonzero = reducer(
  () => "int64",
  (plan, output, input, { count }) => {
    if (output.numel === 1) plan.compact(input, { kind: "count", total: output.restride([], []) });
    else sumInto(plan, output, input, nonzeroCount(count));
  },
);

const extremes = (extreme: Extreme): Reducer =>
  reducer(requireOrdered, (plan, output, input, reduced) => {
    reduced.requireSome();
    if (input.numel > 0) extremeInto(plan, output, input, extreme);
  });

export const amax = extremes("max");
export const amin = extremes("min");

/** As in PyTorch, uint8 stays uint8, and an empty list of dimensions reduces none. */
const truths = (extreme: Extreme): Reducer =>
  reducer(
    (input) => (input === "uint8" ? input : "bool"),
    (plan, output, input) => {
      if (input.numel === 0) plan.fill(output, extreme === "max" ? 0 : 1);
      else reduceInto(plan, output, input, truthOf(extreme, input.dtype), "bool", truthOf(extreme, "bool"));
    },
    "none",
  );

export const any = truths("max");
export const all = truths("min");

/** The first extreme along `dim`, or among all elements, and its position. */
export const locateExtreme = operator(
  (
    plan,
    values: Operand | undefined,
    indices: Operand | undefined,
    given: Operand,
    dim: number | undefined,
    keepdim: boolean,
    extreme: Extreme,
  ) => {
    const reduced = new Reduced(given, dim === undefined ? dim : [dim], keepdim);
    reduced.requireSome();
    const results = pairFor(plan, values, indices, requireOrdered(given.dtype), reduced.resultShape);
    const apart = results.reduce((safe, result) => apartFrom(plan, result, safe, "the input"), given);
    const input = dim === undefined ? plan.reshape(apart, [given.numel]) : apart.atLeast1d();
    const along = wrapDim(dim ?? 0, input.rank);
    const outputs = results.map((result) => result.reshape(input.shape.with(along, 1)) as Operand);
    plan.reduce(outputs, firstExtreme(extreme, input.dtype, reduced.count), input, along);
    return results;
  },
);
