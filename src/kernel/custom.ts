/** A user's combiner. It is recorded once as formulas that have no dtype, and becomes IR for each dtype that it meets. */
import { type DType, integerRange, isComplex, isInexact, widthOf } from "../core/dtype.ts";
import { DTypeError } from "../core/errors.ts";
import { OPERATIONS, type Operation } from "./arithmetic.ts";
import type { Combiner, State } from "./combiners.ts";
import { cast, computedType } from "./element.ts";
import { constant, isFloatType, select, type Type, type Value } from "./ir.ts";
import { log1p } from "./math.ts";

const bitwise = (op: "and" | "or" | "xor"): Operation => ({ apply: ([a], [b]) => [a[op](b)], refuses: isInexact });

function logOfOneMore(x: Value): Value {
  const isOrdinary = x.gt(-1).and(x.lt(2 ** 60));
  return select(isOrdinary, log1p(x.to("f64"), "double").to(x.type), OPERATIONS.log.apply([x.add(1)])[0]);
}

const STEPS = {
  ...OPERATIONS,
  log1p: { ...OPERATIONS.log, apply: ([x]) => [logOfOneMore(x)] },
  bitwiseAnd: bitwise("and"),
  bitwiseOr: bitwise("or"),
  bitwiseXor: bitwise("xor"),
  where: { apply: ([a], [condition], [b]) => [select(condition.to("bool"), a, b)] },
} satisfies Record<string, Operation>;

export type StepName = keyof typeof STEPS;

/** The steps of one function, in order. Each names its operands by their places among the inputs and the steps. */
export interface Recording {
  readonly steps: readonly ({ readonly name: StepName; readonly operands: readonly number[] } | number | bigint)[];
  readonly results: readonly number[];
}

export interface RecordedScan {
  readonly identity: readonly (number | bigint)[];
  readonly lift: Recording;
  readonly combine: Recording;
  readonly finish: Recording;
}

/** An infinity stands for the end of an integer dtype's range, as an identity for a maximum needs. */
function constantOf(value: number | bigint, dtype: DType, type: Type): Value {
  if (isFloatType(type)) return constant(type, Number(value));
  if (value === Infinity || value === -Infinity)
    return constant(type, dtype === "bool" ? Number(value > 0) : integerRange(dtype)[Number(value > 0)]);
  if (typeof value === "number" && !Number.isInteger(value))
    throw new DTypeError(`the definition uses ${value}, which ${dtype} cannot hold`);
  return constant(type, widthOf(dtype) === 8 ? BigInt(value) : Number(BigInt.asIntN(32, BigInt(value))));
}

function replay({ steps, results }: Recording, inputs: State, dtype: DType, type: Type): State {
  const values = [...inputs];
  for (const step of steps) {
    if (typeof step !== "object") {
      values.push(constantOf(step, dtype, type));
      continue;
    }
    const { apply, computes, refuses }: Operation = STEPS[step.name];
    if (refuses?.(dtype === "bool" ? "int32" : dtype) || (computes?.(dtype) === "float32" && !isInexact(dtype))) {
      throw new DTypeError(`the definition uses ${step.name}, which is not defined for ${dtype}; pass another {dtype}`);
    }
    // A truth stays one for a step that wants a truth, and otherwise counts as 1 or 0.
    const wantsTruth = (place: number): boolean =>
      computes?.(dtype) === "bool" || (step.name === "where" && place === 1);
    values.push(
      apply(
        ...step.operands.map((operand, place) => [wantsTruth(place) ? values[operand] : values[operand].to(type)]),
      )[0],
    );
  }
  const lanes = Math.max(...inputs.map((input) => input.lanes));
  return results.map((result) => values[result].to(type).splat(lanes));
}

const carrierOf = (dtype: DType): Type =>
  dtype === "float32" ? "f64" : isInexact(dtype) || widthOf(dtype) >= 4 ? computedType(dtype) : "i32";

export function customCombiner(scan: RecordedScan, from: DType, to: DType, type: Type = carrierOf(to)): Combiner {
  if (isComplex(to)) throw new DTypeError(`a defined scan takes real dtypes, not ${to}`);
  const text = JSON.stringify(scan, (_, value) =>
    typeof value === "object" ? value : Object.is(value, -0) ? "-0" : String(value),
  );
  const combiner: Combiner = {
    name: `custom ${to} ${type} ${text}`,
    single: to === "float32" && type === "f64" ? customCombiner(scan, from, to, "f32") : undefined,
    grouping: isInexact(to) ? "rounded" : "exact",
    isCostly: /"(exp|log|log1p)"/.test(text),
    identity: scan.identity.map((value) => constantOf(value, to, type)),
    lift: ([input]) => replay(scan.lift, [cast(input, from, to)[0].to(type)], to, type),
    combine: (earlier, later) => replay(scan.combine, [...earlier, ...later], to, type),
    finish: (state) => [replay(scan.finish, state, to, type)],
  };
  // What the dtype rules out is refused now, whether or not a kernel will be needed.
  for (const [part, inputs] of [
    [scan.lift, 1],
    [scan.combine, 2 * scan.identity.length],
    [scan.finish, scan.identity.length],
  ] as const) {
    replay(part, new Array<Value>(inputs).fill(combiner.identity[0]), to, type);
  }
  return combiner;
}
