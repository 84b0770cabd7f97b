/**
 * The compact primitive. One pass counts each tile's chosen elements, which tells every tile where its own go; the
 * next moves them. Both read the mask as words of 64 bits, and the counts are the only scratch memory.
 */
import { type DType, widthOf } from "../../../core/dtype.ts";
import { type Loop, planLoops } from "../../../core/loops.ts";
import { contiguousStrides, range } from "../../../core/shape.ts";
import { unravel } from "../../../kernel/bounds.ts";
import type { KernelBuilder } from "../../../kernel/builder.ts";
import { isNonzero } from "../../../kernel/element.ts";
import { constant, integerType, load, select, type Value } from "../../../kernel/ir.ts";
import type { CompactAction, Compaction, CompactTask } from "../../device.ts";
import { Job } from "../job.ts";
import type { Schedule } from "../kernels.ts";
import { TILE_NOTES } from "../memory/map.ts";
import type { Runtime } from "../runtime.ts";
import { chooseBlocks, counterOf, type Stream, streamingNanos, streamOf, stridesOf } from "../tiling.ts";
import { tuning } from "../tuning.ts";
import { VECTOR_BYTES } from "../wasm/registers.ts";
import { placesAlong, readElement } from "./lanes.ts";
import {
  Cursor,
  cover,
  enterNest,
  type LoopForm,
  type Nest,
  nestForm,
  type Pointers,
  u32,
  vectorForm,
  walk,
} from "./nest.ts";
import { type Direction, NOWHERE, prepareTable, shuffleLanes, tableAddress } from "./shuffles.ts";

const WORD = 64;

/** A tile's note holds its count after the first pass, and then the count of all the tiles before it. */
const noteOf = (tile: Value): Value => tile.mul(4).add(TILE_NOTES);

/** Calls `visit` for each stretch of up to 64 elements, with a bit set for each one that stream 0 chooses. */
function forEachWord(
  k: KernelBuilder,
  nest: Nest,
  dtype: DType,
  visit: (bits: Value, pointers: Pointers, length: Value) => void,
): void {
  const row = nest.spans[nest.spans.length - 1];
  const [stride] = row.strides;
  const group = stride.literal === undefined ? 8 : 16;
  const bitsAt = (address: Value, lanes: number): Value =>
    isNonzero(readElement(dtype, placesAlong(address, stride, lanes)))
      .bitmask()
      .to("u64");

  walk(k, nest.spans.slice(0, -1), nest.origin, (start) => {
    if (row.count.literal !== undefined) {
      visit(k.variable("bits", bitsAt(start[0], Number(row.count.literal))), start, row.count);
      return;
    }
    new Cursor(k, row, start).sweepUpTo(WORD, (pointers, length) => {
      const [mask] = pointers;
      const bits = k.variable("bits", constant("u64", 0));
      const readInPieces = (): void => {
        const weight = k.variable("weight", constant("u64", 1));
        cover(k, { count: length, strides: [stride] }, [mask], [group, 1], ([at], lanes) => {
          k.setAll([bits, weight], [bits.or(bitsAt(at, lanes).mul(weight)), weight.shl(lanes)]);
        });
      };
      const readWhole = (): void => {
        const groups = range(WORD / group).map((i) => bitsAt(mask.add(stride.mul(i * group)), group).shl(i * group));
        k.set(
          bits,
          groups.reduce((a, b) => a.or(b)),
        );
      };
      if (stride.literal === 1) k.if(length.eq(WORD), readWhole, readInPieces);
      else readInPieces();
      visit(bits, pointers, length);
    });
  });
}

function forEachBit(k: KernelBuilder, bits: Value, visit: (place: Value) => void): void {
  k.while(bits.ne(0), () => {
    visit(bits.ctz().to("u32"));
    k.set(bits, bits.and(bits.sub(1)));
  });
}

interface Variant {
  readonly mask: DType;
  readonly nest: readonly LoopForm[];
}

const counting: Schedule<Variant> = {
  name: "count",
  write(k, variant) {
    const nest = enterNest(k, variant.nest, ["mask"]);
    const chosen = k.variable("chosen", u32(0));
    forEachWord(k, nest, variant.mask, (bits) => k.set(chosen, chosen.add(bits.popcnt().to("u32"))));
    k.store(noteOf(nest.tile), chosen);
  },
};

