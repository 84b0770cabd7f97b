/** The statements of the kernel IR. An expression is evaluated by each statement that uses it; `let` pins it. */
import { constant, type Memory, type Operand, type Type, Value } from "./ir.ts";

export type Statement =
  | { readonly kind: "assign"; readonly targets: readonly Value[]; readonly values: readonly Value[] }
  | { readonly kind: "store"; readonly stores: readonly Store[]; readonly atomic: boolean }
  | { readonly kind: "copy"; readonly to: Value; readonly from: Value; readonly bytes: Value }
  | { readonly kind: "if"; readonly condition: Value; readonly yes: Block; readonly no: Block }
  | { readonly kind: "while"; readonly condition: Value; readonly body: Block }
  | { readonly kind: "break"; readonly condition: Value }
  | { readonly kind: "return" }
  | GridStatement;

export type AtomicOp = "add" | "min" | "max";

/** What only a GPU's threads do. `GridBuilder` describes each. */
export type GridStatement =
  | { readonly kind: "barrier"; readonly among: "group" | "team" }
  | { readonly kind: "atomic"; readonly op: AtomicOp; readonly store: Store; readonly previous: Value | undefined }
  | { readonly kind: "readLane"; readonly target: Value; readonly value: Value; readonly lane: Value }
  | { readonly kind: "prefetch"; readonly memory: Memory; readonly address: Value }
  | { readonly kind: "ballot"; readonly target: Value; readonly condition: Value };

export type Block = readonly Statement[];

export interface Store {
  readonly address: Value;
  readonly value: Value;
  readonly memory?: Memory;
}

export interface Kernel {
  readonly parameters: readonly Value[];
  readonly body: Block;
}

export class KernelBuilder {
  readonly #parameters: Value[] = [];
  readonly #timesNamed = new Map<string, number>();
  #block: Statement[] = [];

  parameter(name: string, type: Type): Value {
    const parameter = this.declare(name, type, 1);
    this.#parameters.push(parameter);
    return parameter;
  }

  /** A variable, to be changed with `set`. */
  variable(name: string, initial: Value): Value {
    return this.variables(name, [initial])[0];
  }

  /** Several variables at once, so that the work their values share is done once. */
  variables(name: string, initials: readonly Value[]): Value[] {
    const targets = initials.map(({ type, lanes }) => this.declare(name, type, lanes));
    this.setAll(targets, initials);
    return targets;
  }

  /** Evaluates an expression here. Constants stay constants. */
  let(name: string, value: Value): Value {
    return value.literal === undefined ? this.variable(name, value) : value;
  }

  set(target: Value, value: Operand): void {
    this.setAll([target], [value instanceof Value ? value : constant(target.type, value)]);
  }

  /** Every value is evaluated before any target changes. */
  setAll(targets: readonly Value[], values: readonly Value[]): void {
    this.emit({ kind: "assign", targets, values: values.map((value, i) => value.splat(targets[i].lanes)) });
  }

  store(address: Value, value: Value): void {
    this.storeAll([{ address, value }]);
  }

  /** Every address and value is evaluated before the first store. */
  storeAll(stores: readonly Store[]): void {
    this.emit({ kind: "store", stores, atomic: false });
  }

  storeAtomic(address: Value, value: Value): void {
    this.emit({ kind: "store", stores: [{ address, value }], atomic: true });
  }

  copy(to: Value, from: Value, bytes: Value): void {
    this.emit({ kind: "copy", to, from, bytes });
  }

  if(condition: Value, yes: () => void, no?: () => void): void {
    this.emit({ kind: "if", condition, yes: this.#record(yes), no: no ? this.#record(no) : [] });
  }

  while(condition: Value, body: () => void): void {
    this.emit({ kind: "while", condition, body: this.#record(body) });
  }

  /** Leaves the innermost loop. */
  breakIf(condition: Value): void {
    this.emit({ kind: "break", condition });
  }

  return(): void {
    this.emit({ kind: "return" });
  }

  finish(): Kernel {
    return { parameters: this.#parameters, body: this.#block };
  }

  protected emit(statement: Statement): void {
    this.#block.push(statement);
  }

  protected uniqueName(name: string): string {
    const count = (this.#timesNamed.get(name) ?? 0) + 1;
    this.#timesNamed.set(name, count);
    return count === 1 ? name : `${name}_${count}`;
  }

  protected declare(name: string, type: Type, lanes: number): Value {
    return new Value({ op: "variable", name: this.uniqueName(name) }, type, lanes);
  }

  #record(body: () => void): Block {
    const outer = this.#block;
    const inner: Statement[] = [];
    this.#block = inner;
    body();
    this.#block = outer;
    return inner;
  }
}
