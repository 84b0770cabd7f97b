/** What each elementwise step means. The result is cast to the destination's dtype as it is stored. */
import type { DType } from "../core/dtype.ts";
import type { Extreme } from "./combiners.ts";
import { add, choose, computedType, convert, divideByReal, type Element, elementOf, multiply } from "./element.ts";
import { constant, integerType, isFloatType, select, sizeOf } from "./ir.ts";

export interface Formula {
  /** Identifies the formula, given its operands' dtypes. */
  readonly name: string;
  apply(...inputs: Element[]): Element;
}

export const identity: Formula = { name: "copy", apply: (input) => input };

export function literal(dtype: DType, value: number | bigint): Formula {
  return { name: `literal ${value}`, apply: () => elementOf(dtype, computedType(dtype), value) };
}

export const either: Formula = { name: "where", apply: ([condition], a, b) => choose(condition, a, b) };

// In a scatter, the first input of these is the element that is already there, and may be the wider.

export const plus: Formula = { name: "add", apply: (a, b) => add(a, convert(b, a[0].type)) };

export const plusScaled: Formula = {
  name: "addScaled",
  apply: (a, b, scale) => add(a, multiply(convert(b, a[0].type), convert(scale, a[0].type))),
};

export const times: Formula = { name: "multiply", apply: (a, b) => multiply(a, convert(b, a[0].type)) };

/** The greater or the lesser, and NaN if either is. */
export function extremeOf(extreme: Extreme): Formula {
  return {
    name: extreme,
    apply([a], [b]) {
      if (a.type === "bool") return [extreme === "max" ? a.or(b) : a.and(b)];
      if (!isFloatType(a.type)) return [a[extreme](b)];
      // That keeps a NaN in `a`. All ones is a NaN, which is cheaper to put in than `b` itself.
      const bits = a[extreme](b).bitcast(integerType(sizeOf(a.type), true));
      return [bits.or(select(b.isNaN(), bits.like(-1), 0)).bitcast(a.type)];
    },
  };
}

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
