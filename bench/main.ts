/** `npm run bench`. docs/performance.md describes the options. */
import { writeFileSync } from "node:fs";
import { cpus } from "node:os";
import { parseArgs } from "node:util";
import * as sw from "stridewise";
import { drawChart } from "./chart.ts";
import { runCourses } from "./courses.ts";
import { runGpuTables } from "./gpu-report.ts";
import { runJavaScriptPeers } from "./javascript-peers.ts";
import { runPromises } from "./promises.ts";
import { INSTALL_HINT, PythonPeers } from "./python.ts";
import { runJobs, runSweep, runTable } from "./report.ts";
import { GROUPS, type Group } from "./sweep/index.ts";
import { startWorkers, timeOn } from "./timing.ts";

const { values: options } = parseArgs({
  options: {
    device: { type: "string", default: "cpu" },
    sizes: { type: "string" },
    only: { type: "string", default: "" },
    undisposed: { type: "boolean", default: false },
    chart: { type: "string" },
    sweep: { type: "boolean", default: false },
    group: { type: "string" },
    jobs: { type: "boolean", default: false },
    courses: { type: "boolean", default: false },
    seed: { type: "string", default: "1" },
    count: { type: "string", default: "300" },
    browser: { type: "boolean", default: false },
    promises: { type: "boolean", default: false },
    "js-peers": { type: "boolean", default: false },
  },
});
const powers = options.sizes?.split(",").map(Number);
const only = new RegExp(options.only);
const device = options.device as sw.DeviceName;

async function compareWithPython(): Promise<void> {
  const peers = await PythonPeers.start(device);
  console.log(peers?.versions ?? INSTALL_HINT);
  const suite = { device, peers, only, disposes: !options.undisposed };
  if (options.sweep) {
    for (const group of options.group ? [options.group] : Object.keys(GROUPS))
      await runSweep(group as Group, Number(options.seed), Number(options.count), suite);
  } else if (options.jobs) await runJobs(suite);
  else if (device !== "cpu") await runGpuTables(suite);
  else {
    const results = await runTable(powers ?? [10, 16, 20, 24], suite);
    if (peers && options.chart) writeFileSync(options.chart, drawChart(results));
  }
  peers?.stop();
}

await (device === "cpu" ? startWorkers("auto") : device === "cuda" ? timeOn(device) : sw.init(device));
const hardware = sw.info().cards[device] ?? `${cpus()[0].model}, ${sw.info().threads} threads`;
console.log(`${hardware}, Node ${process.version}`);
// These two load packages that the other suites can do without.
if (device === "webgpu") await (await import("./webgpu.ts")).runWebGpu(powers, only, options["js-peers"]);
else if (options.browser) await (await import("./browser.ts")).runInBrowser(powers ?? [10, 16, 20, 24], only);
else if (options.promises) await runPromises();
else if (options.courses) runCourses(device);
else if (options["js-peers"]) await runJavaScriptPeers(powers ?? [10, 16, 20]);
else await compareWithPython();