/** Moves the chosen ones of 64 neighbouring elements a vector at a time. It touches a vector past the packed ones. */
function shuffleWord(
  k: KernelBuilder,
  direction: Direction,
  width: number,
  bits: Value,
  values: Value,
  packed: Value,
): void {
  const lanes = shuffleLanes(width);
  const bytes = lanes * width;
  const groups = 4;
  const cursor = new Cursor(k, { count: u32(WORD / lanes), strides: [u32(bytes)] }, [values]);
  cursor.sweep(groups, () => {
    for (const i of range(groups)) {
      const [at] = cursor.ahead(i);
      const chosen = k.let(
        "chosen",
        bits
          .shr(i * lanes)
          .to("u32")
          .and(2 ** lanes - 1),
      );
      const pattern = load("u8", chosen.mul(VECTOR_BYTES).add(tableAddress(direction, width)), bytes);
      if (direction === "select") k.store(packed, load("u8", at, bytes).swizzle(pattern));
      else k.store(at, select(pattern.eq(NOWHERE), load("u8", at, bytes), load("u8", packed, bytes).swizzle(pattern)));
      k.set(packed, packed.add(chosen.popcnt().mul(width)));
    }
    k.set(bits, bits.shr(groups * lanes));
  });
}

/** The one extra is the stride of the packed elements, unless they are known to be neighbours. */
const moving: Schedule<Variant & { readonly direction: Direction; readonly width: number; readonly isTight: boolean }> =
  {
    name: "compact",
    write(k, { mask, nest: forms, direction, width, isTight }) {
      const nest = enterNest(k, forms, ["mask", "values", "packed"]);
      const row = nest.spans[nest.spans.length - 1];
      const step = isTight ? u32(width) : nest.extra("packedStride", 0);
      const [packed, end] = [0, 4].map((next) =>
        k.variable("packed", nest.origin[2].add(load("u32", noteOf(nest.tile).add(next)).mul(step))),
      );
      const move = (to: Value, from: Value): void =>
        k.store(to, load(integerType(Math.min(width, 8), false), from, Math.ceil(width / 8)));

      forEachWord(k, nest, mask, (bits, [, values], length) => {
        const oneByOne = (): void => {
          forEachBit(k, bits, (place) => {
            const at = values.add(place.mul(row.strides[1]));
            if (direction === "select") move(packed, at);
            else move(at, packed);
            k.set(packed, packed.add(step));
          });
        };
        if (!isTight || width > 8 || row.strides[1].literal !== width || length.literal !== undefined)
          return oneByOne();
        const count = bits.popcnt().to("u32");
        // Past `end` lie another tile's elements, or another tensor.
        const hasRoom = end.sub(packed).ge(count.mul(width).add(VECTOR_BYTES));
        const isDense = count.ge(tuning.denseMaskCount * (width === 8 ? 2 : 1));
        k.if(
          isDense.and(length.eq(WORD)).and(hasRoom),
          () => shuffleWord(k, direction, width, bits, values, packed),
          oneByOne,
        );
      });
    },
  };

/** The extras are the sizes of all dimensions but the first. */
const locating: Schedule<Variant & { readonly rank: number }> = {
  name: "locate",
  write(k, { mask, nest: forms, rank }) {
    const nest = enterNest(k, forms, ["mask", "position", "packed"]);
    const sizes = range(rank - 1).map((i) => nest.extra("size", i));
    const packed = k.variable("packed", nest.origin[2].add(load("u32", noteOf(nest.tile)).mul(8 * rank)));
    forEachWord(k, nest, mask, (bits, [, position]) => {
      forEachBit(k, bits, (place) => {
        k.storeAll(
          unravel(position.add(place), sizes).map((coordinate, i) => ({
            address: packed.add(8 * i),
            value: coordinate.to("i64"),
          })),
        );
        k.set(packed, packed.add(8 * rank));
      });
    });
  },
};

/** The streams after the mask's: the chosen elements or their positions, and the packed ones, which stand still. */
function streamsOf(action: CompactAction, { shape }: CompactTask["mask"]): Stream[] {
  if (action.kind === "count") return [];
  const still = shape.map(() => 0);
  const packed = action.kind === "place" ? streamOf(action.packed) : { slot: action.packed, offset: 0, width: 1 };
  return [
    action.kind === "locate" ? counterOf(contiguousStrides(shape)) : streamOf(action.values),
    { ...packed, strides: still },
  ];
}

export function prepareCompact(runtime: Runtime, { mask, action }: CompactTask): Compaction {
  const streams = [streamOf(mask), ...streamsOf(action, mask)];
  const loops = planLoops(mask.shape, stridesOf(streams), () => (action.kind === "count" ? "free" : "ordered"));
  const row = loops[loops.length - 1];
  const longest = loops.length > 1 ? tuning.shortRow : 0;
  const nanos = streamingNanos(streams, loops) + (action.kind === "locate" ? tuning.stepNanos / 2 : 0);
  const blocks = chooseBlocks(loops, { nanos, isWhole: (loop) => loop === row && row.size <= longest });
  const variantOf = (nest: readonly Loop[]): Variant => ({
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
  return {
    count(frame) {
      counter.launch(frame);
      let total = 0;
      for (let note = TILE_NOTES / 4, last = note + counter.tiles; note <= last; note++) {
        const count = note < last ? words[note] : 0;
        words[note] = total;
        total += count;
      }
      return total;
    },
    act: (frame) => actor?.launch(frame),
  };
}
