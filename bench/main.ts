/** `npm run bench`. docs/performance.md describes the options. */
import { writeFileSync } from "node:fs";
import { cpus } from "node:os";
import { parseArgs } from "node:util";
import * as sw from "stridewise";
import { drawChart } from "./chart.ts";
import { runJavaScriptPeers } from "./javascript-peers.ts";
import { runPromises } from "./promises.ts";
import { INSTALL_HINT, PythonPeers } from "./python.ts";
import { runSweep, runTable } from "./report.ts";
import { startWorkers } from "./timing.ts";

const { values: options } = parseArgs({
  options: {
    sizes: { type: "string" },
    only: { type: "string", default: "" },
    undisposed: { type: "boolean", default: false },
    chart: { type: "string" },
    sweep: { type: "boolean", default: false },
    seed: { type: "string", default: "1" },
    count: { type: "string", default: "300" },
    promises: { type: "boolean", default: false },
    "js-peers": { type: "boolean", default: false },
  },
});
const powers = options.sizes?.split(",").map(Number);

async function compareWithPython(): Promise<void> {
  const peers = await PythonPeers.start();
  console.log(peers?.versions ?? INSTALL_HINT);
  const filter = { only: new RegExp(options.only) };
  if (options.sweep) await runSweep(Number(options.seed), Number(options.count), filter, peers);
  else {
    const results = await runTable(powers ?? [10, 16, 20, 24], filter, peers, !options.undisposed);
    if (peers && options.chart) writeFileSync(options.chart, drawChart(results));
  }
  peers?.stop();
}

await startWorkers("auto");
console.log(`${cpus()[0].model}, ${sw.info().threads} threads, Node ${process.version}`);
if (options.promises) await runPromises();
else if (options["js-peers"]) await runJavaScriptPeers(powers ?? [10, 16, 20]);
else await compareWithPython();
