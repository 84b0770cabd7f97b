/** What each scan and reduction means. A schedule decides who visits which elements; it knows only this interface. */
import { DTYPES, type DType, integerRange, isComplex, isInexact } from "../core/dtype.ts";
import {
  add,
  cast,
  choose,
  computedType,
  convert,
  type Element,
  elementOf,
  isNonzero,
  multiply,
  subtract,
} from "./element.ts";
import { constant, integerType, select, sizeOf, type Type, type Value } from "./ir.ts";
import { complexLog1p, exp, expOfNonPositive, log1p } from "./math.ts";

/** What a scan carries from one element to the next. */
export type State = readonly Value[];

/**
 * How far a schedule may regroup the combining:
 * - `exact`: freely, and the bits do not change;
 * - `rounded`: in a way that the shape alone fixes, since rounding depends on it;
 * - `neighbours`: only among four neighbours, since a longer partial result could overflow where the whole does not;
 * - `serial`: not at all.
 */
export type Grouping = "exact" | "rounded" | "neighbours" | "serial";

export interface Combiner {
  /** Identifies the combiner, given its operands' dtypes. */
  readonly name: string;
  readonly grouping: Grouping;
  /** Set where combining takes far longer than moving an element. */
  readonly isCostly?: boolean;
  /** Set where the order of the operands matters to rounding at most. */
  readonly commutes?: boolean;
  /** Scalar constants that leave any later state as it is. */
  readonly identity: State;
  /** The state of one element of each input, found at `position` along the scanned dimension. */
  lift(inputs: readonly Element[], position: Value): State;
  combine(earlier: State, later: State): State;
  /** For a combiner that picks one of its operands: whether it picks the later. Often none does for long stretches. */
  displaces?(earlier: State, later: State): Value;
  /** One element for each output. */
  finish(state: State): readonly Element[];
}

/** Sums and products carry more bits than they store, except integers, which wrap the same way at any width. */
function accumulatorType(dtype: DType, halves: Type): Type {
  const partWidth = DTYPES[DTYPES[dtype].part].width;
  if (isInexact(dtype)) return partWidth === 2 ? halves : "f64";
  return partWidth === 8 || dtype === "bool" ? "i64" : "i32";
}

/** The sum of elements of dtype `from`, each first cast to `to`. */
export function sum(from: DType, to: DType): Combiner {
  const type = accumulatorType(to, "f32");
  // Adding +0 would turn -0 into +0.
  const zero = isInexact(to) ? -0 : 0;
  return {
    name: "sum",
    grouping: isInexact(to) ? "rounded" : "exact",
    commutes: true,
    identity: elementOf(to, type, zero, zero),
    lift: ([input]) => convert(cast(input, from, to), type),
    combine: add,
    finish: (state) => [state],
  };
}

/** The product of elements of dtype `from`, each first cast to `to`. */
export function product(from: DType, to: DType): Combiner {
  const type = accumulatorType(to, "f64");
  const inexactGrouping = to === "float64" || isComplex(to) ? "serial" : "neighbours";
  return {
    name: "product",
    grouping: isInexact(to) ? inexactGrouping : "exact",
    identity: elementOf(to, type, 1),
    lift: ([input]) => convert(cast(input, from, to), type),
    combine: multiply,
    finish: (state) => [state],
  };
}

/** The number of elements that are not zero, as a uint32. */
export const nonzeroCount: Combiner = {
  name: "nonzeroCount",
  grouping: "exact",
  commutes: true,
  identity: [constant("u32", 0)],
  lift: ([input]) => [isNonzero(input).to("u32")],
  combine: add,
  finish: (state) => [state],
};

export type Extreme = "max" | "min";

/** The value of a real dtype that every other one beats or ties. */
export function weakest(extreme: Extreme, dtype: DType): number | bigint {
  const [low, high] = isInexact(dtype) ? [-Infinity, Infinity] : dtype === "bool" ? [0, 1] : integerRange(dtype);
  return extreme === "max" ? low : high;
}

