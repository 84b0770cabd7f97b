import { type DType, isInexact } from "../core/dtype.ts";
import { planLoops } from "../core/loops.ts";
import type { Operand } from "../devices/device.ts";
import { type Combiner, sum } from "../kernel/combiners.ts";
import type { Plan } from "./plan.ts";

const widestLike = (dtype: DType): DType =>
  isInexact(dtype) ? (dtype.startsWith("complex") ? "complex128" : "float64") : "int64";

/**
 * Adds up `input` along every dimension over which `output` broadcasts to it: the reverse of `expand`. `first` totals
 * the input's own elements, and the partial totals are then summed without rounding in between.
 */
export function sumInto(
  plan: Plan,
  output: Operand,
  input: Operand,
  first: Combiner = sum(input.dtype, input.dtype),
): Operand {
  if (input.numel === 0) return plan.fill(output, 0);
  const loops = planLoops(input.shape, [input.strides, output.expand(input.shape).strides], () => "free");
  // A last loop of one step gives `first` something to run along even if nothing is summed.
  const shape = [...loops.map(({ size }) => size), 1];
  const [source, spread] = [input, output].map((operand, i) =>
    operand.restride(shape, [...loops.map(({ strides }) => strides[i]), 0]),
  );
  const summed = [...loops.keys()].filter((dim) => spread.strides[dim] === 0).sort((a, b) => shape[b] - shape[a]);

  let totals = source;
  for (const [i, dim] of (summed.length > 0 ? summed : [loops.length]).entries()) {
    const next =
      i >= summed.length - 1 ? spread.unexpand() : plan.allocate(widestLike(output.dtype), totals.shape.with(dim, 1));
    plan.reduce(next, i === 0 ? first : sum(totals.dtype, totals.dtype), totals, dim);
    totals = next;
  }
  return output;
}
