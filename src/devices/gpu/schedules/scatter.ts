/** The scatter primitive: how updates that may meet in one place are kept in order. */
import { counterDType, widthOf } from "../../../core/dtype.ts";
import { type Loop, planLoops, singleStep } from "../../../core/loops.ts";
import { literal, type Update } from "../../../kernel/formulas.ts";
import type { Launch, Operand, ScatterTask } from "../../device.ts";
import { type Stream, stepsOf, streamOf, stridesOf } from "../../streams.ts";
import { tuning } from "../../tuning.ts";
import { byAlignment, inSequence, type Runtime } from "../runtime.ts";
import type { Scratch } from "../scratch.ts";
import type { Schedule } from "../spec.ts";
import { hasAtomic } from "./atomics.ts";
import { Lookups } from "./lookups.ts";
import { prepareMap } from "./map.ts";
import { axesOf, portOf, tablePort } from "./ports.ts";
import { layOut, prepareRuns } from "./runs.ts";
import { claimSchedule, placeSchedule, type ScatterSpec, scatterSchedule, type TableSpec } from "./scatter-kernels.ts";
import { prepareRadixSort } from "./sort.ts";
import { byLanes, groupsOf, lanesFor, spreadOf, walkOf } from "./walk.ts";

/** A loop's stride in a contiguous array over `loops`, or 0 if it is not one of them. */
function strideAmong(loops: readonly Loop[], loop: Loop): number {
  return loops.includes(loop) ? stepsOf(loops.slice(loops.indexOf(loop) + 1)) : 0;
}

class Scatter {
  /**
   * Updates can meet along the loops of `updates`, where the target stands still. Of the others, the indices change
   * along `lines` and stand still along `rows`.
   */
  readonly updates: readonly Loop[];
  readonly lines: readonly Loop[];
  readonly rows: readonly Loop[];
  readonly lookups: Lookups;

  readonly #streams: readonly Stream[];
  readonly #loops: readonly Loop[];
  readonly #update: Update | undefined;

