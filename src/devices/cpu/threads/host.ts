/** What the pool needs from Node. Its modules are loaded on first use, which keeps the import quick. */
import type { WorkerSetup } from "./board.ts";
import workerScript from "./worker.ts?script";

export interface WorkerHandle {
  terminate(): unknown;
}

/** `onFailure` is called from the event loop, so never during a call. */
export function startWorker(setup: WorkerSetup, onFailure: (error: Error) => void): WorkerHandle {
  const { Worker } = process.getBuiltinModule("node:worker_threads");
  // The application's flags and preloads are not meant for this script.
  const worker = new Worker(workerScript, { eval: true, workerData: setup, execArgv: [], env: {} });
  worker.on("error", onFailure).unref();
  return worker;
}

/** Returns a file's text, or undefined if it cannot be read. */
export type FileReader = (path: string) => string | undefined;

const readFile: FileReader = (path) => {
  try {
    return process.getBuiltinModule("node:fs").readFileSync(path, "utf8");
  } catch {
    return undefined;
  }
};

/** How many CPUs' worth of time Linux's control groups allow this process. Any group above its own may set the limit. */
export function cpuQuota(read: FileReader): number {
  let least = Infinity;
  for (const line of read("/proc/self/cgroup")?.split("\n") ?? []) {
    const [, controllers, group] = /^\d+:(|.*\bcpu\b.*?):(\/.*)$/.exec(line) ?? [];
    const names = group?.split("/").filter(Boolean) ?? [];
    for (let depth = 0; group !== undefined && depth <= names.length; depth++) {
      const folder = ["/sys/fs/cgroup", ...(controllers ? ["cpu"] : []), ...names.slice(0, depth)].join("/");
      const [time, period] = controllers
        ? [read(`${folder}/cpu.cfs_quota_us`), read(`${folder}/cpu.cfs_period_us`)]
        : (read(`${folder}/cpu.max`)?.split(" ") ?? []);
      // No limit is written as "max" or as -1.
      const cpus = Number(time) / Number(period);
      if (cpus > 0) least = Math.min(least, cpus);
    }
  }
  return least;
}

/** How many threads can run at once, and what sets that limit. */
export function availableCores(): { count: number; limit: string } {
  const cores = process.getBuiltinModule("node:os").availableParallelism();
  const quota = cpuQuota(readFile);
  if (quota <= cores) return { count: Math.max(1, Math.floor(quota)), limit: `the container's quota is ${quota} CPUs` };
  return { count: cores, limit: `this process may use ${cores} ${cores === 1 ? "core" : "cores"}` };
}
