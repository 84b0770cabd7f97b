/** What each elementwise step means. The result is cast to the destination's dtype as it is stored. */
import { DTYPES, type DType, integerRange, isComplex } from "../core/dtype.ts";
import { LARGEST_FLOAT } from "../core/scalar.ts";
import { type Extreme, extremeOfTwo } from "./combiners.ts";
import { add, choose, computedType, convert, divideByReal, type Element, elementOf, multiply } from "./element.ts";
import { constant, isFloatType, isSignedType, select, type Type, type Value } from "./ir.ts";

export interface Formula {
  /** Identifies the formula, given its operands' dtypes. */
  readonly name: string;
  /** Set where it takes far longer than moving an element. */
  readonly isCostly?: boolean | undefined;
  apply(...inputs: Element[]): Element;
}

export const identity: Formula = { name: "copy", apply: (input) => input };

export function literal(dtype: DType, value: number | bigint): Formula {
  return { name: `literal ${value}`, apply: () => elementOf(dtype, computedType(dtype), value) };
}

export const either: Formula = { name: "where", apply: ([condition], a, b) => choose(condition, a, b) };

export const whereCounted: Formula = { name: "whereCounted", apply: ([count], a, b) => choose(count.ne(0), a, b) };

/** 1 for a value that `dtype` cannot hold, by the rules for a scalar, and otherwise 0. */
export function misfit(dtype: DType): Formula {
  const largest = LARGEST_FLOAT[DTYPES[dtype].part];
  const isTooLarge = (part: Value): Value => {
    if (largest !== undefined) return part.to("f64").abs().gt(largest).and(part.to("f64").abs().lt(Infinity));
    const [least, greatest] = integerRange(dtype);
    if (isFloatType(part.type))
      return part
        .to("f64")
        .ge(Number(least))
        .and(part.to("f64").lt(Number(greatest + 1n)))
        .not();
    const [wide, isNegative] = [part.to("i64"), isSignedType(part.type) ? part.lt(0) : constant("bool", 0)];
    return select(isNegative, wide.lt(least), wide.bitcast("u64").gt(greatest));
  };
  return {
    name: `misfit ${dtype}`,
    apply: (parts) => [
      parts.map((part, i) => (i > 0 && !isComplex(dtype) ? part.ne(0) : isTooLarge(part))).reduce((a, b) => a.or(b)),
    ],
  };
}

/** A formula for a scatter. Its first input is the element that is already there, and may be the wider. */
export interface Update extends Formula {
  /** It joins that element to a term made of the other inputs, so terms may be joined to each other first. */
  readonly join: "sum" | "product" | Extreme;
  term(type: Type, ...inputs: Element[]): Element;
}

function update(name: string, join: Update["join"], term: Update["term"] = (type, b) => convert(b, type)): Update {
  return {
    name,
    join,
    term,
    apply(a, ...inputs) {
      const b = term(a[0].type, ...inputs);
      if (join === "sum") return add(a, b);
      return join === "product" ? multiply(a, b) : [extremeOfTwo(join, a[0], b[0])];
    },
  };
}

export const plus = update("add", "sum");
export const plusScaled = update("addScaled", "sum", (type, b, scale) =>
  multiply(convert(b, type), convert(scale, type)),
);
export const times = update("multiply", "product");

/** The greater or the lesser, and NaN if either is. */
export const extremeOf = (extreme: Extreme): Update => update(extreme, extreme);

/** A total over its count, which is raised by `extra`. */
export function mean(extra: number): Formula {
  return { name: `mean ${extra}`, apply: (total, [count]) => divideByReal(total, count.add(extra).max(1)) };
}

/** The integer that stands for a value, kept within `least` and `greatest`. NaN gives the zero point. */
export function quantize(least: bigint, greatest: bigint): Formula {
  return {
    name: "quantize",
    apply([value], [scale], [zeroPoint]) {
      // PyTorch multiplies by a float32 reciprocal, which rounds some ties otherwise than dividing would.
      const steps = value
        .to("f32")
        .mul(constant("f32", 1).div(scale.to("f32")))
        .nearest()
        .to("f64");
      return [select(steps.isNaN(), 0, steps).add(zeroPoint).max(Number(least)).min(Number(greatest))];
    },
  };
}

export const dequantize: Formula = {
  name: "dequantize",
  apply: ([stored], [scale], [zeroPoint]) => [stored.to("f64").sub(zeroPoint).to("f32").mul(scale.to("f32"))],
};