  constructor(
    private readonly runtime: Runtime,
    { target, inputs, update }: ScatterTask,
    private readonly scratch: Scratch,
  ) {
    const { base } = target;
    this.lookups = new Lookups(target);
    this.#streams = [base, ...inputs].map(streamOf);
    this.#update = update;
    const strides = stridesOf([...this.#streams, ...this.lookups.streams]);
    this.#loops = planLoops(base.shape, strides, (dim) => (base.strides[dim] === 0 ? "ordered" : "free"));
    const free = this.#loops.filter(({ role }) => role === "free");
    this.updates = this.#loops.filter(({ role }) => role === "ordered");
    this.rows = free.filter((loop) => this.lookups.standStillAlong(loop));
    this.lines = free.filter((loop) => !this.lookups.standStillAlong(loop));
  }

  /** Whether all the updates that can meet carry the same value. */
  get isFill(): boolean {
    return this.updates.every(({ strides }) => strides[1] === 0);
  }

  /** A thread for each update, in any order. */
  atOnce(): Launch {
    return this.#apply(this.#loops, undefined, undefined);
  }

  /** A thread for each set of updates that can meet, which it makes one after another. */
  inOrder(): Launch {
    return this.#apply(
      this.#loops.filter((loop) => !this.updates.includes(loop)),
      this.updates,
      undefined,
    );
  }

  /** For overwriting. A table finds the last update to each place, and only those are made. */
  byClaims(): Launch {
    const { runtime, scratch, lookups, lines } = this;
    const claims = scratch.take(counterDType(stepsOf(this.updates)), [stepsOf(lines), lookups.placeCount]);
    const strideOf = (loop: Loop): number => strideAmong(lines, loop) * lookups.placeCount;
    return inSequence([
      prepareMap(runtime, { output: claims, inputs: [], formula: literal(claims.dtype, 0) }),
      this.#fill(claimSchedule, claims, strideOf),
      this.#apply(this.#withTable(this.#loops, claims, strideOf), undefined, claims),
    ]);
  }

  /** Each line's updates are sorted by place, and then applied run by run. */
  bySorting(): Launch {
    const { runtime, scratch, lookups, lines, updates } = this;
    const places = scratch.take(counterDType(lookups.placeCount + 1), [stepsOf(lines), stepsOf(updates)]);
    const listing = this.#fill(placeSchedule, places, (loop) => strideAmong([...lines, ...updates], loop));
    const sorted = prepareRadixSort(runtime, places, Math.ceil(Math.log2(Math.max(lookups.placeCount, 2))), scratch);
    const [target, ...inputs] = this.#streams.map((stream, i) => layOut(stream, i, this));
    const applying = prepareRuns(runtime, { ...target, updates: lookups.axes }, inputs, this.#update, sorted, scratch);
    return inSequence([listing, sorted.launch, applying]);
  }

  /** Adds a table's two streams to the loops. */
  #withTable(loops: readonly Loop[], { dtype }: Operand, strideOf: (loop: Loop) => number): Loop[] {
    return loops.map((loop) => ({
      ...loop,
      strides: loop.strides.toSpliced(
        this.#streams.length,
        0,
        strideOf(loop) * widthOf(dtype),
        strideAmong(this.updates, loop),
      ),
    }));
  }

  /** Fills a table from the indices alone, a row counting as one update. */
  #fill(schedule: Schedule<TableSpec>, table: Operand, strideOf: (loop: Loop) => number): Launch {
    const loops = this.#withTable(
      this.#loops.filter((loop) => !this.rows.includes(loop)),
      table,
      strideOf,
    );
    const spread = spreadOf(loops, this.lookups.streams[0].width);
    const spec = {
      spread,
      lookups: this.lookups.specs(loops),
      table: tablePort(table),
      tableStream: this.#streams.length,
    };
    return this.runtime.prepare(schedule, spec, groupsOf(spread), this.lookups.verdicts);
  }

  #apply(given: readonly Loop[], sequence: readonly Loop[] | undefined, claims: Operand | undefined): Launch {
    const { runtime, lookups } = this;
    const [streams, update] = [this.#streams, this.#update];
    const streamCount = streams.length + lookups.streams.length;
    const parallel = given.length > 0 ? given : [singleStep(streamCount)];
    const loops = [...(sequence ?? []), ...parallel];
    const axes = streams.map((_, i) => [...(i === 0 ? lookups.axes : []), ...axesOf(loops, i)]);
    const inner = parallel[parallel.length - 1];
    const takesVectors = inner.role === "free" && lookups.standStillAlong(inner) && !(update && !sequence);

    return byAlignment(streams, (phases) => {
      const lanes = takesVectors ? lanesFor(streams[0], axes[0], streams, stepsOf(parallel), phases) : 1;
      const [target, ...inputs] = streams.map((stream, i) => portOf(stream, axes[i], lanes, phases));
      const spread = spreadOf(byLanes(parallel, lanes), sequence ? Infinity : lanes * streams[0].width);
      const spec: ScatterSpec = {
        spread,
        sequence: sequence && { walk: walkOf(sequence, streamCount), steps: tuning.serialBatch },
        lookups: lookups.specs(loops),
        target,
        inputs,
        update,
        claims: claims && tablePort(claims),
      };
      return runtime.prepare(scatterSchedule, spec, groupsOf(spread), lookups.verdicts);
    });
  }
}

export function prepareScatter(runtime: Runtime, task: ScatterTask, scratch: Scratch): Launch {
  const { update, target } = task;
  const { isPortable } = runtime.backend;
  // Without float atomics or whole stores, giving up the order would gain nothing.
  const isDeterministic = runtime.isDeterministic || isPortable;
  const scatter = new Scatter(runtime, task, scratch);
  const [meeting, lines, row] = [scatter.updates, scatter.lines, scatter.rows].map(stepsOf);

  const { placeCount } = scatter.lookups;
  const isCrowded = meeting >= Math.max(tuning.crowdedUpdates * placeCount, 8 * tuning.fullGrid);
  if (update === undefined && (scatter.isFill || !(isDeterministic || isCrowded))) return scatter.atOnce();
  const hasManyRows = row >= tuning.wideRunRow && meeting * lines * row >= tuning.sortedRowElements;
  if (update && hasAtomic(update, target.base.dtype, isDeterministic, isPortable) && !hasManyRows)
    return scatter.atOnce();
  if (meeting <= tuning.serialUpdates || lines * row >= tuning.fullGrid) return scatter.inOrder();
  const isDense = placeCount <= tuning.claimsForUpdate * meeting;
  return update === undefined && isDense ? scatter.byClaims() : scatter.bySorting();
}
