/** The two ways to take a combiner through memory: a vector across several lines, or a vector along one. */
import type { DType } from "../../../core/dtype.ts";
import { powerBelow, range } from "../../../core/shape.ts";
import type { KernelBuilder } from "../../../kernel/builder.ts";
import { type Combiner, type State, stateBytes } from "../../../kernel/combiners.ts";
import { pack, shuffle, sizeOf, type Value } from "../../../kernel/ir.ts";
import { VECTOR_BYTES } from "../wasm/registers.ts";
import { foldLanes, type Place, placesAlong, readElement, repeatPlaces, writeElement } from "./lanes.ts";
import { Cursor, cover, type LoopForm, type Pointers, type Span, u32 } from "./nest.ts";

/** Running states may fill half of the sixteen vector registers. */
const STRIP_BYTES = 128;
/** Lanes in a vector whose elements come from different rows. */
export const FEW_LANES = 4;
/** How many elements a search for an extreme can rule out with one branch. */
const PASSED_OVER = 16;

/** The vector lengths that cover neighbouring columns. */
export function stripLengths(combiner: Combiner, columns: LoopForm): number[] {
  const widest = Math.min(powerBelow(STRIP_BYTES / stateBytes(combiner)), 16);
  return [columns.strides.includes(undefined) ? FEW_LANES : widest, FEW_LANES, 1];
}

/** The streams are the outputs, then the inputs. */
export interface ScanWork {
  readonly combiner: Combiner;
  readonly outputs: readonly DType[];
  readonly inputs: readonly DType[];
}

/** Neighbouring elements of every stream. */
export interface Vector {
  readonly pointers: Pointers;
  readonly strides: readonly Value[];
  readonly lanes: number;
}

/** Turns the running state into the one to write out. Without it a sweep writes nothing. */
export type Presenter = ((running: State) => State) | undefined;

export const splat = (state: State, lanes: number): State => state.map((part) => part.splat(lanes));
const pick = (state: State, lanes: readonly number[]): State => state.map((part) => shuffle([part], lanes));

export function writeState(
  k: KernelBuilder,
  { combiner, outputs }: ScanWork,
  { pointers, strides, lanes }: Vector,
  state: State,
): void {
  const elements = combiner.finish(state);
  k.storeAll(
    outputs.flatMap((dtype, i) => writeElement(dtype, placesAlong(pointers[i], strides[i], lanes), elements[i])),
  );
}

function readState(
  { combiner, outputs, inputs }: ScanWork,
  { pointers, strides, lanes }: Vector,
  position: Value,
): State {
  const first = outputs.length;
  const elements = inputs.map((dtype, i) =>
    readElement(dtype, placesAlong(pointers[first + i], strides[first + i], lanes)),
  );
  return splat(combiner.lift(elements, position), lanes);
}

/** The line with one more stream, which counts the position along it. */
const withPosition = ({ start, count, strides }: Span): Span => ({ start, count, strides: [...strides, u32(1)] });

function step(k: KernelBuilder, work: ScanWork, vector: Vector, running: State, present: Presenter): void {
  k.setAll(
    running,
    work.combiner.combine(running, readState(work, vector, vector.pointers[vector.pointers.length - 1])),
  );
  if (present) writeState(k, work, vector, present(running));
}

/**
 * Each lane follows its own line, so the rounding is that of a plain loop. Where the lines run through memory, a block
 * of `steps` along each is read at once and transposed.
 */
export function sweepAcross(
  k: KernelBuilder,
  work: ScanWork,
  line: Span,
  first: Vector,
  steps: number,
  running: State,
  present: Presenter,
): void {
  const { combiner, outputs, inputs } = work;
  const { lanes, strides } = first;
  cover(k, withPosition(line), [...first.pointers, line.start], [steps, 1], (pointers, count) => {
    const placesOf = (i: number): Place[] =>
      repeatPlaces(placesAlong(pointers[i], strides[i], lanes), line.strides[i], count);
    const blocks = inputs.map((dtype, i) => {
      const block = readElement(dtype, placesOf(outputs.length + i));
      // A load that is used once can be merged with its widening.
      return count === 1 && !combiner.displaces ? block : k.variables("block", block);
    });
    const results = range(count).map((i) => {
      const elements = blocks.map((block) =>
        pick(
          block,
          range(lanes).map((lane) => i * lanes + lane),
        ),
      );
      const later = splat(combiner.lift(elements, pointers[pointers.length - 1].add(i)), lanes);
      const advance = (): void => k.setAll(running, combiner.combine(running, later));
      // Few lanes would each wait for their last choice, which a predicted branch does not.
      if (combiner.displaces && !present && steps === 1 && lanes <= 4)
        k.if(combiner.displaces(running, later).bitmask().ne(0), advance);
      else advance();
      return present ? k.variables("state", present(running)) : [];
    });
    if (!present) return;
    const elements = combiner.finish(
      results[0].map((_, part) =>
        shuffle(
          results.map((state) => state[part]),
          range(count * lanes),
        ),
      ),
    );
    k.storeAll(outputs.flatMap((dtype, i) => writeElement(dtype, placesOf(i), elements[i])));
  });
}

/**
 * The inclusive scan of a vector's lanes. At each level, the upper half of a block is combined with the total of the
 * lower half. Chunks are joined by the same rule, and under it a sum of non-negative values cannot fall.
 */
