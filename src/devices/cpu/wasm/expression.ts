/** Lowers the expressions of one statement, computing what they share once. */
import { range } from "../../../core/shape.ts";
import { sizeOf, type Type, type Value } from "../../../kernel/ir.ts";
import { type Address, access, loadLane, loadScalar, loadVector } from "./access.ts";
import { type Code, type FunctionText, localTypeOf } from "./function.ts";
import {
  extractLane,
  gatherLanes,
  pinRegisters,
  type Registers,
  registerCount,
  shapeOf,
  VECTOR_BYTES,
  vectorConstant,
} from "./registers.ts";
import { scalarConstant, scalarOperation } from "./scalar.ts";
import { bitmask, vectorOperation } from "./vector.ts";

const scalar = (code: Code): Registers => ({ codes: [code], laneBytes: 0 });

function repeat(code: Code, { type, lanes }: Value): Registers {
  return { codes: range(registerCount(lanes, sizeOf(type))).map(() => code), laneBytes: sizeOf(type) };
}

/** A scalar as a lane holds it. */
const asLane = (type: Type, code: Code): Code => (type === "bool" ? ["i32.sub", ["i32.const", 0], code] : code);

export class Lowering {
  readonly #uses = new Map<Value, number>();
  readonly #lowered = new Map<Value, Registers>();

  constructor(
    private readonly text: FunctionText,
    private readonly variables: ReadonlyMap<Value, Registers>,
    roots: readonly Value[],
  ) {
    for (const root of roots) this.#countUse(root);
  }

  lower(value: Value): Registers {
    const known = this.variables.get(value) ?? this.#lowered.get(value);
    if (known) return known;
    const registers = value.lanes === 1 ? scalar(this.#lowerScalar(value)) : this.#lowerVector(value);
    return this.#uses.get(value) === 1 ? registers : this.#keep(value, registers);
  }

  /** Like `lower`, but evaluated now. */
  pinned(value: Value): Registers {
    return this.#keep(value, this.lower(value));
  }

  scalar(value: Value): Code {
    return this.lower(value).codes[0];
  }

  address(value: Value): Address {
    const offset = Number(value.node.op === "add" ? value.args[1].literal : Number.NaN);
    // An instruction's offset does not wrap as `add` does, so only small positive ones can move into it.
    if (offset > 0 && offset < 2 ** 16) return { base: this.pinned(value.args[0]).codes[0], offset };
    return { base: this.pinned(value).codes[0], offset: 0 };
  }

  #countUse(value: Value): void {
    const uses = this.#uses.get(value) ?? 0;
    this.#uses.set(value, uses + 1);
    if (uses === 0) for (const arg of value.args) this.#countUse(arg);
  }

  #keep(value: Value, registers: Registers): Registers {
    const { text } = this;
    const kept =
      value.lanes > 1 ? pinRegisters(text, registers) : scalar(text.pin(registers.codes[0], localTypeOf(value.type)));
    this.#lowered.set(value, kept);
    return kept;
  }

  /** The address of a load that nothing else uses, and that may therefore be merged into the instruction that does. */
  #soleLoad(value: Value): Address | undefined {
    return value.node.op === "load" && this.#uses.get(value) === 1 ? this.address(value.args[0]) : undefined;
  }

  #lowerScalar({ node, type, args }: Value): Code {
    switch (node.op) {
      case "constant":
        return scalarConstant(type, node.value);
      case "load":
        return node.atomic ? access("i32.atomic.load", this.address(args[0])) : loadScalar(type, this.address(args[0]));
      case "bitmask":
        return bitmask(this.text, this.lower(args[0]), args[0].lanes);
      case "shuffle":
        return extractLane(this.lower(args[0]), type, node.picks[0]);
      default:
        return scalarOperation(
          this.text,
          node,
          type,
          args[0].type,
          args.map((arg) => this.scalar(arg)),
        );
    }
  }

  #lowerVector(value: Value): Registers {
    const { node, type, lanes, args } = value;
    switch (node.op) {
      case "constant":
        return repeat(vectorConstant(this.text, type, node.value), value);
      case "load":
        return loadVector(this.address(args[0]), lanes, sizeOf(type));
      case "splat":
        return repeat(this.text.pin(this.#splat(args[0]), "v128"), value);
      case "pack":
        return this.#fill(value, (register, lane, place) => this.#insert(register, place, args[lane]));
      case "shuffle":
        return this.#shuffle(args, node.picks);
      default:
        return this.#promoteLoad(value) ?? this.#laneWise(value);
    }
  }

  #splat(value: Value): Code {
    const address = this.#soleLoad(value);
    if (address) return access(`v128.load${8 * sizeOf(value.type)}_splat`, address);
    return this.#replace(undefined, 0, value.type, this.scalar(value));
  }

  #insert(register: Code | undefined, place: number, value: Value): Code {
    const address = this.#soleLoad(value);
    if (address) return loadLane(register, address, 0, sizeOf(value.type), place);
    return this.#replace(register, place, value.type, this.scalar(value));
  }

  #replace(register: Code | undefined, place: number, type: Type, code: Code): Code {
    if (!register) return [`${shapeOf(type)}.splat`, asLane(type, code)];
    return [`${shapeOf(type)}.replace_lane`, place, register, asLane(type, code)];
  }

  /** Builds a vector one lane at a time. `add` is given the register so far, the lane, and its place there. */
  #fill({ type, lanes }: Value, add: (register: Code | undefined, lane: number, place: number) => Code): Registers {
    const perRegister = VECTOR_BYTES / sizeOf(type);
    const codes: Code[] = [];
    for (let lane = 0; lane < lanes; lane++) {
      const index = Math.floor(lane / perRegister);
      codes[index] = add(codes[index], lane, lane % perRegister);
    }
    return { codes, laneBytes: sizeOf(type) };
  }

  #shuffle(sources: readonly Value[], picks: readonly number[]): Registers {
    const lanes = sources.flatMap((source, i) => range(source.lanes).map((lane): [number, number] => [i, lane]));
    const registers = sources.map((source) =>
      source.lanes > 1 ? this.pinned(source) : pinRegisters(this.text, repeat(this.#splat(source), source)),
    );
    return gatherLanes(
      this.text,
      registers,
      picks.map((pick) => lanes[pick]),
    );
  }

  /** Loading float32 two at a time saves the shuffle that would bring a register's high half down to be widened. */
  #promoteLoad({ node, type, lanes, args: [source] }: Value): Registers | undefined {
    const address = node.op === "convert" && type === "f64" && source.type === "f32" && this.#soleLoad(source);
    if (!address) return undefined;
    const codes = range(registerCount(lanes, 8)).map((i) => [
      "f64x2.promote_low_f32x4",
      loadLane(undefined, address, 8 * i, 4 * Math.min(lanes - 2 * i, 2), 0),
    ]);
    return { codes, laneBytes: 8 };
  }

  #laneWise(value: Value): Registers {
    const { node, type, args } = value;
    const lowered = args.map((arg) => this.lower(arg));
    const vector = vectorOperation(this.text, value, lowered);
    if (vector) return vector;
    const pinned = lowered.map((registers) => pinRegisters(this.text, registers));
    return this.#fill(value, (register, lane, place) => {
      const lanes = pinned.map((registers, i) => extractLane(registers, args[i].type, lane));
      return this.#replace(register, place, type, scalarOperation(this.text, node, type, args[0].type, lanes));
    });
  }
}
