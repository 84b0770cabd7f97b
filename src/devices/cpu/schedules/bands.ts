/**
 * Gathers and scatters whose indices pick columns, the same ones in every row. The kernel follows a few of them, and
 * then takes those columns down a band of rows. If one operand is transposed, it moves blocks and turns them in registers.
 */
import type { Loop } from "../../../core/loops.ts";
import { range } from "../../../core/shape.ts";
import type { KernelBuilder } from "../../../kernel/builder.ts";
import { shuffle, type Value } from "../../../kernel/ir.ts";
import { type Stream, stepsOf } from "../../streams.ts";
import { tuning } from "../../tuning.ts";
import type { Schedule } from "../kernels.ts";
import { enterIndexedNest, type IndexedVariant, Lookups } from "./indexed-kernel.ts";
import { type Place, placesAlong, readElement, repeatPlaces, TURNED_SIDE } from "./lanes.ts";
import { Cursor, cover, type Pointers, u32, walk } from "./nest.ts";
import { type Elementwise, lanesPerRegister, writeVector } from "./row.ts";

export interface Bands {
  readonly columns: Loop;
  readonly rows: Loop;
  /** The rows in one block, in one band, and at least in one tile. */
  readonly height: number;
  readonly bandRows: number;
  readonly tileRows: number;
}

/** The loops to take in bands, if that gains. The streams are `operands` and then the indices, which move one of those. */
export function bandsOf(loops: readonly Loop[], operands: readonly Stream[], moved: number): Bands | undefined {
  const [{ width }, isScatter] = [operands[moved], moved === 0];
  const sharesIndices = ({ role, strides }: Loop): boolean =>
    role === "free" && strides.slice(operands.length).every((stride) => stride === 0);
  const [down, along] = [moved, 1 - moved].map((i) =>
    loops.find(({ strides }) => Math.abs(strides[i]) === operands[i].width),
  );
  if (down && along && down !== along && sharesIndices(down) && down.size >= TURNED_SIDE) {
    const keepsOrder = along.role === "free" || along === loops.findLast(({ role }) => role === "ordered");
    const bandRows = isScatter ? tuning.scatteredBandBytes / width : tuning.gatheredBandRows;
    const gains = isScatter
      ? down.size > bandRows || stepsOf(loops) * width <= tuning.loneBandBytes
      : width <= 4 || along.size * width <= tuning.turnedRowBytes;
    if (keepsOrder && gains) return { columns: along, rows: down, height: TURNED_SIDE, bandRows, tileRows: bandRows };
  }

  const [rows, columns] = loops.slice(-2);
  const arePicksFew = columns && !sharesIndices(columns) && columns.size <= tuning.shortRow;
  return arePicksFew && sharesIndices(rows) && rows.size >= tuning.leastBandRows
    ? { columns, rows, height: 1, bandRows: rows.size, tileRows: tuning.gatheredBandRows }
    : undefined;
}

/** The two innermost loops are the columns and the rows. The first extra is the rows in a band. */
export interface BandVariant extends IndexedVariant {
  readonly height: number;
}

/** Each stream's places in a block, column by column. */
type Block = readonly (readonly Place[][])[];

/** Columns may meet, so each is written before the next is read. */
function scatterBlock(k: KernelBuilder, work: Elementwise, block: Block): void {
  const [targets] = block;
  const height = targets[0].length;
  const inputs = work.dtypes.map((dtype, i) =>
    i > 0 && height > 1 ? k.variables("block", readElement(dtype, block[i].flat())) : undefined,
  );
  for (const column of targets.keys()) {
    const lanes = range(height).map((row) => column * height + row);
    const held = inputs.map((element) => element?.map((part) => shuffle([part], lanes)));
    writeVector(k, work, (i) => block[i][column], held);
  }
}

function write(k: KernelBuilder, variant: BandVariant): void {
  const { work, moved } = variant;
  const nest = enterIndexedNest(k, variant);
  const lookups = new Lookups(k, variant, nest, 1);
  const [columns, rows] = nest.spans.slice(-2);
  // Two registers for each row of a block leave half of them free for turning it.
  const widest = Math.min(2 * lanesPerRegister(work.dtypes), tuning.shortRow);

  const descend = (top: Pointers, width: number, count: Value): void => {
    const shifts = range(width).map((column) => {
      const pointers = top.with(moved, u32(0)).map((at, i) => at.add(columns.strides[i].mul(column)));
      return k.let("shift", lookups.followOrFault(pointers)[moved]);
    });
    cover(k, { count, strides: rows.strides }, top.slice(0, work.dtypes.length), [variant.height, 1], (at, height) => {
      const block = at.map((corner, i) => {
        const [step, down] = [columns.strides[i], rows.strides[i]];
        if (i === moved) return shifts.map((shift) => placesAlong(corner.add(shift), down, height));
        const places = repeatPlaces(placesAlong(corner, step, width), down, height);
        return range(width).map((column) => places.filter((_, lane) => lane % width === column));
      });
      if (moved === 0) scatterBlock(k, work, block);
      else writeVector(k, work, (i) => block[i].flat());
    });
  };
  new Cursor(k, rows, nest.origin).sweepUpTo(nest.extra("bandRows", 0), (band, count) =>
    walk(k, nest.spans.slice(0, -2), band, (plane) =>
      cover(k, columns, plane, [widest, 1], (top, width) => descend(top, width, count)),
    ),
  );
}

export const bandSchedule: Schedule<BandVariant> = { name: "bands", write };
