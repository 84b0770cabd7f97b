import { ArgumentError, describe } from "../core/errors.ts";
import { customCombiner } from "../kernel/custom.ts";
import { type CustomScan, customScan } from "../ops/scans.ts";
import { call, countOf, functionOf, optionsOf } from "./checks.ts";
import { constantOf, type Expression, type ExpressionLike, record } from "./expression.ts";

/** A GPU keeps up to two states for each thread of a group in its shared memory. */
const MOST_PARTS = 6;

type Constant = number | bigint | boolean;

/** A combiner whose state is one number. */
export interface Combination {
  /** The state that leaves any other as it is. For integers, an infinity stands for the end of their range. */
  readonly identity: Constant;
  /** The state of two neighbouring stretches, from that of each. It must be associative, but need not commute. */
  combine(earlier: Expression, later: Expression): ExpressionLike;
  /** The state of one element. By default, the element. */
  lift?(element: Expression): ExpressionLike;
  /** The result for a state. By default, the state. */
  finish?(state: Expression): ExpressionLike;
}

/** The same with a state of up to six numbers. */
export interface TupleCombination {
  readonly identity: readonly Constant[];
  combine(earlier: readonly Expression[], later: readonly Expression[]): readonly ExpressionLike[];
  lift(element: Expression): readonly ExpressionLike[];
  finish(state: readonly Expression[]): ExpressionLike;
}

/** What {@link defineScan} gives, for {@link Tensor.scan | scan}. */
export class ScanDefinition {
  readonly #operator: CustomScan;

  /** @internal */
  constructor(operator: CustomScan) {
    this.#operator = operator;
  }

  /** @internal */
  static operatorOf(value: unknown): CustomScan {
    if (typeof value === "object" && value !== null && #operator in value) return value.#operator;
    throw new ArgumentError(`the definition must come from defineScan(), got ${describe(value)}`);
  }
}

type Callback = (...states: unknown[]) => unknown;

/**
 * Compiles a scan of your own, which then runs with SIMD, threads and on a GPU as the built-in ones do.
 *
 * The functions are called once, here, on {@link Expression | expressions} that record each step. So they use methods,
 * and not JavaScript's operators, `Math` or `if`.
 *
 * @example
 * const latestReading = sw.defineScan({ identity: NaN, combine: (a, b) => a.where(b.isnan(), b) });
 * sw.tensor([1, NaN, NaN, 4, NaN]).scan(0, latestReading); // => [1, 1, 1, 4, 4]
 */
export function defineScan(definition: Combination): ScanDefinition;
export function defineScan(definition: TupleCombination): ScanDefinition;
export function defineScan(definition: Combination | TupleCombination): ScanDefinition {
  return call("defineScan", () => {
    const given = optionsOf(definition, ["identity", "combine", "lift", "finish"]);
    const isTuple = Array.isArray(given.identity);
    const parts: unknown[] = isTuple ? (given.identity as unknown[]) : [given.identity];
    const size = countOf(parts.length, "the length of identity", 1, MOST_PARTS);
    const [combine, lift, finish] = (["combine", "lift", "finish"] as const).map((name) =>
      given[name] === undefined && name !== "combine" && !isTuple
        ? (state: unknown) => state
        : functionOf(given[name] as Callback, name),
    );

    const stateOf = (expressions: Expression[]): unknown => (isTuple ? expressions : expressions[0]);
    const partsOf = (state: unknown, name: string): unknown[] => {
      if (!isTuple) return [state];
      if (Array.isArray(state) && state.length === size) return state;
      throw new ArgumentError(`${name} must return an array of length ${size}, as identity is, got ${describe(state)}`);
    };
    const recorded = {
      identity: Array.from(parts, (part) => constantOf(part, "identity")),
      lift: record("lift", 1, ([element]) => partsOf(lift(element), "lift")),
      combine: record("combine", 2 * size, (both) =>
        partsOf(combine(stateOf(both.slice(0, size)), stateOf(both.slice(size))), "combine"),
      ),
      finish: record("finish", size, (state) => [finish(stateOf(state))]),
    };
    return new ScanDefinition(customScan((from, to) => customCombiner(recorded, from, to)));
  });
}
