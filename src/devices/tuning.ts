/**
 * Every threshold, with its reason. Figures are from an AMD EPYC (Zen 3) and an H100. Only those marked "rounding" can change a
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
  /** A mask's copy takes one byte an element, and at any size saves most of the time. */
  mostRepackedMask: 2 ** 27,
  /** Where a mask chooses rows this long, writing only those beats rewriting every row. */
  maskedRow: 16,
  /** A GPU sorts a line up to this long in one launch. Of longer ones it sorts only a shortlist... */
  shortlistedLine: 4096,
  /** ...if at most one in this many is wanted, and there are enough keys to repay the further launches. */
  shortlistedShare: 64,
  shortlistedKeys: 2 ** 20,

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
  /** ...and converting one 16-bit float, and working out a costly formula for one element. */
  halfNanos: 0.15,
  costlyFormulaNanos: 0.6,
  /** ...and starting and ending one segment, whose length the core cannot predict. */
  segmentNanos: 4,

  /** Rows up to this long become a single vector, in a kernel made for that length. */
  shortRow: 8,
  /** A picked row of whole cache lines is unrolled up to this length. Embeddings often are, and gain about 15%. */
  unrolledRowBytes: 512,
  /** From this length a row is copied by the engine's memmove, whose wider vectors then repay the call. */
  bulkCopyBytes: 1024,
  /** How many columns a tile takes when an operand is read across its rows, so that its cache lines get reused. */
  transposedColumns: 16,
  /** The same for a gather or a scatter. It is the number of lines in one set of the nearest cache... */
  crossedColumns: 8,
  /** ...and gains only if steps are multiples of this, and so meet in few sets, or a row spans this many pages. */
  aliasedStep: 1024,
  crossedPages: 1536,
  /** From this many rows that share a few indices, following those once repays it. */
  leastBandRows: 16,
  /** A scatter turns this much of each column at a time, which is enough to be prefetched... */
  scatteredBandBytes: 1024,
  /** ...and if that is all of it, one thread has the whole job, which past this size is better divided among owners. */
  loneBandBytes: 2 ** 21,
  /** A gather writes the rows that it turns bit by bit, and more would drive one another from the cache. */
  gatheredBandRows: 32,
  /** Elements of 8 bytes and more gain so little from turning that longer rows are better written in order. */
  turnedRowBytes: 2048,
  /** Threads that divide a row among them each get at least this much, or they would share prefetched lines. */
  leastColumnBytes: 512,
  /** Columns that each have places of their own are taken in strips that wide, once the places cover this much... */
  strippedBytes: 2 ** 24,
  /** ...if a strip's are few enough to stay in the cache and its table of pages. */
  stripBytes: 2 ** 21,

  /** A scatter that cannot be split by position is split by destination if its rows are this long. */
  ownedRowBytes: 64,
  /** Past this many owners, reading every index is most of the work. */
  mostOwners: 8,
  /** Owners take turns by blocks of 2^this bytes, which spreads a skewed index among them. */
  ownedBlockShift: 12,
  /** How many updates an owner sorts out at a time. Sorting has no branch to mispredict, and applying no check. */
  ownedBatch: 512,
  /** So many single updates to a target this large are partitioned first. At 4 MiB that took 1.2 times as long. */
  partitionedUpdates: 2 ** 20,
  partitionedBytes: 2 ** 25,
  /** A part fits the second-level cache, unless there would be more parts than lists that can be written at once. */
  partBytes: 2 ** 17,
  mostParts: 256,
  /** The updates in a tile, and the tiles in a round. The lists of one round are all the scratch memory. */
  partitionTileUpdates: 2 ** 17,
  partitionTiles: 32,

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

  /** A row of a mask up to this long is tested as a single vector. */
  shortMaskRow: 16,
  /** With this many of 64 elements chosen, shuffling whole vectors beats visiting the chosen one by one. */
  denseMaskCount: 14,

  /** Insertion beats a radix sort up to about this many entries for each of its passes. */
  insertedForPass: 14,
  /** If less than one in this many of a line is wanted, candidates are selected, at least so many between sorts. */
  selectedShare: 8,
  leastCandidates: 8,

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
  /** Jobs of up to this much work may be quicker alone, and are tried both ways for a stretch of this much. */
  briefNanos: 500_000,
  trialNanos: 2_500_000,
  /** A job's own work before its first trial, and between trials once they agree, when they cost about 2% on 8 cores. */
  firstTrialNanos: 3_000_000,
  rarestTrialNanos: 500_000_000,
  /** Alone must take less than this share of the time, so that noise does not send the workers away. */
  aloneShare: 0.95,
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

  // GPUs.

  /** Rounding: about this many threads keep a large card busy. Below it, kernels are kept simple. */
  fullGrid: 2 ** 17,
  /** A thread loads this much before it uses any, which hides the memory's latency... */
  bytesInFlight: 32,
  /** ...in at most this many steps. */
  mostSteps: 8,
  /** A map or a portable scan this long repays launches for its last few elements, so that the rest move in vectors. */
  splitTail: 2 ** 22,
  /** Offsets and counts below this take 32 bits. The margin is for those of threads that are past the end. */
  narrowOffsets: 2 ** 31 - 2 ** 22,

  /** Rounding: each thread of a scan takes a run of this many bytes, which spreads the cost of joining runs... */
  runBytes: 128,
  /** Rounding: ...within these lengths, which bound the size of the code. */
  shortestRun: 4,
  longestRun: 64,
  costlyRun: 32,
  /** Rounding: a portable scan takes runs this long and no stage. With a stage it took 1.3 to 1.6 times as long. */
  directRunBytes: 64,
  /** Rounding: the cache moves this much at once, so rows from this long need no stage either. */
  sectorBytes: 32,
  /** Rounding: whether scans are shaped for teams in hardware even where there are none, which only tests gain from. */
  assumesTeams: false,
  /** Rounding: where no group may wait, one takes a whole line if it has this few tiles, to spare two launches... */
  sweptTiles: 4,
  /** Rounding: ...or if one tile from every line comes to this much, which keeps a large card's memory busy. */
  sweptBytes: 2 ** 23,
  /** Rounding: where float64 is emulated, a thread takes a piece of a line this long. */
  emulatedPiece: 32,
  /** A lone thread takes about a second for this much emulated work, and a browser resets a GPU after a few. */
  longestEmulatedLine: 2 ** 14,
  /** Rounding: in a small scan, lines up to this long get one thread each. */
  serialLine: 16,
  /** A thread that goes in order fetches this many steps at once. */
  serialBatch: 4,
  /** Rounding: the tiles of a long line form a tree with up to this many children a node, and this many a lane. */
  treeChildren: 32,
  treeShare: 4,
  /** How many tiles ahead a scan of so few lines prefetches. It gains 3%; from 256 on, the cache has lost them again. */
  prefetchLead: 64,
  prefetchedChains: 4,
  /** With a state this small, this many groups of a scan fit side by side before their registers spill. */
  leanStateBytes: 12,
  scanningGroups: 5,

  /** Rounding: up to this many updates that may meet are made one after another, sooner than they could be sorted. */
  serialUpdates: 48,
  /** A table of claims has at most this many entries for each update. Sparser overwrites are sorted. */
  claimsForUpdate: 16,
  /** From this many updates for each place, claims beat even racing writes, which the cache takes one at a time. */
  crowdedUpdates: 16,
  /** The bytes of keys that each thread sorts. */
  sortedBytes: 64,
  /** Left alone, the compiler takes so many registers that only two such groups run side by side. */
  sortingGroups: 3,
  /** Rounding: how many sorted updates one thread applies. With short rows it takes one sector of keys. */
  runChunk: 32,
  thinRunChunk: 8,
  wideRunRow: 16,
  /** How many elements of those it fetches at once. */
  runLanes: 16,
  /** From this many elements in long rows, sorting the rows beats an atomic for every element. */
  sortedRowElements: 2 ** 25,

  /** How many of a mask's elements each lane fetches at once, when counting and when moving. */
  countedSteps: 16,
  compactedSteps: 8,
  /** The most elements of a mask for one team. */
  longestSpan: 2048,

  /** Uploads go in pieces of this size, as large as each of CUDA's two pinned blocks. Smaller ones stay in the host's cache, and larger ones need fewer waits. */
  stagedBytes: 2 ** 21,
  /** The scalars that stay on the card for reuse. */
  keptConstants: 256,
  /** After this many launches that could have failed, the host looks, which keeps their list bounded. */
  mostUnverified: 2 ** 14,
  /** `synchronize` asks on every turn of the event loop for this long, and then once a millisecond. */
  eagerWaitMilliseconds: 20,

  /** WebGPU is handed this many launches at once, unless the program yields sooner. A submission costs about five. */
  batchedLaunches: 32,
  /** For each pipeline. Making one costs about two launches, and the passes of a sort alternate between buffers. */
  keptBindGroups: 16,
  /** Reads up to this size reuse their buffers. With new ones a tiny download took 2.3 ms on an H200, and not 0.65. */
  keptStagingBytes: 2 ** 16,
  /** Before WebGPU is asked for a new buffer, idle ones beyond this many bytes are destroyed. */
  idleBufferBytes: 2 ** 28,
};