function prefixes(combiner: Combiner, state: State, perRegister: number): State {
  const { lanes } = state[0];
  if (lanes > perRegister) {
    const half = range(lanes / 2);
    const [low, high] = [half, half.map((lane) => lane + lanes / 2)].map((which) =>
      prefixes(combiner, pick(state, which), perRegister),
    );
    const upper = combiner.combine(
      pick(
        low,
        half.map(() => lanes / 2 - 1),
      ),
      high,
    );
    return low.map((part, i) => shuffle([part, upper[i]], range(lanes)));
  }
  let scanned = state;
  for (let half = 1; half < lanes; half *= 2) {
    const sources = range(lanes).map((lane) => (lane & half ? lanes + lane - (lane % half) - 1 : lane));
    const lower = scanned.map((part, i) => shuffle([combiner.identity[i].splat(lanes), part], sources));
    scanned = combiner.combine(lower, scanned);
  }
  return scanned;
}

function perRegisterOf({ identity }: Combiner): number {
  return VECTOR_BYTES / sizeOf(identity[0].type);
}

/** Has `advance` take a stretch of a line, and spares it the mask where that is clear, as it mostly is. */
function withCheapest(
  k: KernelBuilder,
  combiner: Combiner,
  stretch: Vector,
  advance: (stretch: Vector, by: Combiner) => void,
): void {
  const [{ pointers, strides, lanes }, { unmasked }] = [stretch, combiner];
  if (unmasked) {
    const mask = strides.length - 1;
    const [flags] = readElement("bool", placesAlong(pointers[mask], strides[mask], lanes));
    k.if(
      flags.bitmask().eq(0),
      () => advance(stretch, unmasked),
      () => advance(stretch, combiner),
    );
  } else advance(stretch, combiner);
}

/** Totals by lane, and joins the lanes at the end. */
function totalByLanes(
  k: KernelBuilder,
  work: ScanWork,
  cursor: Cursor,
  strides: readonly Value[],
  running: State,
): void {
  const { combiner } = work;
  const lanes = 4 * perRegisterOf(combiner);
  k.if(cursor.left.ge(lanes), () => {
    const totals = k.variables("totals", splat(combiner.identity, lanes));
    cursor.sweep(lanes, (pointers) => step(k, work, { pointers, strides, lanes }, totals, undefined));
    k.setAll(running, combiner.combine(running, foldLanes(totals, 1, combiner.combine)));
  });
}

function scanByVectors(
  k: KernelBuilder,
  work: ScanWork,
  cursor: Cursor,
  strides: readonly Value[],
  running: State,
  present: Presenter,
): void {
  const { combiner } = work;
  const perRegister = perRegisterOf(combiner);
  const lanes =
    combiner.grouping === "neighbours" || combiner.isCostly || combiner.identity.length > (combiner.unmasked ? 2 : 1)
      ? 2 * perRegister
      : 8;
  // One register holds the running state in every lane.
  const spread = k.variables("spread", splat(running, perRegister));
  const spreadOver = (count: number): State =>
    pick(
      spread,
      range(count).map((lane) => lane % perRegister),
    );
  const before = spreadOver(lanes);
  const offsets = k.let("offsets", pack(range(lanes).map(u32)));

  const advance = (vector: Vector, by: Combiner): void => {
    const positions = offsets.add(vector.pointers[vector.pointers.length - 1]);
    const later = readState({ ...work, combiner: by }, vector, positions);
    const scan = (): void => {
      const elements = k.variables("elements", later);
      const after = k.variables("after", by.combine(before, prefixes(by, elements, perRegister)));
      if (present) writeState(k, work, vector, present(after));
      k.setAll(
        spread,
        pick(
          after,
          range(perRegister).map(() => lanes - 1),
        ),
      );
    };
    const repeat = (): void => present && writeState(k, work, vector, present(before));
    if (by.displaces) k.if(by.displaces(before, later).bitmask().eq(0), repeat, scan);
    else scan();
  };
  const take = (pointers: Pointers): void => withCheapest(k, combiner, { pointers, strides, lanes }, advance);
  const { displaces } = combiner;
  if (displaces && !present) {
    cursor.sweep(PASSED_OVER, (pointers) => {
      const stretch = readState(work, { pointers, strides, lanes: PASSED_OVER }, u32(0));
      k.if(displaces(spreadOver(PASSED_OVER), stretch).bitmask().ne(0), () =>
        new Cursor(k, { count: u32(PASSED_OVER), strides: [...strides, u32(1)] }, pointers).sweep(lanes, take),
      );
    });
  }
  cursor.sweep(lanes, take);
  k.setAll(running, pick(spread, [0]));
}

/** How a sweep along one line takes its elements, short of its end. */
export type Pace = "single" | "unrolled" | "vectors" | "unordered";

export function sweepAlong(
  k: KernelBuilder,
  work: ScanWork,
  line: Span,
  from: Pointers,
  pace: Pace,
  running: State,
  present: Presenter,
): void {
  const cursor = new Cursor(k, withPosition(line), [...from, line.start]);
  const { strides } = line;
  const single = (pointers: Pointers, combiner = work.combiner): void =>
    step(k, { ...work, combiner }, { pointers, strides, lanes: 1 }, running, present);
  const unrolled = ({ lanes }: Vector, by: Combiner): void => {
    for (const i of range(lanes)) single(cursor.ahead(i), by);
  };
  if (pace === "unordered") totalByLanes(k, work, cursor, strides, running);
  if (pace === "vectors") scanByVectors(k, work, cursor, strides, running, present);
  if (pace === "unrolled")
    cursor.sweep(8, (pointers) => withCheapest(k, work.combiner, { pointers, strides, lanes: 8 }, unrolled));
  cursor.sweep(1, (pointers) => single(pointers));
}