/** The running extreme and its position. The later of equal values wins, and a NaN beats every number. */
export function extremeAndPosition(extreme: Extreme, dtype: DType): Combiner {
  const computed = computedType(dtype);
  // Narrow integers are widened to line up with the positions, lane for lane.
  const type = sizeOf(computed) < 4 ? "i32" : computed;
  const positionType = integerType(sizeOf(type), false);
  const displaces = ([earlier]: State, [later]: State): Value => {
    const beats = extreme === "max" ? later.ge(earlier) : later.le(earlier);
    return isInexact(dtype) ? beats.or(later.isNaN()) : beats;
  };
  return {
    name: extreme,
    grouping: "exact",
    identity: [constant(type, weakest(extreme, dtype)), constant(positionType, 0)],
    lift: ([[value]], position) => [value.to(type), position.to(positionType)],
    combine: (earlier, later) => choose(displaces(earlier, later), later, earlier),
    displaces,
    finish: ([value, position]) => [[value], [position]],
  };
}

/** `low - high`, except that two equal infinities are no distance apart. */
export function gap(low: Value, high: Value): Value {
  return select(low.eq(high), 0, low.sub(high));
}

/**
 * ln Σ e^x, carried as the greatest x and the sum of e^(x - greatest) over all the others. Nothing overflows, the
 * logarithm stays off the chain of dependent operations, and terms far below the greatest keep their digits.
 */
function realLogSumExp(dtype: DType): Combiner {
  const precision = dtype === "float64" ? "double" : "single";
  return {
    name: "logSumExp",
    grouping: "rounded",
    isCostly: true,
    identity: [constant("f64", -Infinity), constant("f64", 0)],
    lift: ([[value]]) => [value.to("f64"), constant("f64", 0, value.lanes)],
    combine([earlier, earlierRest], [later, laterRest]) {
      const rises = later.gt(earlier);
      const scale = expOfNonPositive(gap(later, earlier).abs().neg(), precision);
      const lowerSum = select(rises, earlierRest, laterRest).add(1);
      return [earlier.max(later), select(rises, laterRest, earlierRest).add(lowerSum.mul(scale))];
    },
    finish: ([greatest, rest]) => [[greatest.add(log1p(rest, precision))]],
  };
}

/** A complex logarithm has many branches. Going one step at a time stays on the one that PyTorch reaches. */
const complexLogSumExp: Combiner = {
  name: "logSumExp",
  grouping: "serial",
  isCostly: true,
  identity: [constant("f64", -Infinity), constant("f64", 0)],
  lift: ([input]) => convert(input, "f64"),
  combine(earlier, later) {
    const falls = later[0].lt(earlier[0]);
    const [high, low] = [choose(falls, earlier, later), choose(falls, later, earlier)];
    const total = add(high, complexLog1p(exp([gap(low[0], high[0]), subtract(low, high)[1]])));
    return choose(low[0].eq(-Infinity), high, total);
  },
  finish: (state) => [state],
};

export function logSumExp(dtype: DType): Combiner {
  return isComplex(dtype) ? complexLogSumExp : realLogSumExp(dtype);
}

/** h[t] = a[t] * h[t - 1] + b[t] from inputs a and b, starting at zero. */
export function linearRecurrence(dtype: DType): Combiner {
  const zero = elementOf(dtype, "f64", 0);
  const parts = zero.length;
  return {
    name: "linearRecurrence",
    grouping: "serial",
    identity: [...elementOf(dtype, "f64", 1), ...zero],
    lift: ([a, b]) => convert([...a, ...b], "f64"),
    combine(earlier, later) {
      const [a, b] = [later.slice(0, parts), later.slice(parts)];
      return [...multiply(a, earlier.slice(0, parts)), ...add(multiply(a, earlier.slice(parts)), b)];
    },
    finish: (state) => [state.slice(parts)],
  };
}

/** `first + step * position` from the broadcast scalars `first` and `step`. */
export function progression(dtype: "int64" | "float64"): Combiner {
  const type = computedType(dtype);
  return {
    name: "progression",
    grouping: "exact",
    identity: [constant(type, 0)],
    lift: ([[first], [step]], position) => [first.add(step.mul(position.to(type)))],
    combine: (_, later) => later,
    finish: (state) => [state],
  };
}
