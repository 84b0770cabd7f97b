/** Prints a kernel as a WebAssembly module that imports the heap and exports `run`. */
import type { Block, Kernel, Statement, Store } from "../../../kernel/builder.ts";
import type { Value } from "../../../kernel/ir.ts";
import { access, storeScalar, storeVector } from "./access.ts";
import { Lowering } from "./expression.ts";
import { type Code, FunctionText, localTypeOf } from "./function.ts";
import { type Registers, resize } from "./registers.ts";

const nameOf = ({ node }: Value): string => `$${node.op === "variable" ? node.name : node.op}`;

class Printer {
  readonly #text = new FunctionText();
  readonly #variables = new Map<Value, Registers>();
  #loopDepth = 0;

  function({ parameters, body }: Kernel): Code {
    for (const parameter of parameters) {
      this.#variables.set(parameter, { codes: [["local.get", nameOf(parameter)]], laneBytes: 0 });
    }
    for (const statement of body) this.#statement(statement);
    const signature = parameters.map((parameter) => ["param", nameOf(parameter), localTypeOf(parameter.type)]);
    return ["func", ["export", '"run"'], ...signature, ...this.#text.finish()];
  }

  #lowering(roots: readonly Value[]): Lowering {
    return new Lowering(this.#text, this.#variables, roots);
  }

  #scalar(value: Value): Code {
    return this.#lowering([value]).scalar(value);
  }

  #block(block: Block): Code[] {
    return this.#text.record(() => {
      for (const statement of block) this.#statement(statement);
    });
  }

  #statement(statement: Statement): void {
    const text = this.#text;
    switch (statement.kind) {
      case "assign":
        this.#assign(statement.targets, statement.values);
        break;
      case "store":
        this.#store(statement.stores, statement.atomic);
        break;
      case "copy":
        text.emit(["memory.copy", ...[statement.to, statement.from, statement.bytes].map((arg) => this.#scalar(arg))]);
        break;
      case "if": {
        const condition = this.#scalar(statement.condition);
        const yes = ["then", ...this.#block(statement.yes)];
        text.emit(["if", condition, yes, ...(statement.no.length > 0 ? [["else", ...this.#block(statement.no)]] : [])]);
        break;
      }
      case "while":
        this.#while(statement.condition, statement.body);
        break;
      case "break":
        text.emit(["br_if", `$done${this.#loopDepth}`, this.#scalar(statement.condition)]);
        break;
      case "return":
        text.emit(["return"]);
        break;
      default:
        throw new TypeError(`only a GPU's kernel can have a ${statement.kind}`);
    }
  }

  /** The test goes at the bottom: V8 lifts invariant work only out of code that runs on every pass. */
  #while(condition: Value, body: Block): void {
    const depth = ++this.#loopDepth;
    const enters = this.#scalar(condition);
    const pass = this.#block(body);
    const test = this.#text.record(() => this.#text.emit(["br_if", `$again${depth}`, this.#scalar(condition)]));
    this.#text.emit(["if", `$done${depth}`, enters, ["then", ["loop", `$again${depth}`, ...pass, ...test]]]);
    this.#loopDepth--;
  }

  #declare(variable: Value, { codes, laneBytes }: Registers): Registers {
    const names = codes.map((_, i) => (codes.length > 1 ? `${nameOf(variable)}.${i}` : nameOf(variable)));
    for (const name of names) this.#text.declare(name, variable.lanes > 1 ? "v128" : localTypeOf(variable.type));
    const registers = { codes: names.map((name) => ["local.get", name]), laneBytes };
    this.#variables.set(variable, registers);
    return registers;
  }

  #assign(targets: readonly Value[], values: readonly Value[]): void {
    const lowering = this.#lowering(values);
    const readsTargets = targets.some((target) => this.#variables.has(target));
    const assignments = targets.flatMap((target, i) => {
      const value = lowering.lower(values[i]);
      const locals = this.#variables.get(target) ?? this.#declare(target, value);
      const { codes } = resize(this.#text, value, "bool", target.lanes, locals.laneBytes);
      return codes.map((code, part) => ({ name: locals.codes[part][1], code }));
    });
    if (readsTargets && assignments.length > 1) {
      // The values wait on the stack until all are known.
      for (const { code } of assignments) this.#text.emit(code);
      for (const { name } of assignments.reverse()) this.#text.emit(["local.set", name]);
    } else for (const { name, code } of assignments) this.#text.emit(["local.set", name, code]);
  }

  #store(stores: readonly Store[], atomic: boolean): void {
    const lowering = this.#lowering(stores.flatMap(({ address, value }) => [address, value]));
    const instructions = stores.flatMap(({ address, value }) => {
      const place = lowering.address(address);
      if (value.lanes > 1) return storeVector(place, value.lanes, lowering.pinned(value));
      const [code] = (stores.length > 1 ? lowering.pinned(value) : lowering.lower(value)).codes;
      return [atomic ? [...access("i32.atomic.store", place), code] : storeScalar(value.type, place, code)];
    });
    for (const instruction of instructions) this.#text.emit(instruction);
  }
}

export function printModule(kernel: Kernel, maximumPages: number): Code {
  const memory = ["import", '"heap"', '"memory"', ["memory", 1, maximumPages, "shared"]];
  return ["module", memory, new Printer().function(kernel)];
}
