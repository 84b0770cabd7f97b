/** Timings that the library promises about itself, each beside the time that it is measured against. */
import { execFileSync, spawn } from "node:child_process";
import * as sw from "stridewise";
import { Random } from "./random.ts";
import { formatRatio, median, now, secondsPerCall, startWorkers } from "./timing.ts";

const milliseconds = (seconds: number): string => `${Number((seconds * 1e3).toPrecision(3))} ms`;

function report(name: string, seconds: number, baseline?: { name: string; seconds: number }): void {
  const against = baseline ? `, ${formatRatio(seconds / baseline.seconds)} the time ${baseline.name}` : "";
  console.log(`${name}: ${milliseconds(seconds)}${against}`);
}

/** Runs `body` in new processes, where `time(f)` gives seconds, and returns the median of each value that it logs. */
function inFreshProcesses(body: string): number[] {
  const source = `const time = async (f) => { const start = performance.now(); await f(); return (performance.now() - start) / 1e3; };
    let sw; const load = async () => { sw = await import("stridewise"); }; ${body}`;
  const runs = Array.from({ length: 7 }, () =>
    execFileSync(process.execPath, ["--input-type=module", "--eval", source], { encoding: "utf8" })
      .trim()
      .split("\n")
      .map(Number),
  );
  return runs[0].map((_, i) => median(runs.map((run) => run[i])));
}

const NEW_KERNELS = [
  "x.cummax(0)",
  "x.get(i)",
  "x.maskedSelect(m)",
  "x.indexAdd_(0, i, v)",
  "x.logcumsumexp(1)",
  "m.nonzero()",
  "x.to('float16')",
  "x.flip([1])",
];

function timeStartUp(): void {
  const [first, ...kernels] = inFreshProcesses(`
    console.log(await time(async () => { await load(); sw.tensor([1, 2, 3]).cumsum(0).toArray(); }));
    const [x, v] = [0, 1].map(() => sw.tensor(new Float32Array(900), { shape: [30, 30] }));
    const [i, m] = [sw.tensor(new BigInt64Array(30)), sw.fromBytes(new Uint8Array(900), { dtype: "bool", shape: [30, 30] })];
    ${NEW_KERNELS.map((call) => `console.log(await time(() => ${call}));`).join("\n")}`);
  report("import and first result", first);
  for (const [i, call] of NEW_KERNELS.entries()) report(`first call of ${call}`, kernels[i]);

  timeFirstLargeCall("", "const data = ones(); const [x, out] = [data, data].map((array) => sw.tensor(array));");
  timeFirstLargeCall(
    ", while 128 MiB of arrays are being collected",
    "const [x, out] = [0, 1].map(() => sw.tensor(ones()));",
  );
}

/** Both tensors are written first, which keeps page faults out of it. */
function timeFirstLargeCall(situation: string, setUp: string): void {
  const [cold, warm] = inFreshProcesses(`
    await load();
    sw.tensor([1, 2, 3]).cumsum(0);
    const ones = () => new Float32Array(2 ** 24).fill(1);
    ${setUp}
    console.log(await time(() => x.cumsum(0, { out })));
    sw.configure({ threads: 1 });
    for (let i = 0; i < 5; i++) x.cumsum(0, { out });
    console.log(await time(() => x.cumsum(0, { out })));`);
  report(`first cumsum of 2^24 elements${situation}`, cold, { name: "of a warm one on one thread", seconds: warm });
}

const timeOf = (call: () => sw.Tensor): number => secondsPerCall(() => call().dispose(), 0.05);

