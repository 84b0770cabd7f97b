/**
 * Applies updates that have been sorted by place, repeatably and at one speed however crowded a place is.
 *
 * Each thread walks a chunk of them. A run of updates to one place belongs to the chunk in which it begins, and that
 * thread alone writes the place. What a chunk holds of a run that began earlier is totalled instead, and those totals,
 * one for each chunk and still sorted, are the updates of the next launch.
 */
import { type DType, widthOf } from "../../../core/dtype.ts";
import type { Loop } from "../../../core/loops.ts";
import { contiguousStrides, numelOf, range } from "../../../core/shape.ts";
import { type Combiner, extremeValue, latest, product, type State, sum } from "../../../kernel/combiners.ts";
import { choose, computedType, dtypeStoredAs, type Element } from "../../../kernel/element.ts";
import type { Update } from "../../../kernel/formulas.ts";
import type { GridBuilder } from "../../../kernel/grid.ts";
import { constant, select, type Value } from "../../../kernel/ir.ts";
import type { Launch } from "../../device.ts";
import { type Stream, stepsOf, streamOf } from "../../streams.ts";
import { tuning } from "../../tuning.ts";
import { byAlignment, inSequence, type Runtime } from "../runtime.ts";
import type { Scratch } from "../scratch.ts";
import { type Bound, Given, type Schedule } from "../spec.ts";
import { type Places, placesOf, shiftOf } from "./lookups.ts";
import { type Axis, axesOf, byLane, deposit, fetch, type Port, portOf, tablePort } from "./ports.ts";
import type { Sorted } from "./sort.ts";
import { byLanes, groupsOf, lanesFor, offsetsAt, type Spread, stepsIn, type Walk, walkOf } from "./walk.ts";

/** The streams are the target, the inputs, the totals, and three counters: of entries, of chunks, and along the line. */
interface RunSpec {
  readonly spread: Spread;
  readonly length: Given;
  readonly chunk: Given;
  readonly batch: number;
  readonly keys: Port;
  readonly places: Places;
  /** Which update each entry is. Without it, the inputs are the totals of the launch before, in order. */
  readonly order: Port | undefined;
  /** From an update's number to its offset in each input. */
  readonly updates: Walk;
  readonly target: Port;
  readonly inputs: readonly Port[];
  readonly update: Update | undefined;
  readonly combiner: Combiner;
  /** For the next launch, unless a line is a single chunk. */
  readonly next: { readonly keys: Port; readonly totals: readonly Port[] } | undefined;
}

/** One update of a batch, with all that it needs on its way. */
interface Entry {
  readonly begins: Value;
  readonly ends: Value;
  readonly at: Value;
  readonly terms: readonly State[];
  readonly present: readonly Element[];
}

class RunWriter {
  readonly #origin: readonly Value[];
  readonly #lineStart: Value;
  readonly #end: Value;
  /** The key of no place. */
  readonly #none: Value;

  constructor(
    private readonly k: GridBuilder,
    private readonly spec: Bound<RunSpec>,
  ) {
    const [own] = stepsIn(k, spec.spread);
    k.if(own.isLive.not(), () => k.return());
    this.#origin = k.variables("origin", own.offsets);
    this.#lineStart = this.#origin[this.#origin.length - 3];
    this.#end = k.let("end", this.#origin[this.#origin.length - 1].add(spec.chunk).min(spec.length));
    this.#none = constant(computedType(spec.keys.dtype), -1);
  }

