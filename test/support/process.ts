// Runs a program against the built package, in a process of its own.
import { spawnSync } from "node:child_process";

/** `body` is the body of an async function that has `sw` and `startWorkers()`. Returns what it returns, by way of JSON. */
export function runProgram(body, { before = "", flags = [], wrapper = [], timeout = 240_000 } = {}) {
  const source = `
    ${before}
    const sw = await import("stridewise");
    const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
    const peakMegabytes = () => process.resourceUsage().maxRSS / 1000;
    async function startWorkers() {
      sw.zeros([2 ** 20]).dispose();
      while (sw.info().workersStarted < sw.info().threads - 1) await sleep(5);
    }
    console.log(JSON.stringify(await (async () => { ${body} })()));`;
  const [command, ...args] = [...wrapper, process.execPath, ...flags, "--input-type=module", "--eval", source];
  const { status, signal, stdout, stderr } = spawnSync(command, args, { encoding: "utf8", timeout });
  if (status !== 0) throw new Error(`the program ended with ${signal ?? status}\n${stderr}`);
  return JSON.parse(stdout);
}
