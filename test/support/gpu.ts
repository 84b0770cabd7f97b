// Ways to steer a GPU from a test.
import { tuning } from "../../src/devices/tuning.ts";
import * as sw from "../../src/index.ts";

const DEFAULTS = { ...tuning };

/** Thresholds so low that small tensors take vectors, tiles, trees of several levels, and sorts of several tiles. */
export const TINY_GPU_THRESHOLDS = {
  shortlistedLine: 4,
  shortlistedShare: 2,
  shortlistedKeys: 0,
  fullGrid: 200,
  splitTail: 100,
  runBytes: 16,
  directRunBytes: 16,
  assumesTeams: true,
  shortestRun: 1,
  serialLine: 1,
  treeChildren: 2,
  sweptTiles: 2,
  emulatedPiece: 3,
  prefetchLead: 1,
  serialUpdates: 2,
  claimsForUpdate: 1,
  sortedBytes: 8,
  runChunk: 4,
  thinRunChunk: 2,
  wideRunRow: 4,
  sortedRowElements: 100,
  countedSteps: 2,
  compactedSteps: 1,
  longestSpan: 64,
};

export async function useGpu(device, thresholds = {}) {
  await sw.init(device);
  Object.assign(tuning, DEFAULTS, thresholds);
  // Changing a setting discards the plans that were made under other thresholds.
  for (const deterministic of [false, true]) sw.configure({ deterministic });
}

/** Whether this machine can run the tests that need a real card. */
export function canOpen(device) {
  return sw.init(device).then(
    () => true,
    (error) => (/was not found|finds no card/.test(error.message) ? false : Promise.reject(error)),
  );
}

export const isSoftware = (device) => /llvmpipe|swiftshader/i.test(sw.info().cards[device]);

/** The thresholds under which every operator is checked, each with its share of the runs. */
export const GPU_SETTINGS = [
  { name: "default thresholds", thresholds: {}, runs: 5 },
  { name: "tiny thresholds", thresholds: TINY_GPU_THRESHOLDS, runs: 15 },
  { name: "64-bit offsets", thresholds: { ...TINY_GPU_THRESHOLDS, narrowOffsets: 0 }, runs: 4 },
];
