/**
 * The compact primitive. One pass counts each tile's chosen elements, which tells every tile where its own go; the
 * next moves them. The counts are the only scratch memory.
 */
import { widthOf } from "../../../core/dtype.ts";
import { type Loop, planLoops } from "../../../core/loops.ts";
import { contiguousStrides } from "../../../core/shape.ts";
import {
  applyCountRule,
  type CompactAction,
  type CompactTask,
  type Frame,
  type Launch,
  type Operand,
} from "../../device.ts";
import { counterOf, type Stream, streamOf, stridesOf } from "../../streams.ts";
import { tuning } from "../../tuning.ts";
import { Job } from "../job.ts";
import { TILE_NOTES } from "../memory/map.ts";
import type { Runtime } from "../runtime.ts";
import { chooseBlocks, streamingNanos } from "../tiling.ts";
import { counting, locating, type MaskVariant, moving } from "./compact-kernels.ts";
import { nestForm, vectorForm } from "./nest.ts";
import { prepareTable } from "./shuffles.ts";

/** The streams after the mask's: the chosen elements or their positions, and the packed ones, which stand still. */
function streamsOf(action: CompactAction, { shape }: CompactTask["mask"]): Stream[] {
  if (action.kind === "count") return [];
  const still = shape.map(() => 0);
  const packed = action.kind === "place" ? streamOf(action.packed) : { ...counterOf(still), slot: action.packed };
  return [
    action.kind === "locate" ? counterOf(contiguousStrides(shape)) : streamOf(action.values),
    { ...packed, strides: still },
  ];
}

const COUNT = new BigInt64Array(1);
const COUNT_BYTES = new Uint8Array(COUNT.buffer);

function writeCount({ storage: slot, offset }: Operand, count: number, frame: Frame): void {
  const view = frame[slot.index];
  COUNT[0] = BigInt(count);
  view.storage.write((view.offset + offset) * slot.width, COUNT_BYTES);
}

export function prepareCompact(runtime: Runtime, { mask, action, count: rule }: CompactTask): Launch {
  const streams = [streamOf(mask), ...streamsOf(action, mask)];
  const loops = planLoops(mask.shape, stridesOf(streams), () => (action.kind === "count" ? "free" : "ordered"));
  const row = loops[loops.length - 1];
  const longest = loops.length > 1 ? tuning.shortMaskRow : 0;
  const nanos = streamingNanos(streams, loops) + (action.kind === "locate" ? tuning.stepNanos / 2 : 0);
  const blocks = chooseBlocks(loops, { nanos, isWhole: (loop) => loop === row && row.size <= longest });
  const variantOf = (nest: readonly Loop[]): MaskVariant => ({
    mask: mask.dtype,
    nest: nestForm(nest, vectorForm(nest[nest.length - 1], streams, longest)),
  });

  const maskOnly = {
    streams: streams.slice(0, 1),
    loops: loops.map((loop) => ({ ...loop, strides: loop.strides.slice(0, 1) })),
    blocks,
  };
  const countKernel = runtime.kernels.get(counting, variantOf(maskOnly.loops));
  const counter = new Job(runtime, countKernel, maskOnly, streamingNanos(maskOnly.streams, maskOnly.loops));

  let actor: Job | undefined;
  if (action.kind === "locate") {
    const kernel = runtime.kernels.get(locating, { ...variantOf(loops), rank: action.shape.length });
    actor = new Job(runtime, kernel, { streams, loops, blocks }, nanos, action.shape.slice(1));
  } else if (action.kind !== "count") {
    const width = widthOf(action.values.dtype);
    const step = action.kind === "place" ? action.packed.strides[0] * width : width;
    if (width <= 8) prepareTable(runtime.arena, action.kind, width);
    const kernel = runtime.kernels.get(moving, {
      ...variantOf(loops),
      direction: action.kind,
      width,
      isTight: step === width,
    });
    actor = new Job(runtime, kernel, { streams, loops, blocks }, nanos, [step]);
  }

  const { words } = runtime.arena;
  return (frame) => {
    counter.launch(frame);
    let total = 0;
    for (let note = TILE_NOTES / 4, last = note + counter.tiles; note <= last; note++) {
      const count = note < last ? words[note] : 0;
      words[note] = total;
      total += count;
    }
    applyCountRule(rule, total, frame);
    if (action.kind === "count" && action.total) writeCount(action.total, total, frame);
    else if (total > 0) actor?.launch(frame);
  };
}
