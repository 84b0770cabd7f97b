import { type DType, isInexact } from "../core/dtype.ts";
import { planLoops } from "../core/loops.ts";
import type { Operand } from "../devices/device.ts";
import { type Combiner, type Extreme, extremeValue, sum } from "../kernel/combiners.ts";
import type { Plan } from "./plan.ts";

export const widestLike = (dtype: DType): DType =>
  isInexact(dtype) ? (dtype.startsWith("complex") ? "complex128" : "float64") : "int64";

/**
 * Reduces `input`, which is not empty, along every dimension over which `output` broadcasts to it: the reverse of
 * `expand`. `first` takes the input's own elements. Partial results have the dtype `partial`, and `later` takes those.
 */
export function reduceInto(
  plan: Plan,
  output: Operand,
  input: Operand,
  first: Combiner,
  partial: DType,
  later: Combiner,
): Operand {
  const loops = planLoops(input.shape, [input.strides, output.expand(input.shape).strides], () => "free");
  // A last loop of one step gives `first` something to run along even if nothing is reduced.
  const shape = [...loops.map(({ size }) => size), 1];
  const [source, spread] = [input, output].map((operand, i) =>
    operand.restride(shape, [...loops.map(({ strides }) => strides[i]), 0]),
  );
  const summed = [...loops.keys()].filter((dim) => spread.strides[dim] === 0).sort((a, b) => shape[b] - shape[a]);

  let totals = source;
  for (const [i, dim] of (summed.length > 0 ? summed : [loops.length]).entries()) {
    const next = i >= summed.length - 1 ? spread.unexpand() : plan.allocate(partial, totals.shape.with(dim, 1));
    plan.reduce([next], i === 0 ? first : later, totals, dim);
    totals = next;
  }
  return output;
}

/** The same for a sum, of any input. The partial totals are not rounded. */
export function sumInto(
  plan: Plan,
  output: Operand,
  input: Operand,
  first: Combiner = sum(input.dtype, input.dtype),
): Operand {
  const partial = widestLike(output.dtype);
  return input.numel === 0
    ? plan.fill(output, 0)
    : reduceInto(plan, output, input, first, partial, sum(partial, partial));
}

export function extremeInto(plan: Plan, output: Operand, input: Operand, extreme: Extreme): Operand {
  const combiner = extremeValue(extreme, input.dtype);
  return reduceInto(plan, output, input, combiner, input.dtype, combiner);
}
