/** Sorting, and searching what is sorted. */

import { type DType, isFloat, requireOrdered, widthOf } from "../core/dtype.ts";
import { formatList, IndexError, ShapeError } from "../core/errors.ts";
import { range, sameList, wrapDim } from "../core/shape.ts";
import type { Operand } from "../devices/device.ts";
import { firstExtreme } from "../kernel/combiners.ts";
import { keyDTypeOf, sortKey } from "../kernel/ordering.ts";
import { elements } from "./addressing.ts";
import { apartFrom, isSameView, pairFor, resultFor } from "./destination.ts";
import { operator } from "./operator.ts";
import type { Plan } from "./plan.ts";
import { isWorthShortlisting, type Keys, sortShortlist } from "./shortlist.ts";

/** Fills `indices`, which may be shorter than the input along `dim`, with the positions of the first elements in order. */
function orderInto(plan: Plan, indices: Operand, input: Operand, dim: number, isDescending: boolean): void {
  const { dtype, rank } = input.atLeast1d();
  const dims = [...range(rank).filter((other) => other !== dim), dim];
  const lines = input.atLeast1d().permute(dims);
  if (indices.numel === 0) return;
  const order = indices.atLeast1d().permute(dims);
  const keys: Keys = {
    dtype: keyDTypeOf(dtype),
    shape: lines.shape,
    bits: 8 * widthOf(dtype),
    write: (output) => plan.map(output, sortKey(dtype, isDescending), lines.bits),
  };
  if (isWorthShortlisting(plan, order, keys)) sortShortlist(plan, order, keys);
  else plan.sort(order, keys.write(plan.allocate(keys.dtype, keys.shape)), keys.bits);
}

export const argsort = operator(
  (plan, out: Operand | undefined, input: Operand, dim: number, isDescending: boolean) => {
    requireOrdered(input.dtype);
    const result = resultFor(plan, out, "int64", input.shape);
    orderInto(plan, result, apartFrom(plan, result, input, "the input"), wrapDim(dim, input.rank), isDescending);
    return result;
  },
);

/** The first `count` elements in order, or all, and their positions. */
export const sort = operator(
  (
    plan,
    values: Operand | undefined,
    indices: Operand | undefined,
    given: Operand,
    givenDim: number,
    isDescending: boolean,
    count: number | undefined,
  ) => {
    const dim = wrapDim(givenDim, given.rank);
    const size = given.shape[dim] ?? 1;
    if (count !== undefined && (count < (given.rank === 0 ? 1 : 0) || count > size)) {
      throw new IndexError(`k is ${count}, but dimension ${dim} has size ${size}`);
    }
    const shape = given.shape.map((length, other) => (other === dim ? (count ?? length) : length));
    const results = pairFor(plan, values, indices, requireOrdered(given.dtype), shape);
    const apart = results.reduce(
      (safe, result) => apartFrom(plan, result, safe, "the input", isSameView(result, safe) ? "copy" : "throw"),
      given,
    );
    // A NaN comes first in a reduction, and last in a rising order.
    if (count === 1 && (isDescending || !isFloat(given.dtype))) {
      const combiner = firstExtreme(isDescending ? "max" : "min", given.dtype, size);
      plan.reduce(
        results.map((result) => result.atLeast1d()),
        combiner,
        apart.atLeast1d(),
        dim,
      );
      return results;
    }
    orderInto(plan, results[1], apart, dim, isDescending);
    const address = elements(plan, apart, dim, results[1]);
    plan.gather(results[0].atLeast1d(), apart, {
      ...address,
      picks: address.picks.map((pick) => ({ ...pick, isOwn: true })),
    });
    return results;
  },
);

/** Both are cast to `dtype`. */
export const searchsorted = operator(
  (plan, out: Operand | undefined, sorted: Operand, values: Operand, dtype: DType, isRight: boolean) => {
    requireOrdered(dtype);
    const last = sorted.rank - 1;
    if (
      last < 0 ||
      (last > 0 && !(values.rank === sorted.rank && sameList(values.shape.slice(0, last), sorted.shape.slice(0, last))))
    ) {
      const shapes = `sorted has shape ${formatList(sorted.shape)} and values ${formatList(values.shape)}`;
      throw new ShapeError(`${shapes}; sorted must be a vector, or the two must agree but for their last size`);
    }
    const output = resultFor(plan, out, "int64", values.shape);
    if (sorted.numel === 0) return plan.fill(output, 0);
    const [lines, sought] = [sorted, values].map((operand) =>
      plan.cast(apartFrom(plan, output, operand, "an input"), dtype),
    );
    const starts = (last === 0 ? lines.select(0, 0) : lines.narrow(last, 0, 1)).expand(values.shape);
    plan.search({
      output,
      values: sought,
      starts,
      line: { size: lines.shape[last], stride: lines.strides[last] },
      isRight,
    });
    return output;
  },
);
