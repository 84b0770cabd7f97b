/** What the CPU device needs from Node. Its modules are loaded on first use, which keeps the import quick. */
import type { Cores, WorkerHandle, WorkerSetup } from "../cpu/threads/board.ts";
import { cpuQuota, readFile } from "./quota.node.ts";
import workerScript from "./worker.node.ts?script";

export { copyInto, copyOf } from "./bytes.node.ts";

/** Why no worker could share memory, if so. */
export const threadObstacle: string | undefined = undefined;
export const canBlock = true;

/** `onFailure` is called from the event loop, so never during a call. Node needs no `url`. */
export function startWorker(
  setup: WorkerSetup,
  onFailure: (reason: string) => void,
  _url: string | undefined,
): WorkerHandle {
  const { Worker } = process.getBuiltinModule("node:worker_threads");
  // The application's flags and preloads are not meant for this script.
  const worker = new Worker(workerScript, { eval: true, workerData: setup, execArgv: [], env: {} });
  worker.on("error", ({ message }) => onFailure(message)).unref();
  return worker;
}

export function availableCores(): Cores {
  const cores = process.getBuiltinModule("node:os").availableParallelism();
  const quota = cpuQuota(readFile);
  if (quota <= cores) return { count: Math.max(1, Math.floor(quota)), limit: `the container's quota is ${quota} CPUs` };
  return { count: cores, limit: `this process may use ${cores} ${cores === 1 ? "core" : "cores"}` };
}
