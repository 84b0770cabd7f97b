/**
 * A scatter into a target far larger than the cache, in two passes. In the first, each tile deals its updates into one
 * list for each part of the target. In the second, each part takes its lists in the tiles' order, and so is updated
 * while it is in the cache, by one thread, and in order.
 *
 * A list is a chain of blocks. An entry is an address and then a value, and a block's last holds the next block's address.
 */

import { widthOf } from "../../../core/dtype.ts";
import { singleStep } from "../../../core/loops.ts";
import { powerAbove } from "../../../core/shape.ts";
import type { KernelBuilder } from "../../../kernel/builder.ts";
import { integerType, load, type Value } from "../../../kernel/ir.ts";
import type { Frame, Launch, Workspace } from "../../device.ts";
import { counterOf, type Stream } from "../../streams.ts";
import { tuning } from "../../tuning.ts";
import { Job } from "../job.ts";
import type { Schedule } from "../kernels.ts";
import { PHASE } from "../memory/map.ts";
import type { Runtime } from "../runtime.ts";
import { type Tiling, tileCount } from "../tiling.ts";
import { type IndexedVariant, Lookups } from "./indexed-kernel.ts";
import { placeAt } from "./lanes.ts";
import { Cursor, enterNest, inGroups, nestForm, type Pointers, u32, walk } from "./nest.ts";
import { type Elementwise, writeVector } from "./row.ts";

const BLOCK_BYTES = 1024;

const entryBytes = ({ dtypes }: Elementwise): number => 2 * Math.max(widthOf(dtypes[1]), 4);
const isLink = (entry: Value, bytes: number): Value =>
  entry
    .add(bytes)
    .and(BLOCK_BYTES - 1)
    .eq(0);

/** A tile's memory holds where each of its lists ends, then each list's first block, then the blocks to be added. */
function listsAt(k: KernelBuilder, start: Value, parts: Value): { ends: Value; blocks: Value } {
  const ends = k.let("ends", start);
  return {
    ends,
    blocks: k.let(
      "blocks",
      ends
        .add(parts.mul(4))
        .add(BLOCK_BYTES - 1)
        .and(-BLOCK_BYTES),
    ),
  };
}

/** The last stream is the workspace. The first extras are those of `Partition`. */
const dealing: Schedule<IndexedVariant> = {
  name: "partition",
  write(k, variant) {
    const { work, lookups } = variant;
    const nest = enterNest(k, variant.nest, ["output", "input", ...lookups.map(() => "index"), "lists"]);
    const [parts, shift, tileBytes, roundTiles] = ["parts", "shift", "tileBytes", "roundTiles"].map(nest.extra);
    const follower = new Lookups(k, variant, nest, 4);
    const { ends, blocks } = listsAt(
      k,
      nest.origin[nest.origin.length - 1].add(nest.tile.rem(roundTiles).mul(tileBytes)),
      parts,
    );
    const [bytes, valueType] = [entryBytes(work), integerType(widthOf(work.dtypes[1]), false)];

    new Cursor(k, { count: parts, strides: [u32(4), u32(BLOCK_BYTES)] }, [ends, blocks]).sweep(1, ([end, block]) =>
      k.store(end, block),
    );
    const spare = k.variable("spare", blocks.add(parts.mul(BLOCK_BYTES)));
    const lastPart = k.let("lastPart", parts.sub(1));
    const deal = (group: readonly Pointers[]): void => {
      const updates = group.map((pointers) => {
        const [address, value] = follower.followOrFault(pointers);
        return k.variables("update", [
          address,
          load(valueType, value),
          ends.add(address.shr(shift).and(lastPart).mul(4)),
        ]);
      });
      for (const [address, value, end] of updates) {
        const entry = k.variable("entry", load("u32", end));
        k.if(isLink(entry, bytes), () => {
          k.store(entry, spare);
          k.setAll([entry, spare], [spare, spare.add(BLOCK_BYTES)]);
        });
        k.store(entry, address);
        k.store(entry.add(bytes / 2), value);
        k.store(end, entry.add(bytes));
      }
    };
    walk(k, nest.spans.slice(0, -1), nest.origin, (start) =>
      inGroups(new Cursor(k, nest.spans[nest.spans.length - 1], start), deal),
    );
  },
};

