/** Prints a kernel as a PTX module. Its one parameter is a block of 8-byte slots: the serial number, buffers, numbers. */
import { range } from "../../../core/shape.ts";
import type { Block, GridStatement, Statement, Store } from "../../../kernel/builder.ts";
import { GROUP_SIZE, type GridKernel, TEAM_SIZE } from "../../../kernel/grid.ts";
import { type Memory, sizeOf, type Value } from "../../../kernel/ir.ts";
import { accessOf, Lowering, spaceOf } from "./expression.ts";
import { Body, registerTypeOf, suffixOf } from "./registers.ts";

export const SLOT_BYTES = 8;
const WHOLE_TEAM = "0xffffffff";

export const slotCount = ({ buffers, parameters }: GridKernel): number => 1 + buffers.length + parameters.length;

class Printer {
  readonly #body = new Body();
  readonly #variables = new Map<Value, readonly string[]>();
  #loopEnd = "";

  constructor(private readonly architecture: number) {}

  kernel({ serial, thread, group, buffers, shared, parameters, body: block }: GridKernel): string[] {
    const body = this.#body;
    let slot = 0;
    const nextSlot = (): string => `[arguments+${SLOT_BYTES * slot++}]`;
    body.emit("mov.u32", this.#registersOf(thread)[0], "%tid.x");
    body.emit("mov.u32", this.#registersOf(group)[0], "%ctaid.x");
    body.emit("ld.param.b32", this.#registersOf(serial)[0], nextSlot());
    for (const { name } of buffers) {
      body.emit(
        "cvta.to.global.u64",
        body.declare(`${name}Base`, "b64"),
        body.compute("b64", "ld.param.b64", nextSlot()),
      );
    }
    for (const parameter of parameters)
      body.emit(`ld.param.${registerTypeOf(parameter.type)}`, this.#registersOf(parameter)[0], nextSlot());
    for (const { name } of shared.keys()) body.emit("mov.u32", body.declare(`${name}Base`, "b32"), name);
    this.#block(block);
    body.emit("ret");
    return [...[...shared].map(([{ name }, bytes]) => `  .shared .align 16 .b8 ${name}[${bytes}];`), ...body.finish()];
  }

  #registersOf(variable: Value): readonly string[] {
    const { node, type, lanes } = variable;
    let registers = this.#variables.get(variable);
    if (registers === undefined) {
      const name = node.op === "variable" ? node.name : node.op;
      registers = range(lanes).map((lane) =>
        this.#body.declare(lanes > 1 ? `${name}$${lane}` : name, registerTypeOf(type)),
      );
      this.#variables.set(variable, registers);
    }
    return registers;
  }

  #lowering(): Lowering {
    return new Lowering(this.#body, this.#variables, this.architecture);
  }

  #block(block: Block): void {
    for (const statement of block) this.#statement(statement);
  }

  #jumpUnless(condition: Value, label: string): void {
    this.#body.emit(`@!${this.#lowering().scalar(condition)} bra`, label);
  }

  #statement(statement: Statement): void {
    const body = this.#body;
    switch (statement.kind) {
      case "assign":
        this.#assign(statement.targets, statement.values);
        break;
      case "store":
        this.#store(statement.stores, statement.atomic);
        break;
      case "if":
        this.#if(statement.condition, statement.yes, statement.no);
        break;
      case "while":
        this.#while(statement.condition, statement.body);
        break;
      case "break":
        this.#jumpUnless(statement.condition.not(), this.#loopEnd);
        break;
      case "return":
        body.emit("ret");
        break;
      case "copy":
        throw new TypeError("only a CPU's kernel can have a copy");
      default:
        this.#cooperate(statement);
    }
  }

