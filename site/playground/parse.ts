/** Reads what a visitor types: Python's subscripts and lists. Nothing is ever evaluated. */
import type * as sw from "stridewise";

export type Literal = sw.Nested<number | boolean>;
export type Item = Literal | string | null;

export class InputError extends Error {
  override name = "InputError";
}

const MOST_CHARACTERS = 400;
const TOKEN = /\s*(\.\.\.|(?:[+-]?\d+)?\s*:[\s\d:+-]*|[+-]?(?:\d+\.?\d*|\w+)|\S)/gy;

const WORDS = new Map<string, Item>([
  ["none", null],
  ["null", null],
  ["true", true],
  ["false", false],
  ["nan", Number.NaN],
  ["inf", Infinity],
  ["-inf", -Infinity],
]);

class Parser {
  readonly #tokens: string[];

  constructor(text: string) {
    if (text.length > MOST_CHARACTERS) throw new InputError(`at most ${MOST_CHARACTERS} characters, please`);
    this.#tokens = Array.from(text.matchAll(TOKEN), ([, token]) => token.trim());
  }

  /** Items up to `end`, or up to the end of the text. */
  list(end?: string): Item[] {
    const items: Item[] = [];
    while (this.#tokens[0] !== end) {
      items.push(this.#item());
      if (this.#tokens[0] !== end && this.#tokens.shift() !== ",")
        throw new InputError(`expected a comma${end ? ` or ${end}` : ""}`);
    }
    this.#tokens.shift();
    return items;
  }

  #item(): Item {
    const token = this.#tokens.shift();
    if (token === undefined) throw new InputError("a ] is missing");
    if (token === "[") return this.list("]") as Literal;
    if (token === "..." || token.includes(":")) return token;
    const word = WORDS.get(token.toLowerCase());
    if (word !== undefined) return word;
    if (/^[+-]?\d+\.?\d*$/.test(token)) return Number(token);
    throw new InputError(`${token} is not a number, a slice, a list, None, True or False`);
  }
}

/** The items of a subscript, without its outer brackets. */
export const parseItems = (text: string): Item[] => new Parser(text).list();

/** One value or list. The outermost brackets may be left out. */
export function parseLiteral(text: string): Literal {
  const items = parseItems(text);
  return (items.length === 1 && Array.isArray(items[0]) ? items[0] : items) as Literal;
}

/** As TypeScript source. */
export function sourceOf(item: Item): string {
  if (Array.isArray(item)) return `[${item.map(sourceOf).join(", ")}]`;
  return typeof item === "string" ? JSON.stringify(item) : String(item);
}
