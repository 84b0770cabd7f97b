/** The scan and reduce primitives: which way the vectors lie, and whether the line is split among threads. */
import { type Loop, planLoops } from "../../../core/loops.ts";
import type { Combiner } from "../../../kernel/combiners.ts";
import type { Launch, ScanTask } from "../../device.ts";
import { Job } from "../job.ts";
import { CARRIES_BYTES, TILE_NOTES } from "../memory/map.ts";
import type { Runtime } from "../runtime.ts";
import {
  chooseBlocks,
  requireCountable,
  sharedColumns,
  stepsOf,
  streamingNanos,
  streamOf,
  stridesOf,
} from "../tiling.ts";
import { tuning } from "../tuning.ts";
import { nestForm, openForm, vectorForm } from "./nest.ts";
import { Phase, Progress, reduceSchedule, scanSchedule, stateBytes } from "./scan-kernel.ts";
import type { Pace } from "./sweep.ts";

/** Running states may fill half of the sixteen vector registers. */
const STRIP_BYTES = 128;
/** Lanes in a vector whose elements are fetched one by one, or whose combiner needs the registers for itself. */
const FEW_LANES = 4;
/** How many columns count as one piece of work that a thread can take. */
const COLUMNS_PER_PIECE = 32;
/** A costly combiner takes about this many ordinary steps. */
const COSTLY_STEPS = 8;

function paceFor({ grouping, identity, displaces }: Combiner, length: number): Pace {
  if (length < tuning.leastVectorLine || grouping === "serial") return "single";
  // A 64-bit integer step takes one cycle, which two lanes cannot beat.
  return identity[0].type === "i64" && !displaces ? "unrolled" : "vectors";
}

/** Whether to run several neighbouring lines side by side, one in each lane, or else one line at a time. */
function prefersLinesAsLanes(
  { grouping, isCostly, identity, displaces }: Combiner,
  line: Loop,
  lines: Loop,
  reduces: boolean,
): boolean {
  if (isCostly || grouping === "serial" || line.size === 1) return true;
  if (lines.size < FEW_LANES || identity[0].type === "i64") return false;
  // Long lines that rarely change, or that can be totalled in any order, are quicker alone.
  return line.size < 4 * tuning.leastVectorLine || !(displaces || reduces);
}

/** The length of a line's chunks, or undefined if it stays whole. It depends on the shape alone. */
function chunkLength(
  combiner: Combiner,
  lines: number,
  line: Loop,
  columns: Loop,
  perPiece: number,
): number | undefined {
  if (combiner.grouping !== "exact" && combiner.grouping !== "rounded") return undefined;
  if (lines * Math.ceil(columns.size / perPiece) >= tuning.scanPieces) return undefined;
  const mostChunks = Math.min(tuning.mostTiles, CARRIES_BYTES / (columns.size * stateBytes(combiner))) / lines;
  const elements = tuning.scanChunk / (combiner.isCostly ? COSTLY_STEPS : 1);
  const wanted = Math.max(elements / columns.size, line.size / Math.max(Math.floor(mostChunks), 1));
  const length = 16 * Math.ceil(wanted / 16);
  return line.size >= 3 * length ? length : undefined;
}

export function prepareScan(runtime: Runtime, { outputs, inputs, dim, combiner }: ScanTask, reduces: boolean): Launch {
  const streams = [...outputs, ...inputs].map(streamOf);
  const outer = planLoops(outputs[0].shape, stridesOf(streams), (other) => (other === dim ? "kept" : "free"));
  requireCountable(stepsOf(outer));
  const nanos = streamingNanos(streams, outer) + tuning.stepNanos * (combiner.isCostly ? COSTLY_STEPS : 0.5);
  const lineIndex = outer.findIndex(({ role }) => role === "kept");
  const [line] = outer.splice(lineIndex, 1);

  // Columns are the loop inside the line. Failing that, neighbouring lines may serve.
  const hasInnerColumns = lineIndex < outer.length;
  const hasColumns =
    hasInnerColumns || (outer.length > 0 && prefersLinesAsLanes(combiner, line, outer[outer.length - 1], reduces));
  const columns: Loop = hasColumns ? (outer.pop() as Loop) : { size: 1, strides: streams.map(() => 0), role: "free" };
  const loops = [...outer, line, columns];

  // Short lines that lie end to end are built in whole, so that one load covers several.
  const isBlocked = hasColumns && !hasInnerColumns && !combiner.isCostly;
  const lineForm =
    hasColumns && !isBlocked ? openForm(line) : vectorForm(line, streams, isBlocked ? tuning.shortRow : 0);
  const isPacked =
    lineForm.size !== undefined && streams.every(({ width }, i) => Math.abs(columns.strides[i]) <= line.size * width);
  const columnsForm = isPacked
    ? { size: undefined, strides: columns.strides }
    : vectorForm(columns, streams, combiner.isCostly || isBlocked ? FEW_LANES : tuning.shortRow);
  const isStrided = isBlocked || columnsForm.strides.includes(undefined);
  const widest =
    combiner.isCostly || isStrided
      ? FEW_LANES
      : Math.min(2 ** Math.floor(Math.log2(STRIP_BYTES / stateBytes(combiner))), 16);
  const chunk =
    lineForm.size !== undefined
      ? undefined
      : chunkLength(combiner, stepsOf(outer), line, columns, hasInnerColumns ? COLUMNS_PER_PIECE : 1);
  const isBanded = chunk === undefined && hasInnerColumns && columns.size > 16 && line.size > tuning.scanBandRows;

  const kernel = runtime.kernels.get(reduces ? reduceSchedule : scanSchedule, {
    work: { combiner, outputs: outputs.map(({ dtype }) => dtype), inputs: inputs.map(({ dtype }) => dtype) },
    nest: nestForm(loops, lineForm, columnsForm),
    reduces,
    isSplit: chunk !== undefined,
    isBanded,
    lengths: [widest, FEW_LANES, 1],
    steps: isBlocked ? FEW_LANES : 1,
    pace: hasColumns ? undefined : paceFor(combiner, line.size),
  });

  if (chunk !== undefined) {
    const blocks = [...outer.map(() => 1), chunk, columns.size];
    return launchInPhases(runtime, new Job(runtime, kernel, { streams, loops, blocks }, nanos), reduces);
  }
  const shared = sharedColumns(
    columns.size,
    streams[streams.length - 1].width * (combiner.isCostly ? COSTLY_STEPS : 1),
    stepsOf(outer),
    runtime.pool.threads,
  );
  const blocks = chooseBlocks(loops, {
    nanos,
    isWhole: (loop) => loop === line || (loop === columns && columnsForm.size !== undefined),
    columns: hasInnerColumns ? shared : FEW_LANES,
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
    if (!reduces && !notes.includes(Progress.totalled)) return;
    job.setPhase(Phase.fold);
    job.runInOrder();
    if (reduces) return;
    job.setPhase(Phase.scanRest);
    job.run();
  };
}
