/**
 * Every threshold, with its reason. Figures are from an AMD EPYC (Zen 3). Only those marked "rounding" can change a
 * result's bits, and none of them depends on the machine.
 */
export const tuning = {
  // How operators choose among primitives.

  /** Past this many elements of a target for each update, gathering the touched ones beats visiting them all. */
  sparseTargetRatio: 6,
  /** Rows at least this long, with elements at least this far apart, take a cache line for each element. */
  scatteredRow: 16,
  /** Past this many elements a row-major copy saves little, and takes room that the call may need. */
  mostRepacked: 2 ** 23,
  /** Where a mask chooses rows this long, writing only those beats rewriting every row. */
  maskedRow: 16,

  // The CPU.

  /** A tile is about this much work: far more than claiming it, and little enough for a late thread to find some. */
  tileNanos: 3000,
  /** Rounding: past this many tiles they grow instead, which keeps per-tile bookkeeping bounded. */
  mostTiles: 1024,
  /** Below this much work, handing tiles to another core costs more than it saves. */
  threadedNanos: 5000,
  /** Estimates of work: streaming one byte, and visiting one element or row that no vector can cover. */
  byteNanos: 0.02,
  stepNanos: 0.5,

  /** Rows up to this long become a single vector, in a kernel made for that length. */
  shortRow: 8,
  /** A picked row of whole cache lines is unrolled up to this length. Embeddings often are, and gain about 15%. */
  unrolledRowBytes: 512,
  /** From this length a row is copied by the engine's memmove, whose wider vectors then repay the call. */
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
  /** Rounding: how many neighbouring columns count as one such piece. */
  scanPieceColumns: 32,
  /** Rounding: a costly combiner takes about this many ordinary steps, and its chunks are that much shorter. */
  costlySteps: 8,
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

  /** From these sizes, copying through Node's Buffer repays making one: if the ends are aligned alike, and if not. */
  nativeCopyBytes: 8192,
  misalignedCopyBytes: 512,

  /** A storage this large foretells calls worth sharing. */
  workerStartBytes: 2 ** 20,
  /** An idle worker watches for the next call this long. A sleeping one would miss most of a short call. */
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

  /** What the objects around a storage weigh, so that many tiny storages count too. */
  storageOverheadBytes: 1024,
  /**
   * Undisposed results held before evicting. Within the last-level cache, a loop that never disposes writes and evicts
   * warm memory, and its garbage dies young; at 160 MiB such a loop took twice as long.
   */
  heapBudget: 16 * 2 ** 20,
};
