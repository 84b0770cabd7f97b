import { cpus } from "node:os";
import { setTimeout } from "node:timers/promises";
import { parseArgs } from "node:util";
import * as sw from "stridewise";
import { INSTALL_HINT, PythonPeers } from "./python.ts";
import { runSweep, runTable } from "./report.ts";

const { values: options } = parseArgs({
  options: {
    sizes: { type: "string", default: "10,16,20,24" },
    only: { type: "string", default: "" },
    undisposed: { type: "boolean", default: false },
    sweep: { type: "boolean", default: false },
    seed: { type: "string", default: "1" },
    count: { type: "string", default: "150" },
  },
});
const filter = { only: new RegExp(options.only) };

sw.zeros([2 ** 20]).dispose();
await setTimeout(200);
const peers = await PythonPeers.start();
console.log(`${cpus()[0].model}, ${sw.info().threads} threads, Node ${process.version}`);
console.log(peers?.versions ?? INSTALL_HINT);
if (options.sweep) await runSweep(Number(options.seed), Number(options.count), filter, peers);
else await runTable(options.sizes.split(",").map(Number), filter, peers, !options.undisposed);
peers?.stop();
