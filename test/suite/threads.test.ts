import { createHash } from "node:crypto";
import { describe, expect, test } from "vitest";
import { cpuQuota } from "../../src/devices/platform/quota.node.ts";
import * as sw from "../../src/index.ts";
import { seededRandom } from "../support/draw.ts";
import { useEngine } from "../support/engine.ts";
import { runProgram } from "../support/process.ts";

const THREAD_COUNTS = [1, 2, 3, 8];
const N = 2 ** 20;

const random = seededRandom(1);
const values = sw.tensor(Float64Array.from({ length: N }, () => (random() - 0.5) * 2 ** (20 * random())));
const indexBelow = (size, count) => sw.tensor(Int32Array.from({ length: count }, () => size * random() ** 4));

test("results have the same bits at every thread count, run after run", async () => {
  const [singles, rows, bins, spread] = [
    values.to("float32"),
    indexBelow(500, N / 64),
    indexBelow(1000, N),
    indexBelow(2 ** 21, N),
  ];
  const calls = [
    ...[[N], [4, -1], [-1, 2], [-1, 64], [1024, -1]].flatMap((shape) => [
      () => values.view(shape).cumsum(0),
      () => values.view(shape).cumsum(-1),
    ]),
    () => singles.to("bfloat16").cumsum(0),
    () => singles.logcumsumexp(0),
    () => values.view([-1, 2]).logcumsumexp(0),
    () => singles.view([-1, 64]).cumprod(1),
    () => singles.cummax(0).indices,
    () => sw.zeros([500, 64]).indexAdd(0, rows, singles.view([-1, 64])),
    () => sw.zeros([500, 64]).indexCopy(0, rows, singles.view([-1, 64])),
    () => sw.zeros([1000]).indexPut([bins], singles, { accumulate: true }),
    () => sw.zeros([2 ** 21], { dtype: "float64" }).scatterAdd(0, spread, values),
    () => sw.zeros([1000, 1024]).scatterReduce(0, bins.view([1024, -1]), singles.view([1024, -1]), "mean"),
    () => sw.backward.where(values, [true], values.get(0), values)[1],
  ];
  const digests = () => calls.map((call) => sw.scope(() => createHash("sha1").update(call().toBytes()).digest("hex")));
  await useEngine(1);
  const expected = digests();
  for (const threads of THREAD_COUNTS) {
    await useEngine(threads);
    for (let run = 0; run < 3; run++) expect(digests()).toEqual(expected);
  }
});

test.each(THREAD_COUNTS)(
  "with %i threads, the first of several bad indices among millions is named, and nothing is written",
  async (threads) => {
    await useEngine(threads);
    sw.scope(() => {
      // Transposed, so that the first in memory is not the first in order.
      const index = sw
        .zeros([2000, 2000], { dtype: "int64" })
        .transpose(0, 1)
        .set([1999, 700, 701], [0, 1999, 0], [50, -51, 52]);
      const [x, out] = [sw.zeros([50, 2000]), sw.zeros([2000, 2000])];
      const calls = [
        () => x.gather(0, index),
        () => x.gather(0, index, { out }),
        () => x.scatterAdd(0, index, out),
        () => x.scatter_(0, index, 1),
      ];
      for (const call of calls) expect(call).toThrow(/index -51 .*found at index\[700, 1999\]/);
      expect([x.countNonzero().item(), out.countNonzero().item()]).toEqual([0, 0]);
    });
  },
);

describe("the quota of a container", () => {
  const quotaOf = (files) => cpuQuota((path) => files[path]);

  test("is the least of its control groups' limits", () => {
    const groups = { "/proc/self/cgroup": "0::/a/b\n", "/sys/fs/cgroup/a/b/cpu.max": "max 100000\n" };
    expect(quotaOf(groups)).toBe(Infinity);
    expect(
      quotaOf({
        ...groups,
        "/sys/fs/cgroup/a/cpu.max": "150000 100000\n",
        "/sys/fs/cgroup/cpu.max": "400000 100000\n",
      }),
    ).toBe(1.5);
  });

  test("is found under the first version of control groups too", () => {
    const groups = {
      "/proc/self/cgroup": "5:cpuset:/x\n4:cpu,cpuacct:/docker/x\n",
      "/sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000\n",
    };
    expect(quotaOf({ ...groups, "/sys/fs/cgroup/cpu/cpu.cfs_quota_us": "50000\n" })).toBe(0.5);
    expect(quotaOf({ ...groups, "/sys/fs/cgroup/cpu/cpu.cfs_quota_us": "-1\n" })).toBe(Infinity);
    expect(quotaOf({})).toBe(Infinity);
  });

  test("limits the default number of threads", () => {
    const before = `
      const fs = process.getBuiltinModule("node:fs");
      const { readFileSync } = fs;
      const files = { "/proc/self/cgroup": "0::/", "/sys/fs/cgroup/cpu.max": "50000 100000" };
      fs.readFileSync = (path, ...rest) => files[path] ?? readFileSync(path, ...rest);`;
    expect(runProgram("return sw.info()", { before })).toMatchObject({
      threads: 1,
      threadLimit: "the container's quota is 0.5 CPUs",
    });
  });
});

