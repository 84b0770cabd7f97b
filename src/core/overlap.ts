/**
 * Do two strided views share a byte? That is whether a sum of bounded multiples of their strides can reach a target,
 * which is NP-hard in general and immediate for views that come from slicing. So the search has a budget.
 */
import { widthOf } from "./dtype.ts";
import type { View } from "./view.ts";

export type Overlap = "no" | "yes" | "undecided";

/** Contributes `step * n` to a sum, for any n from 0 to `most`. */
interface Term {
  readonly step: number;
  readonly most: number;
}

const SEARCH_BUDGET = 20_000;

const gcd = (a: number, b: number): number => (b === 0 ? a : gcd(b, a % b));

function canReach(target: number, unsorted: readonly Term[]): Overlap {
  const mostByStep = new Map<number, number>();
  for (const { step, most } of unsorted) {
    if (step > 0 && most > 0) mostByStep.set(step, most + (mostByStep.get(step) ?? 0));
  }
  const terms = [...mostByStep].sort(([a], [b]) => a - b);
  // The greatest sum of the first i terms, and what all their sums are multiples of.
  const reach = [0];
  const divisor = [0];
  terms.forEach(([step, most], i) => {
    reach.push(reach[i] + step * most);
    divisor.push(gcd(divisor[i], step));
  });

  let budget = SEARCH_BUDGET;
  const search = (count: number, rest: number): Overlap => {
    if (rest === 0) return "yes";
    if (rest < 0 || rest > reach[count] || rest % divisor[count] !== 0) return "no";
    const [step, most] = terms[count - 1];
    const last = Math.min(most, Math.floor(rest / step));
    for (let n = Math.max(0, Math.ceil((rest - reach[count - 1]) / step)); n <= last; n++) {
      const found = budget-- > 0 ? search(count - 1, rest - n * step) : "undecided";
      if (found !== "no") return found;
    }
    return "no";
  };
  return search(terms.length, target);
}

function termsOf({ shape, strides }: View<unknown>, unit: number): Term[] {
  return shape.map((size, dim) => ({ step: Math.abs(strides[dim]) * unit, most: size - 1 }));
}

/** Whether two views of one storage share a byte. `b`'s offset is counted from `shift` bytes after `a`'s. */
export function overlap(a: View<unknown>, b: View<unknown>, shift: number): Overlap {
  if (a.numel === 0 || b.numel === 0) return "no";
  const [widthA, widthB] = [widthOf(a.dtype), widthOf(b.dtype)];
  // Walking up from a's first byte and down from b's last, the two walks must meet.
  const distance = shift + (b.span[1] + 1) * widthB - 1 - a.span[0] * widthA;
  return canReach(distance, [...termsOf(a, widthA), ...termsOf(b, widthB), { step: 1, most: widthA + widthB - 2 }]);
}

/** Whether two positions of one view name the same element. */
export function selfOverlap(view: View<unknown>): Overlap {
  if (view.isContiguous()) return "no";
  const terms = termsOf(view, 1)
    .filter(({ most }) => most > 0)
    .sort((a, b) => a.step - b.step);
  let reach = 0;
  for (const [i, { step, most }] of terms.entries()) {
    if (step <= reach) {
      // One or more steps along this dimension, undone by steps either way along the finer ones.
      const eitherWay = terms.slice(0, i).map((finer) => ({ step: finer.step, most: 2 * finer.most }));
      const found = canReach(reach - step, [{ step, most: most - 1 }, ...eitherWay]);
      if (found !== "no") return found;
    }
    reach += step * most;
  }
  return "no";
}
