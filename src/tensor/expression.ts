/** The stand-ins that a user's combiner is run on, once, to record what it computes. */
import { ArgumentError, describe } from "../core/errors.ts";
import { range } from "../core/shape.ts";
import type { Recording, StepName } from "../kernel/custom.ts";

const UNARY = [
  "neg",
  "abs",
  "exp",
  "log",
  "log1p",
  "sqrt",
  "isnan",
  "logicalNot",
] as const satisfies readonly StepName[];
const BINARY = [
  "add",
  "sub",
  "mul",
  "div",
  "maximum",
  "minimum",
  "lt",
  "le",
  "gt",
  "ge",
  "eq",
  "ne",
  "logicalAnd",
  "logicalOr",
  "bitwiseAnd",
  "bitwiseOr",
  "bitwiseXor",
] as const satisfies readonly StepName[];

/** Far more than fits a kernel's registers. Each step is repeated for every vector that a kernel unrolls. */
const MOST_STEPS = 256;

export type ExpressionLike = Expression | number | bigint | boolean;

/**
 * A number inside {@link defineScan}. Its methods are the tensor's of the same names, with `log1p` and the bitwise
 * operators besides. A comparison gives 1 or 0.
 */
export interface Expression
  extends Record<(typeof UNARY)[number], () => Expression>,
    Record<(typeof BINARY)[number], (other: ExpressionLike) => Expression> {
  /** This where `condition` is not zero, and `other` elsewhere. */
  where(condition: ExpressionLike, other: ExpressionLike): Expression;
}

export function constantOf(value: unknown, name: string, expected = "a number"): number | bigint {
  if (typeof value === "number" || typeof value === "bigint") return value;
  if (typeof value === "boolean") return Number(value);
  throw new ArgumentError(`${name} must be ${expected}, got ${describe(value)}`);
}

class Recorder {
  readonly steps: Recording["steps"][number][] = [];
  readonly #places = new Map<unknown, number>();

  constructor(private readonly inputCount: number) {}

  expressionAt(place: number): Expression {
    const apply = (name: StepName, arity: number): [StepName, (...others: unknown[]) => Expression] => [
      name,
      (...others: unknown[]) => {
        const operands = [place, ...range(arity).map((i) => this.placeOf(others[i], `the argument of ${name}`))];
        return this.expressionAt(this.#record({ name, operands }));
      },
    ];
    const expression = {
      ...Object.fromEntries([
        ...UNARY.map((name) => apply(name, 0)),
        ...BINARY.map((name) => apply(name, 1)),
        apply("where", 2),
      ]),
      [Symbol.toPrimitive](): never {
        throw new ArgumentError(
          "an expression has no value yet; write a.add(b) for a + b, and a.where(a.gt(b), b) for a > b ? a : b",
        );
      },
    };
    this.#places.set(expression, place);
    return expression as unknown as Expression;
  }

  placeOf(value: unknown, name: string): number {
    return (
      this.#places.get(value) ??
      this.#record(constantOf(value, name, "a number, or made from the function's own arguments"))
    );
  }

  #record(step: Recording["steps"][number]): number {
    if (this.steps.length === MOST_STEPS) throw new ArgumentError(`a function may take at most ${MOST_STEPS} steps`);
    return this.inputCount + this.steps.push(step) - 1;
  }
}

/** What `compute` makes of so many inputs. `name` is for errors. */
export function record(
  name: string,
  inputCount: number,
  compute: (inputs: Expression[]) => readonly unknown[],
): Recording {
  const recorder = new Recorder(inputCount);
  const returned = compute(range(inputCount).map((place) => recorder.expressionAt(place)));
  const results = Array.from(returned, (result) => recorder.placeOf(result, `what ${name} returns`));
  return { steps: [...recorder.steps], results };
}
