/** The fixed regions at the start of WebAssembly's memory, as byte addresses. One job runs at a time and owns them. */

export const PAGE_BYTES = 2 ** 16;
export const MAX_PAGES = 2 ** 16;

export const MAX_THREADS = 64;
export const MAX_TILES = 2 ** 15;

/** A word that a kernel sets on meeting a bad index. */
export const FAULT = 0;
/** A word that tells a kernel with several passes which one to run. */
export const PHASE = 64;
/** The job's addresses, sizes and strides. */
export const PARAMETERS = 128;
/** Byte shuffles for packing the chosen lanes of a vector. */
export const SHUFFLES = 2 ** 14;
/** A word for each tile. */
export const TILE_NOTES = PAGE_BYTES;
/** What the chunks of a split scan hand on to each other. */
export const CARRIES = TILE_NOTES + 4 * MAX_TILES;
export const CARRIES_BYTES = 2 ** 20;
/** A block for each thread's own use. */
export const SCRATCH = CARRIES + CARRIES_BYTES;
export const SCRATCH_BYTES = 2 ** 16;

export const HEAP_START = SCRATCH + MAX_THREADS * SCRATCH_BYTES;