function timeScaling(random: Random): void {
  const line = random.floats([2e7]);
  const baseline = { name: "of a vector's", seconds: timeOf(() => line.cumsum(0)) };
  const [tall, wide] = [line.view([-1, 2]), line.view([2, -1])];
  report(
    "cumsum of [1e7, 2] along dim 0",
    timeOf(() => tall.cumsum(0)),
    baseline,
  );
  report(
    "cumsum of [2, 1e7] along dim 1",
    timeOf(() => wide.cumsum(1)),
    baseline,
  );

  const [bins, values] = [sw.zeros([2 ** 16]), random.floats([2 ** 20])];
  const [spread, skewed, single] = [
    random.index([2 ** 20], 2 ** 16),
    random.index([2 ** 20], 2 ** 16, true),
    random.index([2 ** 20], 1),
  ];
  const uniform = { name: "with spread indices", seconds: timeOf(() => bins.indexAdd(0, spread, values)) };
  report(
    "indexAdd with Zipf indices",
    timeOf(() => bins.indexAdd(0, skewed, values)),
    uniform,
  );
  report(
    "indexAdd into one place",
    timeOf(() => bins.indexAdd(0, single, values)),
    uniform,
  );
}

function timeLookups(random: Random): void {
  // Both look up the same few rows, so that the processor's caches treat them alike.
  const index = random.index([2 ** 14], 2 ** 14);
  const [small, large] = [2 ** 14, 2 ** 22].map((rows) => {
    const table = sw.ones([rows, 64]);
    const seconds = secondsPerCall(() => table.indexSelect(0, index), 0.3);
    table.dispose();
    return seconds;
  });
  report("undisposed lookups in a 1 GiB table", large, { name: "with a 4 MiB table", seconds: small });
}

function timeRefusal(): void {
  const [x, index] = [sw.zeros([2, 2]), sw.zeros([1e6], { dtype: "int64" })];
  const start = now();
  try {
    x.get(index.unsqueeze(1), index);
  } catch (error) {
    report(`${(error as Error).name} for a result of 10^12 elements`, now() - start);
  }
}

/** The mean, and not the median, since a paused worker makes a few calls very slow. */
function meanSeconds(x: sw.Tensor): number {
  const start = now();
  let calls = 0;
  for (; now() - start < 1; calls++) x.cumsum(0).dispose();
  return (now() - start) / calls;
}

async function timeCrowding(random: Random): Promise<void> {
  const cores = sw.info().threads;
  const inputs = [16, 20, 24].map((power) => [`cumsum of 2^${power}`, random.floats([2 ** power])] as const);
  const timesWith = async (threads: number): Promise<number[]> => {
    await startWorkers(threads);
    return inputs.map(([, x]) => meanSeconds(x));
  };
  const compare = async (situation: string, threads: number): Promise<void> => {
    const [alone, shared] = [await timesWith(1), await timesWith(threads)];
    for (const [i, [name]] of inputs.entries())
      report(`${name} ${situation}`, shared[i], { name: "on one thread", seconds: alone[i] });
  };
  await compare(`on ${4 * cores} threads`, 4 * cores);
  const neighbour = spawn(process.execPath, ["--eval", "for (const end = Date.now() + 20_000; Date.now() < end; );"]);
  await compare("beside a busy process", cores);
  neighbour.kill();
}

/** The peak includes the file's own bytes. */
function timeReading(): void {
  const [seconds, copy, peak] = inFreshProcesses(`
    await load();
    const io = await import("stridewise/io");
    const header = io.writeNpy(sw.zeros([0])), file = new Uint8Array(header.length + 1e9).fill(1);
    file.set(Buffer.from(Buffer.from(header).toString("latin1").replace("(0,), }        ", "(250000000,), }"), "latin1"));
    console.log(await time(() => io.readNpy(file)));
    const peak = process.resourceUsage().maxRSS;
    console.log(await time(() => file.slice()));
    console.log(peak * 1024);`);
  report(`readNpy of 1 GB, with a peak of ${(peak / 1e9).toFixed(2)} GB`, seconds, {
    name: "of a copy",
    seconds: copy,
  });
}

export async function runPromises(): Promise<void> {
  const random = new Random(1);
  timeStartUp();
  timeRefusal();
  timeReading();
  sw.scope(() => timeScaling(random));
  timeLookups(random);
  await timeCrowding(random);
}
