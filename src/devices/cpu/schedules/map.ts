/** The map primitive: a formula applied to every element. */
import { type Loop, planLoops } from "../../../core/loops.ts";
import type { Launch, MapTask } from "../../device.ts";
import { type Stream, streamOf, stridesOf } from "../../streams.ts";
import { tuning } from "../../tuning.ts";
import { Job } from "../job.ts";
import type { Schedule } from "../kernels.ts";
import type { Runtime } from "../runtime.ts";
import { chooseBlocks, isRegular, streamingNanos } from "../tiling.ts";
import { placesAlong, repeatPlaces, TURNED_SIDE } from "./lanes.ts";
import { cover, enterNest, type LoopForm, nestForm, vectorForm, walk } from "./nest.ts";
import { type Elementwise, elementwise, lanesPerRegister, writeRow, writeVector } from "./row.ts";

interface Variant {
  readonly work: Elementwise;
  readonly nest: readonly LoopForm[];
  /** How many rows go into one vector, if short rows are being packed or an operand is being transposed. */
  readonly rowsAtOnce: number | undefined;
}

const schedule: Schedule<Variant> = {
  name: "map",
  write(k, { work, nest, rowsAtOnce }) {
    const { origin, spans } = enterNest(
      k,
      nest,
      work.dtypes.map((_, i) => (i === 0 ? "output" : "input")),
    );
    const row = spans[spans.length - 1];
    if (rowsAtOnce === undefined) {
      walk(k, spans.slice(0, -1), origin, (pointers) => writeRow(k, work, row, pointers));
      return;
    }
    const rows = spans[spans.length - 2];
    walk(k, spans.slice(0, -2), origin, (plane) => {
      cover(k, rows, plane, [rowsAtOnce, 1], (starts, count) => {
        cover(k, row, starts, [TURNED_SIDE, 1], (pointers, lanes) => {
          writeVector(k, work, (i) =>
            repeatPlaces(placesAlong(pointers[i], row.strides[i], lanes), rows.strides[i], count),
          );
        });
      });
    });
  },
};

/** Whether short rows lie close enough in every stream for several to be loaded together and shuffled. */
function canPack([rows, row]: readonly Loop[], streams: readonly Stream[]): boolean {
  if (row === undefined || row.size > tuning.shortRow || Math.abs(rows.strides[0]) !== row.size * streams[0].width)
    return false;
  return streams.every(
    ({ width }, i) => isRegular(row.strides[i], width) && Math.abs(rows.strides[i]) <= (row.size + 1) * width,
  );
}

/** The outer loop along which a stream runs through memory, if the innermost one makes it jump. */
function crossingLoop(loops: readonly Loop[], streams: readonly Stream[]): Loop | undefined {
  const row = loops[loops.length - 1];
  const jumping = streams.findIndex((_, i) => !isRegular(row.strides[i], streams[i].width));
  const strideOf = ({ strides }: Loop): number => Math.abs(strides[jumping]) || Infinity;
  const finest = loops.reduce((best, loop) => (strideOf(loop) < strideOf(best) ? loop : best), row);
  return finest === row ? undefined : finest;
}

function rowsFor(
  loops: readonly Loop[],
  streams: readonly Stream[],
  work: Elementwise,
  rowForm: LoopForm,
  isCrossed: boolean,
): Omit<Variant, "work"> {
  const [rows, row] = loops.slice(-2);
  if (canPack([rows, row], streams)) {
    // Enough rows to fill whole registers, and at least two of those.
    const [register, lowestBit] = [lanesPerRegister(work.dtypes), row.size & -row.size];
    const filling = Math.max(register / lowestBit, 1);
    const rowsAtOnce = filling * row.size > register ? filling : 2 * filling;
    return { nest: nestForm(loops, { size: undefined, strides: rows.strides }, rowForm), rowsAtOnce };
  }
  if (isCrossed) return { nest: nestForm(loops, vectorForm(rows, streams), rowForm), rowsAtOnce: TURNED_SIDE };
  return { nest: nestForm(loops, rowForm), rowsAtOnce: undefined };
}

export function prepareMap(runtime: Runtime, { output, inputs, formula }: MapTask): Launch {
  const operands = [output, ...inputs];
  const streams = operands.map(streamOf);
  let loops = planLoops(output.shape, stridesOf(streams), () => "free");
  const row = loops[loops.length - 1];
  const crossing = crossingLoop(loops, streams);
  if (crossing) loops = [...loops.filter((loop) => loop !== crossing && loop !== row), crossing, row];

  const work = elementwise(
    operands.map(({ dtype }) => dtype),
    formula,
    false,
    row,
  );
  const rowForm = vectorForm(row, streams, loops.length > 1 ? tuning.shortRow : 0);
  const kernel = runtime.kernels.get(schedule, {
    work,
    ...rowsFor(loops, streams, work, rowForm, crossing !== undefined),
  });

  const nanos = streamingNanos(streams, loops) + (formula.isCostly ? tuning.costlyFormulaNanos : 0);
  const isWhole = (loop: Loop): boolean => loop === row && rowForm.size !== undefined;
  const blocks = chooseBlocks(loops, { nanos, isWhole, columns: crossing && tuning.transposedColumns });
  const job = new Job(runtime, kernel, { streams, loops, blocks }, nanos);
  return (frame) => job.launch(frame);
}
