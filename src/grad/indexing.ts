/** Gradients of reading and writing through indices, for every way of addressing. */
import { isInexact, requireDType, withoutHalves } from "../core/dtype.ts";
import { numelOf, range } from "../core/shape.ts";
import type { Operand } from "../devices/device.ts";
import { type Formula, mean, plus, times, type Update } from "../kernel/formulas.ts";
import { accumulate, countArrivals, findLastArrivals, scatterConstant } from "../ops/accumulate.ts";
import {
  type Addressing,
  advanced,
  broadcastElements,
  elements,
  flatPositions,
  positions,
  slices,
} from "../ops/addressing.ts";
import { alignedSource, overwrites, type WriteArguments } from "../ops/indexing.ts";
import { type Operator, operator } from "../ops/operator.ts";
import type { Plan } from "../ops/plan.ts";
import { sumInto } from "../ops/reduce.ts";
import { isEmpty, reachOf, type Selection } from "../ops/selection.ts";
import { numbering } from "../ops/sequence.ts";
import { gradientInto, requireGrad } from "./common.ts";
import {
  isExtreme,
  isZero,
  keepIfEqual,
  oneIfZero,
  otherFactors,
  tieShare,
  timesConjugate,
  wrappedIndex,
} from "./formulas.ts";

/** Sends each element of `grad` back to where it was read from. */
export function scatterBack(plan: Plan, grad: Operand, input: Operand, selection: Selection): Operand {
  const result = plan.fill(plan.allocate(grad.dtype, input.shape), 0);
  accumulate(plan, result, selection, grad.reshape(selection.shape) as Operand, { reduce: "sum", includeSelf: true });
  return result;
}

export type ReadGradient<Args extends readonly unknown[]> = Operator<[grad: Operand, input: Operand, ...Args]>;

function ofReading<Args extends readonly unknown[]>(addressing: Addressing<Args>): ReadGradient<Args> {
  return operator((plan, grad: Operand, input: Operand, ...args: Args) => {
    const address = addressing(plan, input, ...args);
    requireGrad(grad, input.dtype, address.resultShape);
    return scatterBack(plan, grad, input, address);
  });
}

/** One write, cut to the part of its input that it reaches. */
class WriteGradient {
  constructor(
    private readonly plan: Plan,
    private readonly selection: Selection,
    private readonly grad: Operand,
    private readonly includeSelf: boolean,
    /** Starts as a copy of `grad`. */
    private readonly ofInput: Operand,
    private readonly ofValues: Operand,
  ) {}

  /** Of several values for one place, only the last has any effect. */
  overwrite(): void {
    const { plan, selection, grad, ofValues } = this;
    const { own, last } = findLastArrivals(plan, grad, selection);
    plan.map(ofValues, keepIfEqual, plan.gather(ofValues, grad, selection), own, last);
  }

  sum(alpha: Operand | undefined): void {
    const { plan, ofValues } = this;
    plan.gather(ofValues, this.grad, this.selection);
    if (alpha) plan.map(ofValues, timesConjugate, ofValues, alpha);
  }

  mean(): void {
    const { plan, selection, grad, ofInput } = this;
    plan.map(ofInput, mean(Number(this.includeSelf)), grad, countArrivals(plan, grad, selection));
    plan.gather(this.ofValues, ofInput, selection);
  }

  /** Equal extremes share the gradient evenly. */
  extreme(reduce: "amax" | "amin", input: Operand, values: Operand): void {
    const { plan, selection, grad, includeSelf } = this;
    const extremes = plan.clone(input);
    accumulate(plan, extremes, selection, values, { reduce, includeSelf });
    const inputHits = this.#flags(isExtreme, input, extremes);
    const valueHits = this.#flags(isExtreme, values, this.#gathered(extremes));
    const ties = this.#combined(plan.clone(inputHits), plus, 0, valueHits);
    plan.map(this.ofValues, tieShare, this.#gathered(grad), valueHits, this.#gathered(ties));
    plan.map(this.ofInput, tieShare, grad, inputHits, ties);
  }

  /** Zeros are counted apart from the product, so that no gradient divides by one. */
  product(input: Operand, values: Operand): void {
    const { plan, grad } = this;
    const dtype = withoutHalves(input.dtype);
    const [inputFactors, valueFactors] = [input, values].map((factors) =>
      plan.map(plan.allocate(dtype, factors.shape), oneIfZero, factors),
    );
    const product = this.#combined(inputFactors, times, 1, valueFactors);
    const zeros = this.#combined(this.#flags(isZero, input), plus, 0, this.#flags(isZero, values));
    plan.map(this.ofValues, otherFactors, this.#gathered(grad), values, this.#gathered(product), this.#gathered(zeros));
    plan.map(this.ofInput, otherFactors, grad, input, product, zeros);
  }

  #gathered(table: Operand): Operand {
    return this.plan.gather(this.plan.allocate(table.dtype, this.selection.shape), table, this.selection);
  }

  #flags(formula: Formula, ...inputs: Operand[]): Operand {
    return this.plan.map(this.plan.allocate("int32", inputs[0].shape), formula, ...inputs);
  }

