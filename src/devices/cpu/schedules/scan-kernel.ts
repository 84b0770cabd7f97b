/**
 * The kernel of scans and reductions. Its two innermost loops are the scanned line and the columns across it.
 *
 * A long line is split into chunks, and takes up to three phases. In the first, a chunk whose carry is ready is
 * scanned, and any other is only totalled. The second folds the totals into carries, in order, and the third scans
 * what is left. So a lone thread makes one pass, no thread ever waits, and since a chunk's total is by construction its
 * last local prefix, the bits do not depend on which way a chunk went.
 */
import type { KernelBuilder } from "../../../kernel/builder.ts";
import { type State, stateBytes } from "../../../kernel/combiners.ts";
import { load, loadAtomic, select, sizeOf, type Value } from "../../../kernel/ir.ts";
import type { Schedule } from "../kernels.ts";
import { CARRIES, PHASE, TILE_NOTES } from "../memory/map.ts";
import { Cursor, cover, enterNest, type LoopForm, type Nest, type Pointers, type Span, u32, walk } from "./nest.ts";
import {
  type Pace,
  type Presenter,
  type ScanWork,
  splat,
  sweepAcross,
  sweepAlong,
  type Vector,
  writeState,
} from "./sweep.ts";

export const Phase = { scanOrTotal: 0, fold: 1, scanRest: 2 } as const;

/** A chunk's note. */
export const Progress = { pending: 0, totalled: 1, scanned: 2 } as const;

/** The extras are the rows and the columns in a band. */
export interface ScanVariant {
  readonly work: ScanWork;
  readonly nest: readonly LoopForm[];
  /** Whether to write only the last state of each line. */
  readonly reduces: boolean;
  readonly isSplit: boolean;
  /** Whether the line is taken a band of rows at a time, across all columns, to read wide rows in order. */
  readonly isBanded: boolean;
  /** The vector lengths that cover the columns. */
  readonly lengths: readonly number[];
  /** How many steps along the line are read at once, if there are columns. */
  readonly steps: number;
  /** Set if there are no columns. */
  readonly pace: Pace | undefined;
}

/** Some columns of a tile. `saved` is where their state lies, counting from the start of a row of saved states. */
interface Strip extends Vector {
  readonly saved: Value;
}

class ScanWriter {
  readonly #nest: Nest;
  readonly #line: Span;
  readonly #columns: Span;

  constructor(
    private readonly k: KernelBuilder,
    private readonly variant: ScanVariant,
  ) {
    const { outputs, inputs } = variant.work;
    this.#nest = enterNest(k, variant.nest, [...outputs.map(() => "output"), ...inputs.map(() => "input")]);
    [this.#line, this.#columns] = this.#nest.spans.slice(-2);
  }

  write(): void {
    const { k, variant } = this;
    if (variant.isSplit) {
      this.#writeChunk();
      return;
    }
    walk(k, this.#nest.spans.slice(0, -2), this.#nest.origin, (pointers) => {
      if (variant.isBanded) this.#writeBands(pointers);
      else this.#forEachStrip(pointers, (strip) => this.#sweepWhole(strip, this.#line, this.#start(strip)));
    });
  }

