/**
 * How every kernel begins: it reads its parameters, finds its tile's box, and walks the loops. The parameters are
 * each stream's address, then for each loop its size, block, number of blocks and strides, then a schedule's extras.
 */
import type { Loop } from "../../../core/loops.ts";
import { range } from "../../../core/shape.ts";
import type { KernelBuilder } from "../../../kernel/builder.ts";
import { constant, load, type Value } from "../../../kernel/ir.ts";
import type { Stream } from "../../streams.ts";
import { tuning } from "../../tuning.ts";
import { PARAMETERS } from "../memory/map.ts";
import { isRegular, type Tiling } from "../tiling.ts";

export const u32 = (value: number): Value => constant("u32", value);

/** What a kernel knows of a loop when it is written. All else is read when it runs. */
export interface LoopForm {
  readonly size: number | undefined;
  readonly strides: readonly (number | undefined)[];
}

/** Nothing is built in. */
export function openForm({ strides }: Loop): LoopForm {
  return { size: undefined, strides: strides.map(() => undefined) };
}

/** The strides that vectors can cover are built in, and so is the size if it is at most `longest`. */
export function vectorForm({ size, strides }: Loop, streams: readonly Stream[], longest = 0): LoopForm {
  const known = strides.map((stride, i) => (isRegular(stride, streams[i].width) ? stride : undefined));
  return { size: size <= longest ? size : undefined, strides: known };
}

/** The forms of all the loops, given those of the innermost ones. */
export function nestForm(loops: readonly Loop[], ...innermost: LoopForm[]): LoopForm[] {
  return [...loops.slice(0, loops.length - innermost.length).map(openForm), ...innermost];
}

export function parametersOf({ streams, loops, blocks }: Tiling, extras: readonly number[]): number[] {
  const words = streams.map(({ offset }) => offset);
  loops.forEach(({ size, strides }, i) => {
    words.push(size, blocks[i], Math.ceil(size / blocks[i]), ...strides);
  });
  return words.concat(extras);
}

/** The part of a loop that one tile runs. */
export interface Span {
  readonly start: Value;
  readonly count: Value;
  readonly strides: readonly Value[];
}

export type Pointers = readonly Value[];

export interface Nest {
  readonly tile: Value;
  /** The address of this thread's own block of memory. */
  readonly scratch: Value;
  /** Each stream's address at the tile's first element. */
  readonly origin: Pointers;
  readonly spans: readonly Span[];
  extra(name: string, index: number): Value;
}

export function enterNest(k: KernelBuilder, forms: readonly LoopForm[], names: readonly string[]): Nest {
  const tile = k.parameter("tile", "u32");
  const scratch = k.parameter("scratch", "u32");
  const word = (index: number): Value => load("u32", u32(PARAMETERS + 4 * index));
  const firstWordOf = (loop: number): number => names.length + loop * (3 + names.length);

  const spans: Span[] = [];
  let rest = tile;
  for (const [loop, form] of [...forms.entries()].reverse()) {
    const [size, block, blocks] = range(3).map((i) => word(firstWordOf(loop) + i));
    const strides = form.strides.map((known, i) =>
      known === undefined ? k.let(`${names[i]}Stride`, word(firstWordOf(loop) + 3 + i)) : u32(known),
    );
    if (form.size !== undefined) spans[loop] = { start: u32(0), count: u32(form.size), strides };
    else {
      const start = k.let("start", (loop === 0 ? rest : rest.rem(blocks)).mul(block));
      spans[loop] = { start, count: k.let("count", size.sub(start).min(block)), strides };
      if (loop > 0) rest = k.let("rest", rest.div(blocks));
    }
  }
  const origin = names.map((name, i) =>
    k.let(
      name,
      spans.reduce((address, { start, strides }) => address.add(start.mul(strides[i])), word(i)),
    ),
  );
  return { tile, scratch, origin, spans, extra: (name, index) => k.let(name, word(firstWordOf(forms.length) + index)) };
}

/** Pointers that move along a span, and how much of it is left. */
export class Cursor {
  readonly pointers: Pointers;
  readonly left: Value;

  constructor(
    private readonly k: KernelBuilder,
    private readonly span: Pick<Span, "count" | "strides">,
    from: Pointers,
  ) {
    this.pointers = from.map((pointer, i) => (span.strides[i].literal === 0 ? pointer : k.variable("at", pointer)));
    this.left = k.variable("left", span.count);
  }

  /** The pointers, `steps` further on. */
  ahead(steps: number | Value): Pointers {
    return this.pointers.map((pointer, i) => pointer.add(this.span.strides[i].mul(steps)));
  }

  advance(steps: number | Value): void {
    this.ahead(steps).forEach((next, i) => {
      if (next !== this.pointers[i]) this.k.set(this.pointers[i], next);
    });
    this.k.set(this.left, this.left.sub(steps));
  }

  /** Runs `body` on `steps` steps at a time, for as long as that many are left. */
  sweep(steps: number, body: (pointers: Pointers) => void): void {
    this.k.while(steps === 1 ? this.left.ne(0) : this.left.ge(steps), () => {
      body(this.pointers);
      this.advance(steps);
    });
  }

  /** Runs `body` on `most` steps at a time, and then on the rest. */
  sweepUpTo(most: number | Value, body: (pointers: Pointers, steps: Value) => void): void {
    this.k.while(this.left.ne(0), () => {
      const steps = this.k.let("steps", this.left.min(most));
      body(this.pointers, steps);
      this.advance(steps);
    });
  }
}

/** Runs `body` at every step of nested spans. */
export function walk(
  k: KernelBuilder,
  spans: readonly Span[],
  from: Pointers,
  body: (pointers: Pointers) => void,
): void {
  if (spans.length === 0) body(from);
  else new Cursor(k, spans[0], from).sweep(1, (pointers) => walk(k, spans.slice(1), pointers, body));
}

/** Covers a span with vectors of falling lengths, the last of them 1. One of known size needs no loop, and if short is a single vector. */
export function cover(
  k: KernelBuilder,
  span: Pick<Span, "count" | "strides">,
  from: Pointers,
  lengths: readonly number[],
  body: (pointers: Pointers, lanes: number) => void,
): void {
  if (span.count.literal !== undefined) {
    const count = Number(span.count.literal);
    const lanes = count <= tuning.shortRow ? count : lengths[0];
    for (let done = 0; done < count; done += lanes) {
      body(
        from.map((pointer, i) => pointer.add(span.strides[i].mul(done))),
        Math.min(lanes, count - done),
      );
    }
    return;
  }
  const cursor = new Cursor(k, span, from);
  for (const lanes of new Set(lengths)) cursor.sweep(lanes, (pointers) => body(pointers, lanes));
}

/** A load may have to wait until the address of every earlier store is known, so several steps are read at once. */
export function inGroups(cursor: Cursor, visit: (group: readonly Pointers[]) => void): void {
  for (const steps of [4, 1]) cursor.sweep(steps, () => visit(range(steps).map((i) => cursor.ahead(i))));
}
