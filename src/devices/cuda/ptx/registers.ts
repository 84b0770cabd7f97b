/** How the IR's types are held in PTX. A narrow integer is kept extended to 32 bits, by its own sign. */
import { bitsOfConstant, isFloatType, isSignedType, sizeOf, type Type } from "../../../kernel/ir.ts";

export type RegisterType = "pred" | "b16" | "b32" | "b64";

export const bitsOf = (type: Type): number => Math.max(8 * sizeOf(type), 32);
export const registerTypeOf = (type: Type): RegisterType =>
  type === "bool" ? "pred" : (`b${bitsOf(type)}` as RegisterType);

/** The type of an instruction that computes on such a register. */
export function suffixOf(type: Type): string {
  return isFloatType(type) ? type : `${isSignedType(type) ? "s" : "u"}${bitsOf(type)}`;
}

export function immediate(type: Type, value: number | bigint): string {
  const bits = bitsOfConstant(type, value);
  return isFloatType(type) ? `0x${bits.toString(16)}` : String(bits);
}

const PREFIXES: Readonly<Record<RegisterType, string>> = { pred: "%p", b16: "%h", b32: "%r", b64: "%d" };

/** The text of one kernel's body. */
export class Body {
  readonly #declarations: string[] = [];
  readonly #lines: string[] = [];
  readonly #temporaries: Record<RegisterType, number> = { pred: 0, b16: 0, b32: 0, b64: 0 };
  #labels = 0;

  declare(name: string, type: RegisterType): string {
    this.#declarations.push(`  .reg .${type} %${name};`);
    return `%${name}`;
  }

  temporary(type: RegisterType): string {
    return `${PREFIXES[type]}${this.#temporaries[type]++}`;
  }

  emit(instruction: string, ...operands: string[]): void {
    this.#lines.push(`  ${instruction}${operands.length > 0 ? " " : ""}${operands.join(", ")};`);
  }

  /** Emits an instruction whose first operand is a new register, and returns that. */
  compute(type: RegisterType, instruction: string, ...operands: string[]): string {
    const result = this.temporary(type);
    this.emit(instruction, result, ...operands);
    return result;
  }

  newLabel(purpose: string): string {
    return `$${purpose}${this.#labels++}`;
  }

  mark(label: string): void {
    this.#lines.push(`${label}:`);
  }

  finish(): string[] {
    const temporaries = Object.entries(this.#temporaries).flatMap(([type, count]) =>
      count > 0 ? [`  .reg .${type} ${PREFIXES[type as RegisterType]}<${count}>;`] : [],
    );
    return [...temporaries, ...this.#declarations, ...this.#lines];
  }
}
