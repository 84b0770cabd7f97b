/** The standard table with no peer, so that it runs in a page as it does in Node. */
import * as sw from "stridewise";
import { Random } from "./random.ts";
import { sizesFor, TABLE } from "./table.ts";
import { secondsPerCall, startWorkers } from "./timing.ts";
import { timedCall } from "./workload.ts";

export async function timeOne(name: string, power: number): Promise<number> {
  if (sw.info().workersStarted === 0) await startWorkers("auto");
  return sw.scope(() => {
    const workload = { name, ...TABLE[name](sizesFor(power), new Random(power)) };
    return secondsPerCall(timedCall(workload, workload.run(), true));
  });
}
