/**
 * Memory in WGSL, which has no bytes and no pointer casts. Each array holds words, in vectors as long as its smallest
 * access allows. If any store is narrower than a word, the words are atomic, since their bytes have different writers.
 */
import { UnsupportedError } from "../../../core/errors.ts";
import { range } from "../../../core/shape.ts";
import type { AtomicOp } from "../../../kernel/builder.ts";
import { isSignedType, type Memory, sizeOf, type Type, type Value } from "../../../kernel/ir.ts";
import { narrowed } from "./scalar.ts";

export interface Access {
  readonly memory: Memory;
  readonly value: Value;
  readonly isWrite: boolean;
  readonly isAtomic: boolean;
}

/** Names an expression's value, here and now. */
export type Pin = (expression: string) => string;

const bytesOf = ({ type, lanes }: Value): number => sizeOf(type) * lanes;

export class WordArray {
  readonly isWritten: boolean;

  readonly #isAtomic: boolean;
  /** The words in one element. */
  readonly #words: number;

  constructor(
    readonly name: string,
    accesses: readonly Access[],
  ) {
    this.isWritten = accesses.some(({ isWrite }) => isWrite);
    this.#isAtomic = accesses.some(({ isWrite, isAtomic, value }) => isWrite && (isAtomic || bytesOf(value) < 4));
    this.#words = this.#isAtomic
      ? 1
      : accesses.reduce((least, { value }) => Math.min(least, Math.ceil(bytesOf(value) / 4)), 4);
  }

  /** Without `bytes`, it is as long as its buffer. */
  type(bytes?: number): string {
    const element = this.#isAtomic ? "atomic<u32>" : this.#words === 1 ? "u32" : `vec${this.#words}u`;
    return `array<${element}${bytes === undefined ? "" : `, ${Math.ceil(bytes / (4 * this.#words))}`}>`;
  }

  /** Each lane of `value`, from a byte offset. */
  load(pin: Pin, offset: string, value: Value): string[] {
    const { type, lanes } = value;
    const words = this.#elements(offset, value).flatMap((element) => {
      const held = pin(this.#isAtomic ? `atomicLoad(&${element})` : element);
      return this.#words === 1 ? [held] : range(this.#words).map((i) => `${held}.${"xyzw"[i]}`);
    });
    if (sizeOf(type) < 4) return [pin(narrowed(type, `${words[0]} >> (${offset} * 8u)`))];
    return sizeOf(type) === 4
      ? words
      : range(lanes).map((lane) => pin(`vec2u(${words[2 * lane]}, ${words[2 * lane + 1]})`));
  }

  /** The statements that store the lanes of `value`. */
  store(offset: string, value: Value, lanes: readonly string[]): string[] {
    const elements = this.#elements(offset, value);
    if (bytesOf(value) < 4) {
      const [mask, shift] = [`${256 ** bytesOf(value) - 1}u`, `(${offset} * 8u)`];
      return [
        `atomicAnd(&${elements[0]}, ~(${mask} << ${shift}));`,
        `atomicOr(&${elements[0]}, (${lanes[0]} & ${mask}) << ${shift});`,
      ];
    }
    const words = sizeOf(value.type) === 8 ? lanes.flatMap((lane) => [`${lane}.x`, `${lane}.y`]) : lanes;
    return elements.map((element, i) => {
      const own = words.slice(i * this.#words, (i + 1) * this.#words);
      if (this.#isAtomic) return `atomicStore(&${element}, ${own[0]});`;
      return `${element} = ${own.length === 1 ? own[0] : `vec${own.length}u(${own.join(", ")})`};`;
    });
  }

  update(op: AtomicOp, offset: string, type: Type, operand: string): string {
    if (type !== "u32" && type !== "i32")
      throw new UnsupportedError("the call makes more updates than WebGPU's atomics can count");
    const word = `&${this.name}[${offset} >> 2u]`;
    if (op === "add" || !isSignedType(type)) return `atomic${op[0].toUpperCase()}${op.slice(1)}(${word}, ${operand});`;
    const exchange = `let found = atomicCompareExchangeWeak(${word}, seen, ${operand}); if (found.exchanged) { break; }`;
    return `for (var seen = atomicLoad(${word}); i32(seen) ${op === "max" ? "<" : ">"} i32(${operand}); ) { ${exchange} seen = found.old_value; }`;
  }

  #elements(offset: string, value: Value): string[] {
    const first = `(${offset} >> ${2 + Math.log2(this.#words)}u)`;
    return range(Math.ceil(bytesOf(value) / (4 * this.#words))).map(
      (i) => `${this.name}[${first}${i > 0 ? ` + ${i}u` : ""}]`,
    );
  }
}