  #forEachStrip(from: Pointers, visit: (strip: Strip) => void, count: Value = this.#columns.count): void {
    const { strides } = this.#columns;
    const savedStride = u32(stateBytes(this.variant.work.combiner));
    cover(
      this.k,
      { count, strides: [...strides, savedStride] },
      [...from, u32(0)],
      this.variant.lengths,
      (pointers, lanes) => {
        visit({ pointers: pointers.slice(0, -1), saved: pointers[strides.length], strides, lanes });
      },
    );
  }

  /** Where each part of a strip's state lies in the row of saved states at `row`. */
  #partsIn(row: Value, { saved, lanes }: Strip): Value[] {
    let offset = 0;
    return this.variant.work.combiner.identity.map(({ type }) => {
      offset += lanes * sizeOf(type);
      return row.add(saved).add(offset - lanes * sizeOf(type));
    });
  }

  #restore(row: Value, strip: Strip): State {
    const { identity } = this.variant.work.combiner;
    return this.#partsIn(row, strip).map((address, i) => load(identity[i].type, address, strip.lanes));
  }

  #save(row: Value, strip: Strip, state: State): void {
    this.k.storeAll(this.#partsIn(row, strip).map((address, i) => ({ address, value: state[i] })));
  }

  /** Variables that hold the identity, or if `resumes`, what was saved at `row`. */
  #start(strip: Strip, resumes?: Value, row?: Value): State {
    const { k } = this;
    const state = k.variables("running", splat(this.variant.work.combiner.identity, strip.lanes));
    if (resumes && row) k.if(resumes, () => k.setAll(state, this.#restore(row, strip)));
    return state;
  }

  #sweep(strip: Strip, line: Span, running: State, present: Presenter): void {
    const { k } = this;
    const { work, steps, pace, reduces } = this.variant;
    if (pace === undefined) sweepAcross(k, work, line, strip, strip.lanes > 1 ? steps : 1, running, present);
    else {
      const anyOrder =
        !present && pace !== "single" && work.combiner.commutes && (reduces || work.combiner.grouping === "exact");
      sweepAlong(k, work, line, strip.pointers, anyOrder ? "unordered" : pace, running, present);
    }
  }

  #sweepWhole(strip: Strip, line: Span, running: State): void {
    const { work, reduces } = this.variant;
    this.#sweep(strip, line, running, reduces ? undefined : (state) => state);
    if (reduces) writeState(this.k, work, strip, running);
  }

  #writeBands(from: Pointers): void {
    const { k } = this;
    const { scratch, extra } = this.#nest;
    const [bandRows, bandColumns] = [extra("bandRows", 0), extra("bandColumns", 1)];
    const line = this.#line;
    new Cursor(k, this.#columns, from).sweepUpTo(bandColumns, (top, columns) => {
      const rows = new Cursor(k, line, top);
      rows.sweepUpTo(bandRows, (pointers, count) => {
        const band = { start: k.let("first", line.count.sub(rows.left)), count, strides: line.strides };
        const sweepBand = (strip: Strip): void => {
          const running = this.#start(strip, band.start.ne(0), scratch);
          this.#sweepWhole(strip, band, running);
          this.#save(scratch, strip, running);
        };
        this.#forEachStrip(pointers, sweepBand, columns);
      });
    });
  }

  #writeChunk(): void {
    const { k } = this;
    const { work, reduces } = this.variant;
    const { combiner } = work;
    const { tile, origin } = this.#nest;
    const phase = k.let("phase", load("u32", u32(PHASE)));
    const note = k.let("note", tile.mul(4).add(TILE_NOTES));
    const rowBytes = this.#columns.count.mul(stateBytes(combiner));
    const own = k.let("ownCarry", tile.mul(rowBytes).add(CARRIES));
    const previous = k.let("previousCarry", own.sub(rowBytes));
    const follows = k.let("follows", this.#line.start.ne(0));

    const total = (strip: Strip): void => {
      const running = this.#start(strip);
      this.#sweep(strip, this.#line, running, undefined);
      this.#save(own, strip, running);
    };
    const fold = (strip: Strip): void => {
      const folded = k.variables(
        "folded",
        combiner.combine(this.#start(strip, follows, previous), this.#restore(own, strip)),
      );
      this.#save(own, strip, folded);
      if (reduces) writeState(k, work, strip, folded);
    };
    const scan = (strip: Strip): void => {
      const carry = this.#start(strip, follows, previous);
      const isExact = combiner.grouping === "exact";
      const running = isExact ? carry : this.#start(strip);
      const present = (local: State): State =>
        isExact ? local : combiner.combine(splat(carry, local[0].lanes), local);
      this.#sweep(strip, this.#line, running, present);
      k.if(phase.eq(Phase.scanOrTotal), () => this.#save(own, strip, present(running)));
    };

    k.if(load("u32", note).eq(Progress.scanned), () => k.return());
    k.if(phase.eq(Phase.fold), () => {
      this.#forEachStrip(origin, fold);
      k.return();
    });
    if (reduces) {
      this.#forEachStrip(origin, total);
      return;
    }
    const hasCarry = k.let(
      "hasCarry",
      follows
        .not()
        .or(phase.eq(Phase.scanRest))
        .or(loadAtomic(note.sub(4)).eq(Progress.scanned)),
    );
    k.if(
      hasCarry,
      () => this.#forEachStrip(origin, scan),
      () => this.#forEachStrip(origin, total),
    );
    k.storeAtomic(note, select(hasCarry, u32(Progress.scanned), Progress.totalled));
  }
}

const write: Schedule<ScanVariant>["write"] = (k, variant) => new ScanWriter(k, variant).write();

export const scanSchedule: Schedule<ScanVariant> = { name: "scan", write };
export const reduceSchedule: Schedule<ScanVariant> = { name: "reduce", write };
