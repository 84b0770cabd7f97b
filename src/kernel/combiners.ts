/** What each scan and reduction means. A schedule decides who visits which elements; it knows only this interface. */
import { counterDType, DTYPES, type DType, integerRange, isComplex, isInexact, withoutHalves } from "../core/dtype.ts";
import { add, cast, choose, computedType, convert, type Element, elementOf, isNonzero, multiply } from "./element.ts";
import { constant, type FloatType, integerType, isFloatType, select, sizeOf, type Type, type Value } from "./ir.ts";
import { sortKey } from "./ordering.ts";
import { multiplyBriefly, multiplyInRun, multiplyScaled, scaledOf, unscale, unscaleToFloat64 } from "./scaled.ts";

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
  /** Set where the first input only links an element to the one before, and so means nothing at a restart. */
  readonly hasLinks?: boolean;
  /** The same in a form for GPUs, which regroup whatever is not `serial` and have their own `exp` and `log`. */
  readonly parallel?: Combiner | undefined;
  /** The same again for a GPU that has to emulate float64, and comparisons of floats. */
  readonly single?: Combiner | undefined;
  /** Scalar constants that leave any later state as it is. */
  readonly identity: State;
  /** The state of one element of each input, found at `position` along the scanned dimension. */
  lift(inputs: readonly Element[], position: Value): State;
  combine(earlier: State, later: State): State;
  /** A cheaper `combine` for when `later` is one element. After a few dozen in a row, `combine` itself must follow. */
  readonly combineInRun?: ((earlier: State, later: State) => State) | undefined;
  /** A cheaper one still, for at most three in a row. */
  readonly combineBriefly?: ((earlier: State, later: State) => State) | undefined;
  /** For a combiner that picks one of its operands: whether it picks the later. Often none does for long stretches. */
  readonly displaces?: ((earlier: State, later: State) => Value) | undefined;
  /** For a combiner whose last input is a mask: a cheaper one, with the same results wherever that is clear. */
  readonly unmasked?: Combiner | undefined;
  /** One element for each output. */
  finish(state: State): readonly Element[];
}

/** Applies `change` to a combiner and to its forms for GPUs. */
export function inEveryForm(combiner: Combiner, change: (form: Combiner) => Combiner): Combiner {
  const { parallel, single } = combiner;
  return { ...change(combiner), parallel: parallel && change(parallel), single: single && change(single) };
}

/** Whether results of this dtype can be carried in float32. */
export const fitsSingle = (dtype: DType): boolean => isInexact(dtype) && DTYPES[dtype].part !== "float64";

export function stateBytes({ identity }: Combiner): number {
  return identity.reduce((bytes, { type }) => bytes + sizeOf(type), 0);
}

/** Sums and products carry more bits than they store, except integers, which wrap the same way at any width. */
function accumulatorType(dtype: DType, halves: Type): Type {
  const partWidth = DTYPES[DTYPES[dtype].part].width;
  if (isInexact(dtype)) return partWidth === 2 ? halves : "f64";
  return partWidth === 8 || dtype === "bool" ? "i64" : "i32";
}

/** The sum of elements of dtype `from`, each first cast to `to`. */
export function sum(from: DType, to: DType, type: Type = accumulatorType(to, "f32")): Combiner {
  // Adding +0 would turn -0 into +0.
  const zero = isInexact(to) ? -0 : 0;
  return {
    name: `sum ${to} ${type}`,
    grouping: isInexact(to) ? "rounded" : "exact",
    commutes: true,
    single: type === "f64" && fitsSingle(to) ? sum(from, to, "f32") : undefined,
    identity: elementOf(to, type, zero, zero),
    lift: ([input]) => convert(cast(input, from, to), type),
    combine: add,
    finish: (state) => [state],
  };
}

/** A product of floats whose exponent is kept apart, so that no grouping overflows. */
function scaledProduct(from: DType, to: DType, type: FloatType): Combiner {
  const isWide = type === "f32" || !fitsSingle(to);
  return {
    name: `scaledProduct ${to} ${type}`,
    grouping: "rounded",
    identity: scaledOf(elementOf(to, type, 1), false),
    lift: ([input]) => scaledOf(convert(cast(input, from, to), type), isWide),
    combine: multiplyScaled,
    combineBriefly: multiplyBriefly,
    combineInRun: multiplyInRun,
    finish: (state) => [unscale(state, isWide)],
  };
}

/** The product of elements of dtype `from`, each first cast to `to`. */
export function product(from: DType, to: DType): Combiner {
  const type = accumulatorType(to, "f64");
  const inexactGrouping = to === "float64" || isComplex(to) ? "serial" : "neighbours";
  return {
    name: `product ${to}`,
    grouping: isInexact(to) ? inexactGrouping : "exact",
    parallel: isInexact(to) ? scaledProduct(from, to, "f64") : undefined,
    single: fitsSingle(to) ? scaledProduct(from, to, "f32") : undefined,
    identity: elementOf(to, type, 1),
    lift: ([input]) => convert(cast(input, from, to), type),
    combine: multiply,
    finish: (state) => [state],
  };
}

/** As `product`, for floats whose results are stored with the range of float64. */
export function farProduct(dtype: DType): Combiner {
  const plain = product(dtype, withoutHalves(dtype));
  const [parallel, single] = [plain.parallel, plain.single].map(
    (form) => form && { ...form, name: `far ${form.name}`, finish: (state: State) => [unscaleToFloat64(state)] },
  );
  return { ...plain, parallel, single };
}

const counterType = (most: number): Type => computedType(counterDType(most));

