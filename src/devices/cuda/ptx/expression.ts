/** Lowers the expressions of one statement, computing what they share once. Each lane gets a register of its own. */
import { range } from "../../../core/shape.ts";
import { isFloatType, isSignedType, type Memory, sizeOf, type Value } from "../../../kernel/ir.ts";
import { type Body, immediate, registerTypeOf } from "./registers.ts";
import { hasShortcut, scalarOperation, takeShortcut } from "./scalar.ts";

export const spaceOf = ({ scope }: Memory): string => (scope === "group" ? "shared" : "global");

/** The end of a load or a store, and its operand. */
export function accessOf({ type, lanes }: Value, registers: readonly string[]): [suffix: string, operand: string] {
  const scalar = `${sizeOf(type) >= 4 ? "b" : isSignedType(type) ? "s" : "u"}${8 * sizeOf(type)}`;
  return lanes > 1 ? [`v${lanes}.${scalar}`, `{${registers.join(", ")}}`] : [scalar, registers[0]];
}

export class Lowering {
  readonly #lowered = new Map<Value, readonly string[]>();

  constructor(
    private readonly body: Body,
    private readonly variables: ReadonlyMap<Value, readonly string[]>,
    private readonly architecture: number,
  ) {}

  lower(value: Value): readonly string[] {
    let registers = this.variables.get(value) ?? this.#lowered.get(value);
    if (registers === undefined) {
      registers = this.#compute(value);
      this.#lowered.set(value, registers);
    }
    return registers;
  }

  scalar(value: Value): string {
    return this.lower(value)[0];
  }

  /** A constant part of the offset goes into the instruction, so that neighbouring accesses share their register. */
  address(memory: Memory, offset: Value): string {
    let [varying, known] = [offset, 0];
    while (varying.node.op === "add" && Math.abs(Number(varying.args[1].literal) + known) < 2 ** 20) {
      [varying, known] = [varying.args[0], known + Number(varying.args[1].literal)];
    }
    const { body } = this;
    const [base, distance] = [`%${memory.name}Base`, this.scalar(varying)];
    if (memory.scope === "group") return `[${body.compute("b32", "add.u32", base, distance)}+${known}]`;
    const wide = sizeOf(offset.type) === 8 ? distance : body.compute("b64", "cvt.s64.s32", distance);
    return `[${body.compute("b64", "add.s64", base, wide)}+${known}]`;
  }

  #compute(value: Value): readonly string[] {
    const { body } = this;
    const { node, type, lanes, args, shortcut } = value;
    const register = registerTypeOf(type);
    if (shortcut && hasShortcut(shortcut, this.architecture)) {
      return [
        takeShortcut(
          body,
          shortcut,
          type,
          shortcut.args.map((arg) => this.scalar(arg)),
        ),
      ];
    }
    switch (node.op) {
      case "constant": {
        const held = body.compute(register, `mov.${register}`, immediate(type, node.value));
        return range(lanes).map(() => held);
      }
      case "load": {
        const memory = node.memory as Memory;
        const registers = range(lanes).map(() => body.temporary(register));
        const [suffix, operand] = accessOf(value, registers);
        body.emit(
          `ld.${node.atomic ? "relaxed.gpu." : ""}${spaceOf(memory)}.${suffix}`,
          operand,
          this.address(memory, args[0]),
        );
        return registers;
      }
      case "pack":
        return args.map((arg) => this.scalar(arg));
      case "shuffle": {
        const sources = args.flatMap((arg) => this.lower(arg));
        return node.picks.map((pick) => sources[pick]);
      }
      default:
        return [
          scalarOperation(
            body,
            node,
            type,
            args[node.op === "select" ? 1 : 0].type,
            args.map((arg, i) => this.#operand(arg, i)),
          ),
        ];
    }
  }

  /** An integer constant can stand in any place but the first. */
  #operand(arg: Value, place: number): string {
    const { literal, type } = arg;
    return literal !== undefined && place > 0 && type !== "bool" && !isFloatType(type)
      ? immediate(type, literal)
      : this.scalar(arg);
  }
}