/** A tile is a part. The phase is the number of tiles whose lists there are. */
const applying: Schedule<{ readonly work: Elementwise; readonly nest: IndexedVariant["nest"] }> = {
  name: "scatter",
  write(k, { work, nest: forms }) {
    const { tile: part, origin, extra } = enterNest(k, forms, ["lists"]);
    const [parts, tileBytes, bytes] = [extra("parts", 0), extra("tileBytes", 2), entryBytes(work)];
    new Cursor(k, { count: load("u32", u32(PHASE)), strides: [tileBytes] }, origin).sweep(1, ([start]) => {
      const { ends, blocks } = listsAt(k, start, parts);
      const end = k.let("end", load("u32", ends.add(part.mul(4))));
      const entry = k.variable("entry", blocks.add(part.mul(BLOCK_BYTES)));
      k.while(entry.ne(end), () => {
        k.if(isLink(entry, bytes), () => k.set(entry, load("u32", entry)));
        const link = k.let("link", entry.or(BLOCK_BYTES - 1).sub(bytes - 1));
        // The blocks of a list lie in order, so its end is the lower of these only in its last block.
        const stop = k.let("stop", link.min(end));
        inGroups(
          new Cursor(k, { count: stop.sub(entry).shr(Math.log2(bytes)), strides: [u32(bytes)] }, [entry]),
          (group) => {
            const addresses = k.variables(
              "address",
              group.map(([at]) => load("u32", at)),
            );
            for (const [i, [at]] of group.entries())
              writeVector(k, work, (stream) => placeAt(stream === 0 ? addresses[i] : at.add(bytes / 2)));
          },
        );
        k.set(entry, stop);
      });
    });
  },
};

export interface Partition {
  /** A scatter with one input of at most 8 bytes, whose tiles are in the order of its updates. */
  readonly variant: IndexedVariant;
  readonly extras: readonly number[];
  readonly tiling: Tiling;
  readonly targetBytes: number;
  /** Throws the error for the first bad index. */
  onFault(frame: Frame): void;
}

export function preparePartition(
  runtime: Runtime,
  { variant, extras, tiling, targetBytes, onFault }: Partition,
  workspace: Workspace,
): Launch {
  const shift = Math.ceil(Math.log2(Math.max(tuning.partBytes, targetBytes / tuning.mostParts)));
  const parts = powerAbove(targetBytes / 2 ** shift);
  const tileUpdates = tiling.blocks.reduce((a, b) => a * b);
  const blockCount = Math.ceil(tileUpdates / (BLOCK_BYTES / entryBytes(variant.work) - 1)) + parts;
  const tileBytes = 4 * parts + (blockCount + 1) * BLOCK_BYTES;
  const tiles = tileCount(tiling);
  const roundTiles = Math.min(tiles, tuning.partitionTiles);
  const numbers = [parts, shift, tileBytes, roundTiles];

  const lists: Stream = { ...counterOf([]), slot: workspace(roundTiles * tileBytes) };
  const loops = tiling.loops.map((loop) => ({ ...loop, strides: [...loop.strides, 0] }));
  const nest = variant.nest.map(({ strides }) => ({ size: undefined, strides: [...strides, 0] }));
  const dealer = new Job(
    runtime,
    runtime.kernels.get(dealing, { ...variant, nest }),
    { streams: [...tiling.streams, lists], loops, blocks: tiling.blocks },
    Infinity,
    [...numbers, ...extras],
  );
  const partLoops = [{ ...singleStep(1), size: parts }];
  const kernel = runtime.kernels.get(applying, { work: variant.work, nest: nestForm(partLoops) });
  const applier = new Job(runtime, kernel, { streams: [lists], loops: partLoops, blocks: [1] }, Infinity, numbers);

  return (frame) => {
    for (let first = 0; first < tiles; first += roundTiles) {
      const end = Math.min(first + roundTiles, tiles);
      dealer.bind(frame);
      dealer.run(first, end);
      if (dealer.hasFaulted) onFault(frame);
      applier.setPhase(end - first);
      applier.launch(frame);
    }
  };
}