  #if(condition: Value, yes: Block, no: Block): void {
    const body = this.#body;
    const [otherwise, end] = [body.newLabel("else"), body.newLabel("end")];
    this.#jumpUnless(condition, no.length > 0 ? otherwise : end);
    this.#block(yes);
    if (no.length > 0) {
      body.emit("bra", end);
      body.mark(otherwise);
      this.#block(no);
    }
    body.mark(end);
  }

  #while(condition: Value, block: Block): void {
    const body = this.#body;
    const [again, done, outer] = [body.newLabel("again"), body.newLabel("done"), this.#loopEnd];
    body.mark(again);
    this.#jumpUnless(condition, done);
    this.#loopEnd = done;
    this.#block(block);
    this.#loopEnd = outer;
    body.emit("bra", again);
    body.mark(done);
  }

  #assign(targets: readonly Value[], values: readonly Value[]): void {
    const lowering = this.#lowering();
    const moves = targets.flatMap((target, i) => {
      const type = registerTypeOf(target.type);
      return lowering.lower(values[i]).map((from, lane) => ({ type, from, to: this.#registersOf(target)[lane] }));
    });
    // A value that is one of the targets is saved before any of them changes.
    const written = new Set(moves.map(({ to }) => to));
    const sources = moves.map(({ type, from }) =>
      written.has(from) ? this.#body.compute(type, `mov.${type}`, from) : from,
    );
    for (const [i, { type, to }] of moves.entries()) this.#body.emit(`mov.${type}`, to, sources[i]);
  }

  #store(stores: readonly Store[], isAtomic: boolean): void {
    const lowering = this.#lowering();
    const instructions = stores.map(({ memory, address, value }): Parameters<Body["emit"]> => {
      const [suffix, operand] = accessOf(value, lowering.lower(value));
      const order = isAtomic ? `relaxed.${memory?.scope === "group" ? "cta" : "gpu"}.` : "";
      return [
        `st.${order}${spaceOf(memory as Memory)}.${suffix}`,
        lowering.address(memory as Memory, address),
        operand,
      ];
    });
    for (const instruction of instructions) this.#body.emit(...instruction);
  }

  #cooperate(statement: GridStatement): void {
    const [body, lowering] = [this.#body, this.#lowering()];
    switch (statement.kind) {
      case "barrier":
        if (statement.among === "group") body.emit("bar.sync", "0");
        else body.emit("bar.warp.sync", WHOLE_TEAM);
        break;
      case "prefetch":
        body.emit("prefetch.global.L2", lowering.address(statement.memory, statement.address));
        break;
      case "ballot":
        body.emit(
          "vote.sync.ballot.b32",
          this.#registersOf(statement.target)[0],
          lowering.scalar(statement.condition),
          WHOLE_TEAM,
        );
        break;
      case "readLane":
        this.#readLane(statement.target, lowering.scalar(statement.value), lowering.scalar(statement.lane));
        break;
      case "atomic": {
        const { op, store, previous } = statement;
        const [memory, { type }] = [store.memory as Memory, store.value];
        // There is no signed 64-bit add, and none is needed.
        const instruction = `${spaceOf(memory)}.${op}.${op === "add" && type === "i64" ? "u64" : suffixOf(type)}`;
        const operands = [lowering.address(memory, store.address), lowering.scalar(store.value)];
        if (previous) body.emit(`atom.${instruction}`, this.#registersOf(previous)[0], ...operands);
        else body.emit(`red.${instruction}`, ...operands);
      }
    }
  }

  #readLane(target: Value, value: string, lane: string): void {
    const body = this.#body;
    const shuffle = (word: string): string =>
      body.compute("b32", "shfl.sync.idx.b32", word, lane, String(TEAM_SIZE - 1), WHOLE_TEAM);
    const [register] = this.#registersOf(target);
    if (sizeOf(target.type) < 8) body.emit("mov.b32", register, shuffle(value));
    else {
      const halves = [body.temporary("b32"), body.temporary("b32")];
      body.emit("mov.b64", `{${halves.join(", ")}}`, value);
      body.emit("mov.b64", register, `{${halves.map(shuffle).join(", ")}}`);
    }
  }
}

/** `architecture` is ten times the card's compute capability. The driver translates the text for any later card too. */
export function printModule(kernel: GridKernel, architecture: number): string {
  return [
    ".version 7.0",
    `.target sm_${architecture >= 80 ? 80 : 70}`,
    ".address_size 64",
    `.visible .entry ${kernel.name}(.param .align 8 .b8 arguments[${SLOT_BYTES * slotCount(kernel)}])`,
    `.reqntid ${GROUP_SIZE}${kernel.residentGroups ? ` .minnctapersm ${kernel.residentGroups}` : ""}`,
    "{",
    ...new Printer(architecture).kernel(kernel),
    "}\n",
  ].join("\n");
}
