/**
 * The first few keys of long lines, without sorting the lines. Cut into blocks, a line has its first `count` keys in the
 * `count` blocks whose own least keys come first. So only those least keys are sorted, and then those blocks.
 */
import { counterDType, type DType } from "../core/dtype.ts";
import { numelOf, powerAbove, range, type Shape } from "../core/shape.ts";
import type { Operand } from "../devices/device.ts";
import { tuning } from "../devices/tuning.ts";
import { extremeValue } from "../kernel/combiners.ts";
import { positionInLine } from "../kernel/ordering.ts";
import type { Plan } from "./plan.ts";

/** Keys along the last dimension of `shape`, which `write` puts into an operand of that shape. */
export interface Keys {
  readonly dtype: DType;
  readonly shape: Shape;
  readonly bits: number;
  write(output: Operand): Operand;
}

/** The CPU's own sort passes over the keys that it does not want. */
export function isWorthShortlisting(plan: Plan, order: Operand, { shape }: Keys): boolean {
  const [count, length] = [order.shape[order.rank - 1], shape[order.rank - 1]];
  return (
    plan.isOnGpu &&
    length > tuning.shortlistedLine &&
    length >= tuning.shortlistedShare * count &&
    (order.numel / count) * length >= tuning.shortlistedKeys
  );
}

/** For each line of `source`, the slices that its line of `index` names. They count through the next `span` dimensions. */
function pickInLines(plan: Plan, source: Operand, index: Operand, span = 1): Operand {
  const shape = [...index.shape, ...source.shape.slice(1 + span)];
  const dims = range(span).map((dim) => dim + 1);
  const spread = index.restride(
    shape,
    shape.map((_, dim) => index.strides[dim] ?? 0),
  );
  const size = numelOf(source.permute(dims).shape);
  return plan.gather(plan.allocate(source.dtype, shape), source, {
    shape,
    follows: shape.map((_, dim) => (dim === 1 ? undefined : dim)),
    picks: [{ given: index, name: "", subject: "", index: spread, dims, size, isOwn: true }],
  });
}

/** As `plan.sort`. */
export function sortShortlist(plan: Plan, order: Operand, { dtype, shape, bits, write }: Keys): void {
  const last = order.rank - 1;
  const [count, length] = [order.shape[last], shape[last]];
  const [lines, block] = [order.numel / count, powerAbove(Math.sqrt(length / count))];
  const blocks = Math.ceil(length / block);
  const firstOf = (keys: Operand, keyBits = bits): Operand => {
    const first = plan.allocate("int64", [lines, count]);
    plan.sort(first, keys.reshape([lines, keys.numel / lines]) as Operand, keyBits);
    return first;
  };

  const padded = plan.allocate(dtype, shape.with(last, blocks * block));
  write(padded.crop(shape));
  plan.fill(padded.narrow(last, length, blocks * block - length), 2n ** BigInt(bits) - 1n);
  const keys = padded.reshape([lines, blocks, block]) as Operand;
  const least = plan.allocate(dtype, [lines, blocks, 1]);
  plan.reduce([least], extremeValue("min", dtype), keys, 2);

  // Back in their first order, the chosen blocks keep equal keys in theirs.
  const best = firstOf(least);
  const chosen = pickInLines(plan, best, firstOf(plan.clone(best, counterDType(blocks)), Math.ceil(Math.log2(blocks))));
  const places = firstOf(pickInLines(plan, keys, chosen));
  const homes = pickInLines(plan, chosen.unsqueeze(2).expand([lines, count, block]), places, 2);
  plan.map(order, positionInLine(block), ...[homes, places].map((part) => part.reshape(order.shape) as Operand));
}
