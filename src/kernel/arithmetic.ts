/** What each elementwise operator means, and which dtypes it takes and gives. */
import { DTYPES, type DType, isComplex, isInexact, withoutHalves } from "../core/dtype.ts";
import { type Extreme, extremeOfTwo } from "./combiners.ts";
import { add, cast, divide, type Element, equals, isNonzero, multiply, subtract } from "./element.ts";
import { abs, exp, log, sqrt } from "./elementary.ts";
import type { Formula } from "./formulas.ts";
import { isFloatType, select, type Value } from "./ir.ts";
import { INFINITY_BITS } from "./ordering.ts";

export interface Operation {
  /** The inputs have one dtype. */
  apply(...inputs: Element[]): Element;
  /** What the operands' common dtype becomes before they are cast to it. */
  readonly computes?: (common: DType) => DType;
  readonly gives?: (computed: DType) => DType;
  readonly refuses?: (computed: DType) => boolean;
  /** Set if a scalar that meets 16-bit floats keeps its 32 bits, as in PyTorch. */
  readonly keepsScalars?: boolean;
  readonly isCostly?: boolean;
  /** The same on the stored bits of 16-bit floats, as int16, which spares converting them. */
  readonly onHalves?: (infinity: number, ...inputs: Value[]) => Value;
}

const isBool = (dtype: DType): boolean => dtype === "bool";
export const inexactFor = (dtype: DType): DType => (isInexact(dtype) ? dtype : "float32");

const arithmetic = (apply: Operation["apply"], rules: Partial<Operation> = {}): Operation => ({
  apply,
  keepsScalars: true,
  ...rules,
});
const test = (holds: (...inputs: Element[]) => Value, rules: Partial<Operation> = {}): Operation => ({
  apply: (...inputs) => [holds(...inputs)],
  gives: () => "bool",
  ...rules,
});

const ordinal = ([x]: Element): Value => (x.type === "bool" ? x.to("u8") : x);
const order = (op: "lt" | "le" | "gt" | "ge"): Operation =>
  test((a, b) => ordinal(a)[op](ordinal(b)), { refuses: isComplex });
const areEqual = (a: Element, b: Element): Value => (a.length === 1 ? ordinal(a).eq(ordinal(b)) : equals(a, b));
const logical = (holds: (...inputs: Value[]) => Value): Operation =>
  test((...inputs) => holds(...inputs.map(isNonzero)), { computes: () => "bool" });

const SIGN_16 = -0x8000;

/** Between a 16-bit float's bits and an int16 that is ordered as it is, either way. */
const ranked = (bits: Value): Value => bits.xor(bits.shr(15).and(~SIGN_16));

/** Takes the extreme of the first input and the second, then of that and the third, and so on. */
function bounding(...extremes: Extreme[]): Operation {
  return {
    apply: (...inputs) => inputs.reduce(([a], [b], i) => [extremeOfTwo(extremes[i - 1], a, b)]),
    refuses: isComplex,
    onHalves(infinity, ...inputs) {
      const bounded = ranked(inputs.map(ranked).reduce((a, b, i) => a[extremes[i - 1]](b)));
      const largest = inputs.map((bits) => bits.and(~SIGN_16)).reduce((a, b) => a.max(b));
      // All ones is a NaN.
      return bounded.or(select(largest.gt(infinity), bounded.like(-1), 0));
    },
  };
}

export const OPERATIONS = {
  add: arithmetic(add),
  addScaled: arithmetic((a, b, alpha) => add(a, multiply(b, alpha))),
  sub: arithmetic(subtract, { refuses: isBool }),
  subScaled: arithmetic((a, b, alpha) => subtract(a, multiply(b, alpha)), { refuses: isBool }),
  mul: arithmetic(multiply),
  div: arithmetic(divide, { computes: inexactFor, isCostly: true }),
  neg: arithmetic((a) => a.map((part) => (isFloatType(part.type) ? part.neg() : part.like(0).sub(part))), {
    refuses: isBool,
    onHalves: (_, bits) => bits.xor(SIGN_16),
  }),
  abs: arithmetic(abs, { gives: (dtype) => DTYPES[dtype].part, onHalves: (_, bits) => bits.and(~SIGN_16) }),
  exp: arithmetic(exp, { computes: inexactFor, isCostly: true }),
  log: arithmetic(log, { computes: inexactFor, isCostly: true }),
  sqrt: arithmetic(sqrt, { computes: inexactFor, isCostly: true }),
  maximum: bounding("max"),
  minimum: bounding("min"),
  clamp: bounding("max", "min"),
  lt: order("lt"),
  le: order("le"),
  gt: order("gt"),
  ge: order("ge"),
  eq: test(areEqual),
  ne: test((a, b) => areEqual(a, b).not()),
  isnan: test((a) => areEqual(a, a).not()),
  logicalNot: logical((a) => a.not()),
  logicalAnd: logical((a, b) => a.and(b)),
  logicalOr: logical((a, b) => a.or(b)),
} satisfies Record<string, Operation>;

export type OperationName = keyof typeof OPERATIONS;

/** The dtype in which an operation takes an operand when it computes in `dtype`. */
export function operandDType(name: OperationName, dtype: DType, isScalar: boolean): DType {
  return isScalar && (OPERATIONS[name] as Operation).keepsScalars ? withoutHalves(dtype) : dtype;
}

/** The operation on inputs that are each cast from one dtype to another first. */
export function formulaFor(name: OperationName, casts: readonly (readonly [from: DType, to: DType])[]): Formula {
  const { apply, isCostly } = OPERATIONS[name] as Operation;
  return {
    isCostly,
    name: `${name} ${casts.map(([, to]) => to)}`,
    apply: (...inputs) => apply(...inputs.map((input, i) => cast(input, ...casts[i]))),
  };
}

/** A formula on int16 for operands and a result that all have this dtype, if there is one. */
export function formulaOnBits(name: OperationName, dtype: DType): Formula | undefined {
  const { onHalves } = OPERATIONS[name] as Operation;
  if (!onHalves || withoutHalves(dtype) !== "float32" || dtype === "float32") return undefined;
  return {
    name: `${name} of ${dtype}`,
    apply: (...inputs) => [onHalves(Number(INFINITY_BITS[dtype]), ...inputs.flat())],
  };
}
