import { isFloatType, sizeOf, type Type } from "../../../kernel/ir.ts";

/** A folded WebAssembly instruction, in the tree form that watr assembles and prints. */
export type Code = readonly (string | number | Code)[];

export type LocalType = "i32" | "i64" | "f32" | "f64" | "v128";

/** Narrow integers and bools are held in an i32, extended by their sign. */
export function localTypeOf(type: Type): LocalType {
  if (isFloatType(type)) return type;
  return sizeOf(type) === 8 ? "i64" : "i32";
}

/** The text of one function, as it is being written. */
export class FunctionText {
  readonly #locals: Code[] = [];
  readonly #prologue: Code[] = [];
  readonly #hoisted = new Map<string, Code>();
  #block: Code[] = [];
  /** What `share` has computed in this block, from locals that have not changed since. */
  readonly #shared = new Map<string, Code>();

  declare(name: string, type: LocalType): void {
    this.#locals.push(["local", name, type]);
  }

  emit(code: Code): void {
    this.#block.push(code);
    if (code[0] !== "local.set") return;
    for (const key of this.#shared.keys()) if (key.split(",").includes(String(code[1]))) this.#shared.delete(key);
  }

  /** Evaluates `code` now, and returns code that can be repeated for free. */
  pin(code: Code, type: LocalType): Code {
    if (code[0] === "local.get" || code[0] === `${type}.const`) return code;
    return this.#assignTemporary(this.#block, code, type);
  }

  /** Like `pin`, for a vector made from locals alone, and only once. V8 does not merge equal shuffles itself. */
  share(code: Code): Code {
    const key = code.join();
    const known = this.#shared.get(key) ?? this.pin(code, "v128");
    this.#shared.set(key, known);
    return known;
  }

  /** Builds a vector constant once, on entry. Engines would otherwise rebuild it on each pass of a loop. */
  hoist(code: Code): Code {
    const key = code.join();
    const known = this.#hoisted.get(key) ?? this.#assignTemporary(this.#prologue, code, "v128");
    this.#hoisted.set(key, known);
    return known;
  }

  /** Returns what `write` emits. */
  record(write: () => void): Code[] {
    const outer = this.#block;
    const inner: Code[] = [];
    this.#block = inner;
    this.#shared.clear();
    write();
    this.#shared.clear();
    this.#block = outer;
    return inner;
  }

  finish(): Code[] {
    return [...this.#locals, ...this.#prologue, ...this.#block];
  }

  #assignTemporary(block: Code[], code: Code, type: LocalType): Code {
    const name = `$t${this.#locals.length}`;
    this.declare(name, type);
    block.push(["local.set", name, code]);
    return ["local.get", name];
  }
}
