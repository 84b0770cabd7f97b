/** The combiners of a linear recurrence. A state is the factor and the term that some steps amount to together. */
import { DTYPES, type DType, isComplex, withoutHalves } from "../core/dtype.ts";
import { type Combiner, fitsSingle, type State } from "./combiners.ts";
import { add, choose, convert, type Element, elementOf, multiply } from "./element.ts";
import type { FloatType, Value } from "./ir.ts";
import {
  addScaled,
  multiplyBriefly,
  multiplyScaled,
  type Scaled,
  scaledOf,
  unscale,
  unscaleToFloat64,
} from "./scaled.ts";

/** As `type`, with an imaginary part if `dtype` has one. */
function widened(dtype: DType, element: Element, type: FloatType = "f64"): Element {
  const [re, im = re.like(0)] = convert(element, type);
  return isComplex(dtype) ? [re, im] : [re];
}

/** Nothing comes before a line's first element, so its factor does not count, even if it is NaN. */
function factorAt(position: Value, factor: Element): Element {
  return choose(
    position.eq(0),
    factor.map((part) => part.like(0)),
    factor,
  );
}

/** How a term is carried beside a scaled factor. */
interface TermForm {
  readonly name: string;
  lift(element: Element, isWide: boolean): State;
  /** factor * earlier + later */
  step(factor: Scaled, earlier: State, later: State): State;
  finish(term: State): Element;
}

const plainTerm: TermForm = {
  name: "plain",
  lift: (element) => element,
  step: (factor, earlier, later) => add(unscale(factor, true, earlier), later),
  finish: (term) => term,
};

const scaledTerm: TermForm = {
  name: "scaled",
  lift: scaledOf,
  step: (factor, earlier, later) => addScaled(multiplyBriefly(earlier, factor), later),
  finish: unscaleToFloat64,
};

/** As `linearRecurrence`, with the exponent of the factors' product kept apart, so that no grouping overflows. */
function scaledRecurrence(dtype: DType, type: FloatType, form: TermForm = plainTerm): Combiner {
  const one = scaledOf(elementOf(dtype, type, 1), false);
  const split = (state: State): State[] => [state.slice(0, one.length), state.slice(one.length)];
  return {
    name: `scaledRecurrence ${dtype} ${type} ${form.name}`,
    grouping: "rounded",
    identity: [...one, ...form.lift(elementOf(dtype, type, 0), false)],
    lift: ([a, b], position) => [
      ...scaledOf(factorAt(position, widened(dtype, a, type)), true),
      ...form.lift(widened(dtype, b, type), true),
    ],
    combine(earlier, later) {
      const [[earlierFactor, earlierTerm], [factor, term]] = [split(earlier), split(later)];
      return [...multiplyScaled(earlierFactor, factor), ...form.step(factor, earlierTerm, term)];
    },
    finish: (state) => [form.finish(split(state)[1])],
  };
}

/** h[t] = a[t] * h[t - 1] + b[t] from inputs a and b, from h[0] = b[0]. */
export function linearRecurrence(dtype: DType, factorDType: DType): Combiner {
  const zero = elementOf(dtype, "f64", 0);
  const parts = zero.length;
  return {
    name: `linearRecurrence ${dtype}`,
    grouping: isComplex(dtype) || DTYPES[factorDType].width === 8 ? "serial" : "neighbours",
    hasLinks: true,
    parallel: scaledRecurrence(dtype, "f64"),
    single: fitsSingle(dtype) ? scaledRecurrence(dtype, "f32") : undefined,
    identity: [...elementOf(dtype, "f64", 1), ...zero],
    lift: ([a, b], position) => [...factorAt(position, widened(dtype, a)), ...widened(dtype, b)],
    combine(earlier, later) {
      const [a, b] = [later.slice(0, parts), later.slice(parts)];
      return [...multiply(a, earlier.slice(0, parts)), ...add(multiply(a, earlier.slice(parts)), b)];
    },
    finish: (state) => [state.slice(parts)],
  };
}

/** As `linearRecurrence`, for results that are stored with the range of float64. In float32 the term is scaled too. */
export function farRecurrence(dtype: DType): Combiner {
  const single = fitsSingle(dtype) ? scaledRecurrence(dtype, "f32", scaledTerm) : undefined;
  return { ...linearRecurrence(dtype, withoutHalves(dtype)), single };
}
