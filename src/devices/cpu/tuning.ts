/**
 * Every threshold of the CPU device, with its reason. Figures are from an AMD EPYC (Zen 3). Only the three marked
 * "rounding" can change a result's bits, and none of those depends on the machine.
 */
export const tuning = {
  /** A tile is about this much work: claiming and entering one costs 50 ns, and a late thread can still find some. */
  tileNanos: 3000,
  /** Past this many tiles they grow instead, which keeps per-tile bookkeeping bounded. */
  mostTiles: 1024,
  /** Below this much work, handing tiles to another core costs more than it saves. */
  threadedNanos: 5000,
  /** Estimates of work: streaming one byte, and visiting one element or row that no vector can cover. */
  byteNanos: 0.02,
  stepNanos: 0.5,

  /** Rows up to this long become a single vector, in a kernel made for that length. */
  shortRow: 8,
  /** A picked row of whole cache lines is unrolled up to this length. Embeddings often are, and a loop costs them 40%. */
  unrolledRowBytes: 512,
  /** From this length a row is copied by the engine's memmove, whose call costs 10 ns and whose vectors are wider. */
  bulkCopyBytes: 1024,
  /** How many columns a tile takes when an operand is read across its rows, so that its cache lines get reused. */
  transposedColumns: 16,
  /** Threads that divide a row among them each get at least this much, or they would share prefetched lines. */
  leastColumnBytes: 512,

  /** A scatter that cannot be split by position is split by destination if its rows are this long... */
  ownedRowBytes: 64,
  /** ...or if its target is this large, so that cache misses outweigh every thread reading every index. */
  ownedTargetBytes: 2 ** 25,
  /** Past this many owners, reading every index is most of the work. */
  mostOwners: 8,
  /** Owners take turns by blocks of 2^this bytes, which spreads a skewed index among them. */
  ownedBlockShift: 12,
  /** How many updates an owner sorts out at a time. Sorting has no branch to mispredict, and applying no check. */
  ownedBatch: 512,

  /** Rounding: a scan with fewer independent pieces than this also splits the scanned dimension. */
  scanPieces: 8,
  /** Rounding: the elements in one chunk of such a scan. */
  scanChunk: 4096,
  /** Rounding: a line shorter than this is scanned one element at a time. */
  leastVectorLine: 16,
  /** A scan down wide rows takes this many rows between saving and restoring its running values. */
  scanBandRows: 8,
  /** ...and at most this many columns in a tile, so that those values stay in the first-level cache. */
  scanBandColumns: 1024,

  /** With this many of 64 elements chosen, shuffling whole vectors beats visiting the chosen one by one. */
  denseMaskCount: 14,

  /** A storage this large foretells calls worth sharing. */
  workerStartBytes: 2 ** 20,
  /** An idle worker watches for the next call this long. Waking a sleeping one takes 50 µs. */
  workerSpinMilliseconds: 0.3,
  /** The caller waits this long for a tile that a worker holds before it gives up its core. */
  callerSpinMilliseconds: 0.1,
  /** How much of the time that workers have saved counts in their favour. One stall is a time slice, up to 4 ms. */
  helpMemoryMilliseconds: 30,
  /** How much time sharing calls may cost, beyond that, before the workers are rested. */
  stallAllowanceMilliseconds: 4,
  /** On a machine that stays busy, the allowance is lost once in this time, which is under 2%. */
  longestRestMilliseconds: 250,
  /** A worker is taken for dead once it has kept the caller this long, plus this many times the caller's own share. */
  lostWorkerMilliseconds: 10_000,
  lostWorkerFactor: 20,

  /**
   * Undisposed results held before evicting. Within the last-level cache, a loop that never disposes writes and evicts
   * warm memory, and its garbage dies young; at 160 MiB such a loop took twice as long.
   */
  heapBudget: 16 * 2 ** 20,
};
