/** The scan and reduce primitives: which way the vectors lie, and whether the line is split among threads. */
import { type Loop, planLoops, singleStep } from "../../../core/loops.ts";
import { range } from "../../../core/shape.ts";
import { type Combiner, stateBytes } from "../../../kernel/combiners.ts";
import type { Launch, Operand, ScanTask } from "../../device.ts";
import { type Stream, stepsOf, streamOf, stridesOf } from "../../streams.ts";
import { tuning } from "../../tuning.ts";
import { Job } from "../job.ts";
import { CARRIES_BYTES, TILE_NOTES } from "../memory/map.ts";
import type { Runtime } from "../runtime.ts";
import { chooseBlocks, crosses, requireCountable, sharedColumns, streamingNanos } from "../tiling.ts";
import { nestForm, openForm, vectorForm } from "./nest.ts";
import { Phase, Progress, reduceSchedule, type ScanVariant, scanSchedule } from "./scan-kernel.ts";
import { FEW_LANES, type Pace, stripLengths } from "./sweep.ts";

/** A costly combiner is one long chain of dependent steps, and needs this many lanes to keep the core busy. */
const COSTLY_LANES = 8;

/**
 * What a vector's lanes hold:
 * - `columns`: neighbours in memory, where the line is an outer loop;
 * - `lines`: neighbouring lines, each of which runs through memory;
 * - `steps`: successive elements of one line.
 */
type Lanes = "columns" | "lines" | "steps";

/** The loops of a scan. The columns are the loop that the lanes take, and a single step if they take the line. */
interface Arrangement {
  readonly lanes: Lanes;
  readonly outer: readonly Loop[];
  readonly line: Loop;
  readonly columns: Loop;
}

function prefersLines(
  { grouping, isCostly, identity, displaces, unmasked }: Combiner,
  line: Loop,
  lines: Loop,
  reduces: boolean,
): boolean {
  if (isCostly || grouping === "serial" || line.size === 1) return true;
  if (lines.size < FEW_LANES) return false;
  // An operand whose neighbours in memory are in the next line would be fetched once for each line.
  if (line.strides.some((stride, i) => crosses(stride, [lines.strides[i]]))) return true;
  if (identity[0].type === "i64") return false;
  // Long lines that rarely change, or that can be totalled in any order, are quicker alone.
  return line.size < 4 * tuning.leastVectorLine || !(displaces || unmasked || reduces);
}

function arrange(loops: readonly Loop[], combiner: Combiner, reduces: boolean): Arrangement {
  const line = loops.find(({ role }) => role === "kept") as Loop;
  const others = loops.filter((loop) => loop !== line);
  const [outer, columns] = [others.slice(0, -1), others[others.length - 1]];
  if (line !== loops[loops.length - 1]) return { lanes: "columns", outer, line, columns };
  if (columns && prefersLines(combiner, line, columns, reduces)) return { lanes: "lines", outer, line, columns };
  return { lanes: "steps", outer: others, line, columns: singleStep(line.strides.length) };
}

function paceFor({ grouping, identity, displaces, unmasked }: Combiner, length: number): Pace {
  if (length < tuning.leastVectorLine || grouping === "serial") return "single";
  // A 64-bit integer step takes one cycle, which two lanes cannot beat.
  return identity[0].type === "i64" && !displaces && !unmasked?.displaces ? "unrolled" : "vectors";
}

/** The length of a line's chunks, or undefined if it stays whole. It depends on the layout alone. */
function chunkLength(combiner: Combiner, { lanes, outer, line, columns }: Arrangement): number | undefined {
  if (combiner.grouping !== "exact" && combiner.grouping !== "rounded") return undefined;
  const lines = stepsOf(outer);
  if (lines * Math.ceil(columns.size / (lanes === "columns" ? tuning.scanPieceColumns : 1)) >= tuning.scanPieces)
    return undefined;
  const mostChunks = Math.min(tuning.mostTiles, CARRIES_BYTES / (columns.size * stateBytes(combiner))) / lines;
  const elements = tuning.scanChunk / (combiner.isCostly ? tuning.costlySteps : 1);
  const wanted = Math.max(elements / columns.size, line.size / Math.max(Math.floor(mostChunks), 1));
  const length = 16 * Math.ceil(wanted / 16);
  return line.size >= 3 * length ? length : undefined;
}

