/** A worker thread's whole program. */
import { BoundedCache } from "../../../core/cache.ts";
import {
  Board,
  EPOCH,
  FAILED,
  instantiate,
  KERNEL_ID,
  KERNEL_LENGTH,
  MEMORY_SIZE,
  SLEEPERS,
  STARTED,
  scratchOf,
  spinWhile,
  type TileRunner,
  type WorkerSetup,
} from "./board.ts";

export function serve(setup: WorkerSetup): never {
  const { memory, thread } = setup;
  const board = new Board(setup.threads, setup.buffer);
  const { words } = board;
  const kernels = new BoundedCache<number, TileRunner>(256);
  let memorySize = 0;

  function currentKernel(): TileRunner {
    if (memorySize !== words[MEMORY_SIZE]) {
      // Growing by nothing brings this thread's idea of the memory's size up to date.
      memory.grow(0);
      memorySize = words[MEMORY_SIZE];
    }
    const id = words[KERNEL_ID];
    return kernels.get(id) ?? kernels.set(id, instantiate(board.mailbox.slice(0, words[KERNEL_LENGTH]), memory));
  }

  function work(): void {
    let tile = board.claim(thread);
    if (tile < 0) return;
    let claimed = 1;
    try {
      const run = currentKernel();
      for (; ; claimed++) {
        run(tile, scratchOf(thread));
        tile = board.claim(thread);
        if (tile < 0) break;
      }
    } catch (error) {
      Atomics.store(words, FAILED, 1);
      throw error;
    } finally {
      board.report(claimed);
    }
  }

  Atomics.add(words, STARTED, 1);
  for (;;) {
    const epoch = Atomics.load(words, EPOCH);
    work();
    if (!spinWhile(words, EPOCH, epoch, setup.spinMilliseconds)) {
      Atomics.add(words, SLEEPERS, 1);
      Atomics.wait(words, EPOCH, epoch);
      Atomics.sub(words, SLEEPERS, 1);
    }
  }
}