test.runIf(process.platform === "linux")("the default number of threads respects CPU affinity", () => {
  const cpu = /Cpus_allowed_list:\s*(\d+)/.exec(
    process.getBuiltinModule("node:fs").readFileSync("/proc/self/status", "utf8"),
  )[1];
  expect(runProgram("return sw.info().threads", { wrapper: ["taskset", "-c", cpu] })).toBe(1);
});

const LAST_SUM = "sw.scope(() => sw.ones([2 ** 22]).cumsum(0).get(-1).item())";

test("the pool sleeps when idle, and lets the process end by itself", () => {
  const result = runProgram(`
    sw.configure({ threads: 2 });
    await startWorkers();
    const sum = ${LAST_SUM};
    await sleep(300);
    const start = process.cpuUsage();
    await sleep(1000);
    const { user, system } = process.cpuUsage(start);
    return { sum, busyShare: (user + system) / 1e6 };`);
  expect(result.sum).toBe(2 ** 22);
  expect(result.busyShare).toBeLessThan(0.05);
});

/** Has each worker run `prelude` before its own script. */
const withPrelude = (prelude) => `
  const threads = process.getBuiltinModule("node:worker_threads");
  threads.Worker = class extends threads.Worker {
    constructor(script, options) {
      super(${JSON.stringify(prelude)} + script, options);
    }
  };`;

describe("when workers cannot start, calls finish on one thread and info() says why", () => {
  const body = `
    sw.configure({ threads: 2 });
    const sum = ${LAST_SUM};
    while (sw.info().threads > 1) await sleep(5);
    return { sums: [sum, ${LAST_SUM}], ...sw.info() };`;

  test("they are not permitted", () => {
    const permission = process.allowedNodeEnvironmentFlags.has("--permission")
      ? "--permission"
      : "--experimental-permission";
    const result = runProgram(body, { flags: [permission, "--allow-fs-read=*"] });
    expect(result).toMatchObject({
      sums: [2 ** 22, 2 ** 22],
      threads: 1,
      threadLimit: expect.stringMatching(/^workers could not start: ./),
    });
  });

  test("they crash while starting", () => {
    const result = runProgram(body, { before: withPrelude('throw new Error("no luck");') });
    expect(result).toMatchObject({ sums: [2 ** 22, 2 ** 22], threads: 1, threadLimit: "a worker failed: no luck" });
  });
});

test.each([
  ["throws", 'throw new Error("trap")', /a worker failed/],
  ["dies", "process.exit()", /a worker stopped/],
])("a worker that %s while it holds a tile gives an error, and later calls work", (_, action, message) => {
  const result = runProgram(
    `sw.configure({ threads: 2 });
    for (;;) {
      try {
        if (${LAST_SUM} !== 2 ** 22) return "a wrong sum";
      } catch (error) {
        return { name: error.name, message: error.message, sum: ${LAST_SUM}, ...sw.info(), ...sw.memoryStats() };
      }
    }`,
    { before: withPrelude(`WebAssembly.Instance = class { exports = { run() { ${action}; } }; };`) },
  );
  expect(result).toMatchObject({
    name: "DeviceError",
    message: expect.stringMatching(message),
    sum: 2 ** 22,
    threads: 1,
    storages: 0,
  });
});

test("the library works, with threads, inside a user's own worker", () => {
  const script = `
    import(require("node:worker_threads").workerData).then(async (sw) => {
      sw.configure({ threads: 2 });
      while (${LAST_SUM} && sw.info().workersStarted === 0) await new Promise(setImmediate);
      require("node:worker_threads").parentPort.postMessage(${LAST_SUM});
    });`;
  const sums = runProgram(`
    const { Worker } = await import("node:worker_threads");
    const worker = new Worker(${JSON.stringify(script)}, { eval: true, execArgv: [], workerData: import.meta.resolve("stridewise") });
    return [${LAST_SUM}, await new Promise((resolve) => worker.on("message", resolve))];`);
  expect(sums).toEqual([2 ** 22, 2 ** 22]);
});
