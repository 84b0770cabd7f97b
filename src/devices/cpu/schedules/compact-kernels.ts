/** The kernels of compaction. They read the mask, which is stream 0, as words of 64 bits. */
import { type DType, widthOf } from "../../../core/dtype.ts";
import { range } from "../../../core/shape.ts";
import { divisorOf, unravel } from "../../../kernel/bounds.ts";
import type { KernelBuilder } from "../../../kernel/builder.ts";
import { add, isNonzero, storedType } from "../../../kernel/element.ts";
import { constant, integerType, load, select, sizeOf, type Value } from "../../../kernel/ir.ts";
import { tuning } from "../../tuning.ts";
import type { Schedule } from "../kernels.ts";
import { TILE_NOTES } from "../memory/map.ts";
import { VECTOR_BYTES } from "../wasm/registers.ts";
import { foldLanes, placesAlong, readElement } from "./lanes.ts";
import { Cursor, cover, enterNest, type LoopForm, type Nest, type Pointers, u32, walk } from "./nest.ts";
import { type Direction, NOWHERE, shuffleLanes, tableAddress } from "./shuffles.ts";

const WORD = 64;

/** A tile's note holds its count after the first pass, and then the count of all the tiles before it. */
const noteOf = (tile: Value): Value => tile.mul(4).add(TILE_NOTES);

/** How many of the mask's elements are tested at once. */
const groupFor = (stride: Value): number => (stride.literal === undefined ? 8 : 16);

function bitsAt(dtype: DType, address: Value, stride: Value, lanes: number): Value {
  return isNonzero(readElement(dtype, placesAlong(address, stride, lanes)))
    .bitmask()
    .to("u64");
}

/** Calls `visit` for each stretch of up to 64 elements, with a bit set for each one that stream 0 chooses. */
function forEachWord(
  k: KernelBuilder,
  nest: Nest,
  dtype: DType,
  visit: (bits: Value, pointers: Pointers, length: Value) => void,
): void {
  const row = nest.spans[nest.spans.length - 1];
  const [stride] = row.strides;
  const group = groupFor(stride);

  walk(k, nest.spans.slice(0, -1), nest.origin, (start) => {
    if (row.count.literal !== undefined) {
      visit(k.variable("bits", bitsAt(dtype, start[0], stride, Number(row.count.literal))), start, row.count);
      return;
    }
    new Cursor(k, row, start).sweepUpTo(WORD, (pointers, length) => {
      const [mask] = pointers;
      const bits = k.variable("bits", constant("u64", 0));
      const readInPieces = (): void => {
        const weight = k.variable("weight", constant("u64", 1));
        cover(k, { count: length, strides: [stride] }, [mask], [group, 1], ([at], lanes) => {
          k.setAll([bits, weight], [bits.or(bitsAt(dtype, at, stride, lanes).mul(weight)), weight.shl(lanes)]);
        });
      };
      const readWhole = (): void => {
        const groups = range(WORD / group).map((i) =>
          bitsAt(dtype, mask.add(stride.mul(i * group)), stride, group).shl(i * group),
        );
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

export interface MaskVariant {
  readonly mask: DType;
  readonly nest: readonly LoopForm[];
}

/** Counts long runs of the mask in lanes as wide as its elements, 255 vectors at a time so that no lane overflows. */
function countByLanes(k: KernelBuilder, dtype: DType, cursor: Cursor, stride: Value, chosen: Value): void {
  const type = integerType(sizeOf(storedType(dtype)), false);
  const [lanes, vectors] = [VECTOR_BYTES / sizeOf(type), 4];
  const group = lanes * vectors;
  k.while(cursor.left.ge(4 * group), () => {
    const length = k.let("length", cursor.left.and(-group).min(group * Math.floor(255 / vectors)));
    const zeros = k.variable("zeros", constant(type, 0, lanes));
    new Cursor(k, { count: length, strides: [stride] }, cursor.pointers).sweep(group, ([at]) => {
      const isSet = (i: number): Value =>
        isNonzero(readElement(dtype, placesAlong(at.add(stride.mul(i * lanes)), stride, lanes)));
      k.set(
        zeros,
        zeros.sub(
          range(vectors)
            .map((i) => select(isSet(i), zeros.like(0), -1))
            .reduce((a, b) => a.add(b)),
        ),
      );
    });
    const [sums] = foldLanes([zeros.to("u32")], 1, add);
    k.set(chosen, chosen.add(length).sub(sums));
    cursor.advance(length);
  });
}

export const counting: Schedule<MaskVariant> = {
  name: "count",
  write(k, { mask, nest: forms }) {
    const { tile, origin, spans } = enterNest(k, forms, ["mask"]);
    const row = spans[spans.length - 1];
    const [stride] = row.strides;
    const chosen = k.variable("chosen", u32(0));
    walk(k, spans.slice(0, -1), origin, (start) => {
      const cursor =
        row.count.literal === undefined && stride.literal === widthOf(mask) ? new Cursor(k, row, start) : undefined;
      if (cursor) countByLanes(k, mask, cursor, stride, chosen);
      cover(
        k,
        { count: cursor?.left ?? row.count, strides: [stride] },
        cursor?.pointers ?? start,
        [groupFor(stride), 1],
        ([at], lanes) => {
          k.set(chosen, chosen.add(bitsAt(mask, at, stride, lanes).popcnt().to("u32")));
        },
      );
    });
    k.store(noteOf(tile), chosen);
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
export const moving: Schedule<
  MaskVariant & { readonly direction: Direction; readonly width: number; readonly isTight: boolean }
> = {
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
      if (!isTight || width > 8 || row.strides[1].literal !== width || length.literal !== undefined) return oneByOne();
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
export const locating: Schedule<MaskVariant & { readonly rank: number }> = {
  name: "locate",
  write(k, { mask, nest: forms, rank }) {
    const nest = enterNest(k, forms, ["mask", "position", "packed"]);
    const sizes = range(rank - 1).map((i) => divisorOf(k, nest.extra("size", i)));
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