/** What the kernel knows of the line and the columns, and how it takes them. */
function vectorsFor(
  combiner: Combiner,
  { lanes, line, columns }: Arrangement,
  streams: readonly Stream[],
): Pick<ScanVariant, "nest" | "lengths" | "steps" | "pace"> {
  if (lanes === "steps") {
    return {
      nest: [vectorForm(line, streams), vectorForm(columns, streams, 1)],
      lengths: [1],
      steps: 1,
      pace: paceFor(combiner, line.size),
    };
  }
  if (combiner.isCostly) {
    return {
      nest: [openForm(line), vectorForm(columns, streams, COSTLY_LANES)],
      lengths: [COSTLY_LANES, 2, 1],
      steps: 1,
      pace: undefined,
    };
  }
  if (lanes === "columns") {
    const form = vectorForm(columns, streams, tuning.shortRow);
    return { nest: [openForm(line), form], lengths: stripLengths(combiner, form), steps: 1, pace: undefined };
  }
  // Short lines that lie end to end are built in whole, so that one load covers several.
  const isPacked =
    line.size <= tuning.shortRow && streams.every(({ width }, i) => Math.abs(columns.strides[i]) <= line.size * width);
  const form = isPacked ? { size: undefined, strides: columns.strides } : vectorForm(columns, streams, FEW_LANES);
  return {
    nest: [vectorForm(line, streams, tuning.shortRow), form],
    lengths: [FEW_LANES, 1],
    steps: FEW_LANES,
    pace: undefined,
  };
}

/** A line that runs backwards is followed by the one before it, so that the core's prefetcher sees a single run. */
function inOneDirection(operands: readonly Operand[], dim: number): readonly Operand[] {
  const [{ rank, strides }] = operands;
  const turn = (operand: Operand): Operand => range(dim).reduce((turned, outer) => turned.reverse(outer), operand);
  return dim === rank - 1 && strides[dim] === -1 ? operands.map(turn) : operands;
}

export function prepareScan(runtime: Runtime, { outputs, inputs, dim, combiner }: ScanTask, reduces: boolean): Launch {
  const streams = inOneDirection([...outputs, ...inputs], dim).map(streamOf);
  const planned = planLoops(outputs[0].shape, stridesOf(streams), (other) => (other === dim ? "kept" : "free"));
  requireCountable(stepsOf(planned));
  const cost = combiner.isCostly ? tuning.costlySteps : 1;
  const nanos = streamingNanos(streams, planned) + (cost * tuning.stepNanos) / 2;
  const arrangement = arrange(planned, combiner, reduces);
  const { lanes, outer, line, columns } = arrangement;
  const loops = [...outer, line, columns];

  const chunk = chunkLength(combiner, arrangement);
  const vectors = vectorsFor(combiner, arrangement, streams);
  const kernel = runtime.kernels.get(reduces ? reduceSchedule : scanSchedule, {
    ...vectors,
    nest: nestForm(loops, ...vectors.nest),
    work: { combiner, outputs: outputs.map(({ dtype }) => dtype), inputs: inputs.map(({ dtype }) => dtype) },
    reduces,
    isSplit: chunk !== undefined,
    isBanded: chunk === undefined && lanes === "columns" && columns.size > 16 && line.size > tuning.scanBandRows,
  });
  if (chunk !== undefined) {
    const blocks = [...outer.map(() => 1), chunk, columns.size];
    return launchInPhases(runtime, new Job(runtime, kernel, { streams, loops, blocks }, nanos), reduces);
  }

  const { width } = streams[streams.length - 1];
  const linesPerTile = columns.size >= 4 * COSTLY_LANES ? COSTLY_LANES : FEW_LANES;
  const blocks = chooseBlocks(loops, {
    nanos,
    isWhole: (loop) => loop === line || (loop === columns && vectors.nest[1].size !== undefined),
    columns:
      lanes === "columns"
        ? sharedColumns(columns.size, width * cost, stepsOf(outer), runtime.pool.threads)
        : linesPerTile,
  });
  const job = new Job(runtime, kernel, { streams, loops, blocks }, nanos, [
    tuning.scanBandRows,
    tuning.scanBandColumns,
  ]);
  return (frame) => job.launch(frame);
}

function launchInPhases({ arena: { words } }: Runtime, job: Job, reduces: boolean): Launch {
  const notes = words.subarray(TILE_NOTES / 4, TILE_NOTES / 4 + job.tiles);
  return (frame) => {
    notes.fill(Progress.pending);
    job.setPhase(Phase.scanOrTotal);
    job.launch(frame);
    const firstLeft = reduces ? 0 : notes.indexOf(Progress.totalled);
    if (firstLeft < 0) return;
    job.setPhase(Phase.fold);
    job.runInOrder(firstLeft);
    if (reduces) return;
    job.setPhase(Phase.scanRest);
    job.rerun(firstLeft);
  };
}
