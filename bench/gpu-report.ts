/** The suites that compare a GPU with PyTorch on the same card. */
import * as sw from "stridewise";
import type { Comparison } from "./compare.ts";
import { copyOf, type GpuTable, INDEXING, SCANS, TINY } from "./gpu-table.ts";
import { Random } from "./random.ts";
import { attempt, printSummary, type Suite } from "./report.ts";
import type { Mode } from "./workload.ts";

export async function runGpuTables(suite: Suite): Promise<void> {
  const random = (): Random => new Random(1, suite.device);
  const [copy] = await attempt(() => ({ name: "copy", ...copyOf(random()) }), { ...suite, only: /copy/ });
  const bandwidth = (copy.bytes as number) / Math.min(copy.seconds, copy.peer?.seconds ?? Infinity);
  console.log(`Copy bandwidth: ${(bandwidth / 1e12).toFixed(2)} TB/s, read and written`);

  const run = async (title: string, table: GpuTable, modes: readonly Mode[]): Promise<void> => {
    console.log(`\n${title}`);
    const comparisons: Comparison[] = [];
    for (const [name, build] of Object.entries(table).filter(([name]) => suite.only.test(name))) {
      comparisons.push(...(await attempt(() => ({ name, modes, ...build(random()) }), { ...suite, bandwidth })));
    }
    printSummary(title, comparisons);
  };
  await run("Scans", SCANS, ["eager", "compiled"]);
  await run("Indexing", INDEXING, ["deterministic"]);
  sw.configure({ deterministic: false });
  await run("Indexing with deterministic: false", INDEXING, ["eager"]);
  sw.configure({ deterministic: true });
  await run("Tiny calls", TINY, ["eager"]);
}
