// Ways to steer the CPU device from a test.
import { setTimeout } from "node:timers/promises";
import { tuning } from "../../src/devices/tuning.ts";
import * as sw from "../../src/index.ts";

const DEFAULTS = { ...tuning };

/** Thresholds so low that small tensors are tiled, threaded, split into chunks and divided among owners. */
export const TINY_THRESHOLDS = {
  tileNanos: 12,
  threadedNanos: 0,
  scatteredRow: 4,
  maskedRow: 3,
  bulkCopyBytes: 64,
  transposedColumns: 4,
  crossedColumns: 2,
  aliasedStep: 4,
  scatteredBandBytes: 48,
  gatheredBandRows: 5,
  leastBandRows: 2,
  leastColumnBytes: 16,
  strippedBytes: 512,
  stripBytes: 512,
  partitionedUpdates: 300,
  partitionedBytes: 256,
  partBytes: 128,
  partitionTileUpdates: 300,
  partitionTiles: 2,
  ownedBlockShift: 5,
  ownedBatch: 7,
  scanChunk: 48,
  scanBandRows: 3,
  scanBandColumns: 24,
};

/** Sets the threads and the thresholds, and waits until every worker is there to take part. */
export async function useEngine(threads, thresholds = {}) {
  // Workers are never sent away for being slow, or they would go untested.
  Object.assign(tuning, DEFAULTS, { stallAllowanceMilliseconds: Infinity, aloneShare: 0 }, thresholds);
  sw.configure({ threads });
  sw.zeros([2 ** 20]).dispose();
  while (sw.info().workersStarted < threads - 1) await setTimeout(5);
}