  write(): void {
    const { k, spec } = this;
    const { combiner, target, next, batch } = spec;
    const [chunkNumber, start] = this.#origin.slice(-2);
    const position = k.variable("position", start);
    const previous = k.variable("previous", this.#keyAt(start.sub(1), start.ne(0)));
    const continues = k.variable("continues", this.#keyAt(start).eq(previous).and(previous.ne(this.#none)));
    if (next)
      deposit(k, next.keys, chunkNumber.mul(widthOf(next.keys.dtype)), [[select(continues, previous, this.#none)]]);
    const running = range(target.lanes).map(() => k.variables("running", combiner.identity));

    k.while(position.lt(this.#end), () => {
      const keys = range(batch + 1).map((i) => this.#keyAt(position.add(i), position.add(i).lt(this.#end)));
      const numbers = range(batch).map((i) => this.#numberAt(position.add(i)));
      const entries = numbers.map((number, i) =>
        this.#fetchEntry(number, keys[i - 1] ?? previous, keys[i], keys[i + 1]),
      );
      for (const { begins, ends, at, terms, present } of entries) {
        for (const [lane, state] of running.entries()) {
          const before = choose(begins, combiner.lift([present[lane]], position), state);
          k.setAll(state, combiner.combine(before, terms[lane]));
        }
        k.set(continues, continues.and(begins.not()));
        const finish = (): void =>
          deposit(
            k,
            target,
            at,
            running.map((state) => combiner.finish(state)[0]),
          );
        k.if(ends, () => (next ? k.if(continues, () => this.#passOn(next.totals, running), finish) : finish()));
      }
      k.setAll([previous, position], [keys[batch - 1], position.add(batch)]);
    });
  }

  #entryAt(port: Bound<Port>, position: Value, isLive?: Value): Value {
    return fetch(this.k, port, this.#lineStart.add(position).mul(widthOf(port.dtype)), isLive)[0][0];
  }

  #keyAt(position: Value, isLive?: Value): Value {
    const key = this.#entryAt(this.spec.keys, position, isLive);
    return isLive ? select(isLive, key, this.#none) : key;
  }

  #numberAt(position: Value): Value {
    const { order } = this.spec;
    return order ? this.k.index(this.#entryAt(order, position, position.lt(this.#end))) : position;
  }

  #fetchEntry(number: Value, previous: Value, key: Value, following: Value): Entry {
    const { k } = this;
    const { target, inputs, places, updates, order, update, combiner } = this.spec;
    const isLive = key.ne(this.#none);
    const [isReal, begins, ends] = k.variables("is", [
      isLive,
      isLive.and(key.ne(previous)),
      isLive.and(key.ne(following)),
    ]);
    const offsets = offsetsAt(k, updates, number, this.#origin.slice(1));
    const operands = inputs.map((port, i) => fetch(k, port, offsets[i], isReal));
    const at = k.let("at", this.#origin[0].add(shiftOf(places, k.index(key))));
    const termOf = (...elements: Element[]): State =>
      order
        ? combiner.lift([update?.term(computedType(target.dtype), ...elements) ?? elements[0]], number)
        : elements.flat();
    return { begins, ends, at, terms: byLane(target.lanes, operands, termOf), present: fetch(k, target, at, begins) };
  }

  #passOn(totals: Bound<readonly Port[]>, running: readonly State[]): void {
    const first = 1 + this.spec.inputs.length;
    for (const [part, port] of totals.entries())
      deposit(
        this.k,
        port,
        this.#origin[first + part],
        running.map((state) => [state[part]]),
      );
  }
}

const schedule: Schedule<RunSpec> = { name: "applyRuns", write: (k, spec) => new RunWriter(k, spec).write() };

function combinerFor(update: Update | undefined, dtype: DType): Combiner {
  if (update === undefined) return latest(dtype);
  if (update.join === "max" || update.join === "min") return extremeValue(update.join, dtype);
  return (update.join === "sum" ? sum : product)(dtype, dtype);
}

/** An operand and how it moves: from one sorted line to the next, from one update to the next, and along a row. */
export interface Laid {
  readonly stream: Stream;
  readonly lines: readonly Axis[];
  readonly updates: readonly Axis[];
  readonly rows: readonly Axis[];
}

export function layOut(
  stream: Stream,
  i: number,
  loops: Readonly<Record<"lines" | "updates" | "rows", readonly Loop[]>>,
): Laid {
  return { stream, lines: axesOf(loops.lines, i), updates: axesOf(loops.updates, i), rows: axesOf(loops.rows, i) };
}

/** The loops of some streams, each given as its axes. */
const loopsOf = (streams: readonly (readonly Axis[])[]): Loop[] =>
  streams[0].map(({ size }, i) => ({ size, strides: streams.map((axes) => axes[i].stride), role: "free" }));

const sizesOf = (axes: readonly Axis[]): number[] => axes.map(({ size }) => size);

/** The target's `updates` are the axes along which its places lie. */
export function prepareRuns(
  runtime: Runtime,
  target: Laid,
  inputs: readonly Laid[],
  update: Update | undefined,
  { keys, order }: Omit<Sorted, "launch" | "order"> & Partial<Sorted>,
  scratch: Scratch,
): Launch {
  const combiner = runtime.formOf(combinerFor(update, target.stream.dtype), true);
  const [lineSizes, rowSizes, length] = [sizesOf(target.lines), sizesOf(target.rows), keys.shape[1]];
  const chunk = order && numelOf(rowSizes) < tuning.wideRunRow ? tuning.thinRunChunk : tuning.runChunk;
  const chunks = Math.ceil(length / chunk);

  const nextKeys = chunks > 1 ? scratch.take(keys.dtype, [keys.shape[0], chunks]) : undefined;
  const totals = (nextKeys ? combiner.identity : []).map(({ type }): Laid => {
    const shape = [...lineSizes, chunks, ...rowSizes];
    const stream = streamOf(scratch.take(dtypeStoredAs(type), shape));
    const axes = shape.map((size, i) => ({ size, stride: stream.strides[i] }));
    return {
      stream,
      lines: axes.slice(0, lineSizes.length),
      updates: [axes[lineSizes.length]],
      rows: axes.slice(lineSizes.length + 1),
    };
  });

  const across = ({ lines, rows }: Laid, chunkStride: number): Axis[] => [
    ...lines,
    { size: chunks, stride: chunkStride },
    ...rows,
  ];
  const counter = (lineStride: number, chunkStride: number): Axis[] => [
    ...contiguousStrides(lineSizes).map((stride, i) => ({ size: lineSizes[i], stride: stride * lineStride })),
    { size: chunks, stride: chunkStride },
    ...rowSizes.map((size) => ({ size, stride: 0 })),
  ];
  const loops = loopsOf([
    ...[target, ...inputs].map((operand) => across(operand, 0)),
    ...totals.map((total) => across(total, total.updates[0].stride)),
    counter(length, 0),
    counter(chunks, 1),
    counter(0, chunk),
  ]);

  const streams = [target, ...inputs].map(({ stream }) => stream);
  const launch = byAlignment([...streams, ...totals.map(({ stream }) => stream)], (phases) => {
    const axesFor = ({ lines, updates, rows }: Laid): Axis[] => [...lines, ...updates, ...rows];
    const lanes =
      rowSizes.length > 0 ? lanesFor(target.stream, axesFor(target), streams, stepsOf(loops) * chunk, phases) : 1;
    const port = (operand: Laid): Port => portOf(operand.stream, axesFor(operand), lanes, phases);
    const spec: RunSpec = {
      spread: { walk: walkOf(byLanes(loops, lanes)), steps: 1 },
      length: new Given(length),
      chunk: new Given(chunk),
      batch: Math.min(Math.max(tuning.runLanes / lanes, 1), tuning.thinRunChunk),
      keys: tablePort(keys),
      places: placesOf(target.updates),
      order: order && tablePort(order),
      updates: walkOf(loopsOf(inputs.map((input) => input.updates))),
      target: port(target),
      inputs: inputs.map(port),
      update,
      combiner,
      next: nextKeys && { keys: tablePort(nextKeys), totals: totals.map(port) },
    };
    return runtime.prepare(schedule, spec, groupsOf(spec.spread));
  });
  return nextKeys
    ? inSequence([launch, prepareRuns(runtime, target, totals, update, { keys: nextKeys }, scratch)])
    : launch;
}