  /** Folds `values` into `table`, whose own entries count only if the input's do. */
  #combined(table: Operand, formula: Update, start: number, values: Operand): Operand {
    if (!this.includeSelf) scatterConstant(this.plan, table, this.selection, start);
    this.plan.update(table, this.selection, formula, values);
    return table;
  }
}

/** Takes what the write takes, with `grad` in place of `out`. Returns the gradients of the input and of the source. */
export type WriteGradients<Args extends readonly unknown[]> = Operator<
  [...WriteArguments, ...Args],
  readonly [Operand, Operand | undefined]
>;

function ofWriting<Args extends readonly unknown[]>(addressing: Addressing<Args>): WriteGradients<Args> {
  return operator(
    (plan, ...[given, input, source, kind, write, includeSelf, alpha, ...args]: [...WriteArguments, ...Args]) => {
      const grad = given as Operand;
      const address = addressing(plan, input, ...args);
      requireGrad(grad, input.dtype, input.shape);
      if (write !== "assign" && kind === "tensor") requireDType("the source", source.dtype, input.dtype);

      const ofInput = plan.clone(grad);
      const ofSource = plan.allocate(isInexact(source.dtype) ? source.dtype : input.dtype, source.shape);
      if (numelOf(address.shape) < source.numel) plan.fill(ofSource, 0);

      gradientInto(plan, alignedSource(address, ofSource, kind, write), input.dtype, (ofValues) => {
        if (isEmpty(address)) return plan.check(address);
        const [gradReach, inputReach, ofInputReach] = [grad, input, ofInput].map((whole) => reachOf(whole, address));
        const values = (): Operand => plan.cast(alignedSource(address, source, kind, write), input.dtype);
        const gradient = new WriteGradient(plan, address, gradReach, includeSelf, ofInputReach, ofValues);
        if (overwrites(write)) gradient.overwrite();
        else if (write === "sum") gradient.sum(alpha);
        else if (write === "mean") gradient.mean();
        else if (write === "prod") gradient.product(inputReach, values());
        else gradient.extreme(write, inputReach, values());
        if (overwrites(write) || !includeSelf) scatterConstant(plan, ofInput, address, 0);
      });
      return [ofInput, isInexact(source.dtype) ? ofSource : undefined] as const;
    },
  );
}

export const ofReadingSlices = ofReading(slices);
export const ofReadingElements = ofReading(elements);
export const ofReadingBroadcastElements = ofReading(broadcastElements);
export const ofReadingPositions = ofReading(positions);
export const ofReadingFlatPositions = ofReading(flatPositions);
export const ofReadingAdvanced = ofReading(advanced);

export const ofWritingSlices = ofWriting(slices);
export const ofWritingElements = ofWriting(elements);
export const ofWritingPositions = ofWriting(positions);
export const ofWritingAdvanced = ofWriting(advanced);

/** The gradient of `gather` as coordinates, one column for each element of the index, and values. */
export const sparseOfGather = operator((plan, grad: Operand, input: Operand, dim: number, given: Operand) => {
  const address = elements(plan, input, dim, given);
  requireGrad(grad, input.dtype, address.resultShape);
  plan.check(address);
  const {
    shape,
    follows,
    picks: [{ index, size }],
  } = address;
  const coordinates = plan.allocate("int64", [input.rank, given.numel]);
  for (const row of range(input.rank)) {
    const into = coordinates.select(0, row).reshape(shape) as Operand;
    if (follows[row] === undefined) plan.map(into, wrappedIndex, index, plan.constant(size, "int64"));
    else
      plan.copy(
        into,
        numbering(
          plan,
          shape.map((length, other) => (other === row ? length : 1)),
          "int64",
        ),
      );
  }
  const values = plan.allocate(grad.dtype, [given.numel]);
  plan.copy(values.reshape(grad.shape) as Operand, grad);
  return [coordinates, values] as const;
});

/** The dense form of what `sparseOfGather` gives. */
export const densify = operator((plan, coordinates: Operand, values: Operand, shape: readonly number[]) => {
  if (shape.length === 0) return sumInto(plan, plan.allocate(values.dtype, []), values);
  const dense = values.restride(
    shape,
    shape.map(() => 0),
  );
  const rows = shape.map((_, dim) => coordinates.select(0, dim));
  return scatterBack(
    plan,
    values,
    dense,
    advanced(
      plan,
      dense,
      rows,
      shape.map((_, dim) => [dim, 1, dim, dim] as const),
      false,
    ),
  );
});