/** The number of elements that are not zero, among at most `length`. */
export function nonzeroCount(length: number): Combiner {
  const type = counterType(length);
  return {
    name: `nonzeroCount ${type}`,
    grouping: "exact",
    commutes: true,
    identity: [constant(type, 0)],
    lift: ([input]) => [isNonzero(input).to(type)],
    combine: add,
    finish: (state) => [state],
  };
}

export type Extreme = "max" | "min";

/** The value of a real dtype that every other one beats or ties. */
export function weakest(extreme: Extreme, dtype: DType): number | bigint {
  const [low, high] = isInexact(dtype) ? [-Infinity, Infinity] : dtype === "bool" ? [0, 1] : integerRange(dtype);
  return extreme === "max" ? low : high;
}

/** The greater or the lesser, and NaN if either is. */
export function extremeOfTwo(extreme: Extreme, a: Value, b: Value): Value {
  if (a.type === "bool") return extreme === "max" ? a.or(b) : a.and(b);
  if (!isFloatType(a.type)) return a[extreme](b);
  // That keeps a NaN in `a`. All ones is a NaN, which is cheaper to put in than `b` itself.
  const bits = a[extreme](b).bitcast(integerType(sizeOf(a.type), true));
  return bits.or(select(b.isNaN(), bits.like(-1), 0)).bitcast(a.type);
}

/** The greatest or the least element. */
export function extremeValue(extreme: Extreme, dtype: DType): Combiner {
  const type = dtype === "bool" ? "u8" : computedType(dtype);
  return {
    name: `${extreme}Value`,
    grouping: "exact",
    commutes: true,
    identity: [constant(type, weakest(extreme, dtype))],
    lift: ([input]) => convert(input, type),
    combine: ([earlier], [later]) => [extremeOfTwo(extreme, earlier, later)],
    finish: (state) => [state],
  };
}

/** Whether any element is not zero, or for "min", whether all are. */
export function truthOf(extreme: Extreme, dtype: DType): Combiner {
  // Lanes as wide as the elements need no packing.
  const type = integerType(sizeOf(computedType(dtype)), false);
  return {
    name: `${extreme}Truth`,
    grouping: "exact",
    commutes: true,
    identity: [constant(type, extreme === "max" ? 0 : 1)],
    lift: ([input]) => [isNonzero(input).to(type)],
    combine: ([earlier], [later]) => [extreme === "max" ? earlier.or(later) : earlier.and(later)],
    finish: (state) => [state],
  };
}

/** The last element. */
export function latest(dtype: DType): Combiner {
  return {
    name: "latest",
    grouping: "exact",
    identity: elementOf(dtype, computedType(dtype), 0),
    lift: ([input]) => input,
    combine: (_, later) => later,
    finish: (state) => [state],
  };
}

/** Whether `a` is at least as extreme as `b`. A NaN beats every number, and ties with another. */
function holdsOwn(extreme: Extreme, a: Value, b: Value): Value {
  const beats = extreme === "max" ? a.ge(b) : a.le(b);
  return isFloatType(a.type) ? beats.or(a.isNaN()) : beats;
}

/** Which of equal values wins. */
type Tie = "first" | "last";

/** An extreme among `length` elements, and its position. */
function located(tie: Tie, extreme: Extreme, dtype: DType, length: number): Combiner {
  const computed = computedType(dtype);
  // Narrow integers are widened to line up with the positions, lane for lane.
  const type = sizeOf(computed) < 4 ? "i32" : computed;
  const positionType = sizeOf(type) === 8 ? "u64" : counterType(length);
  const displaces = ([earlier]: State, [later]: State): Value =>
    tie === "last" ? holdsOwn(extreme, later, earlier) : holdsOwn(extreme, earlier, later).not();
  return {
    name: `${tie} ${extreme} ${positionType}`,
    grouping: "exact",
    single: type === "f32" ? locatedByKey(tie, extreme, length) : undefined,
    identity: [constant(type, weakest(extreme, dtype)), constant(positionType, 0)],
    lift: ([[value]], position) => [value.to(type), position.to(positionType)],
    combine: (earlier, later) => choose(displaces(earlier, later), later, earlier),
    displaces,
    finish: ([value, position]) => [[value], [position]],
  };
}

/** The same for float32, where floats are compared by their bits. Each is turned into a sort key just once. */
function locatedByKey(tie: Tie, extreme: Extreme, length: number): Combiner {
  const keys = located(tie, "max", "uint32", length);
  const keyOf = (x: Value): Element =>
    sortKey("float32", false).apply([(extreme === "max" ? x : x.neg()).bitcast("u32")]);
  return {
    name: `${extreme} by key, ${keys.name}`,
    grouping: "exact",
    identity: [...keys.identity, constant("f32", 0)],
    lift: ([[value]], position) => [...keys.lift([keyOf(value)], position), value],
    combine: keys.combine,
    finish: ([, position, value]) => [[value], [position]],
  };
}

/** Of equal values the later wins, as in `cummax`. */
export function extremeAndPosition(extreme: Extreme, dtype: DType, length: number): Combiner {
  return located("last", extreme, dtype, length);
}

/** Of equal values the earlier wins, as in `argmax`. */
export function firstExtreme(extreme: Extreme, dtype: DType, length: number): Combiner {
  return located("first", extreme, dtype, length);
}

/** `first + step * position` from the broadcast scalars `first` and `step`. */
export function progression(dtype: "int64" | "float64"): Combiner {
  return {
    ...latest(dtype),
    name: "progression",
    lift: ([[first], [step]], position) => [first.add(step.mul(position.to(computedType(dtype))))],
  };
}
