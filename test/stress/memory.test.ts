// The memory promises at full size and under default settings, each in a process of its own.
import { describe, expect, test } from "vitest";
import { runProgram } from "../support/process.ts";

const MiB = 2 ** 20;

describe("a synchronous loop that disposes nothing", () => {
  const loop = (bytes, total) => `
    const x = sw.ones([${bytes / 4}]);
    let last;
    for (let made = 0; made < ${total}; made += ${bytes}) last = x.cumsum(0);`;
  const report = "return { last: last.get(-1).item(), peak: peakMegabytes() };";

  test.each([16_384, MiB, 16 * MiB, 64 * MiB, 80 * MiB, 256 * MiB])("makes 20 GB in results of %i bytes", (bytes) => {
    const { last, peak } = runProgram(loop(bytes, 20e9) + report);
    expect(last).toBe(bytes / 4);
    expect(peak).toBeLessThan(bytes > 64 * MiB ? (8 * bytes) / 1e6 : 700);
  });

  test("makes 3 million tiny results", () => {
    const { last, peak } = runProgram(loop(16, 48e6) + report);
    expect(last).toBe(4);
    expect(peak).toBeLessThan(700);
  });

  test.each([
    [16, 48e6],
    [16 * MiB, 5e9],
  ])("makes results of %i bytes inside one scope", (bytes, total) => {
    expect(runProgram(`return sw.scope(() => { ${loop(bytes, total)} ${report} });`).peak).toBeLessThan(700);
  });

  test("makes results of every size, and reads each a little later", () => {
    const { peak } = runProgram(`
      const x = sw.ones([2 ** 23]);
      const recent = [];
      for (let i = 0, made = 0; made < 10e9; i++) {
        recent[i % 3] = x.get(sw.slice(0, Math.ceil(2 ** (23 * ((i * 0.618) % 1))))).cumsum(0);
        made += 4 * recent[i % 3].numel;
        for (const sums of recent) if (sums.get(-1).item() !== sums.numel) throw new Error("a wrong sum");
      }
      return { peak: peakMegabytes() };`);
    expect(peak).toBeLessThan(700);
  });
});

test.each([1, 100])("a live 1 GiB table stays in the heap while one in %i steps of such a loop reads it", (period) => {
  const { last, returns, peak } = runProgram(`
    const table = sw.arange(2 ** 28, { dtype: "int32" }).view([-1, 64]);
    const index = sw.arange(0, 2 ** 22, { step: 256 });
    const before = sw.memoryStats().returns;
    let rows;
    for (let i = 0; i < 5000; i++) rows = i % ${period} === 0 ? table.indexSelect(0, index.get(":")) : rows.clone();
    return { last: rows.get(-1, -1).item(), returns: sw.memoryStats().returns - before, peak: peakMegabytes() };`);
  expect(last).toBe((2 ** 22 - 255) * 64 - 1);
  // The small index may leave once before the heap learns how long it idles.
  expect(returns).toBeLessThanOrEqual(period === 1 ? 0 : 1);
  expect(peak).toBeLessThan(3000);
});

test("6 GiB of live tensors work, used in turn, and keep what is written through their views", () => {
  const { ends, returns } = runProgram(`
    const tensors = Array.from({ length: 12 }, (_, i) => sw.full([2 ** 27], i, { dtype: "int32" }));
    const tails = tensors.map((tensor) => tensor.get("-2:"));
    for (let round = 0; round < 2; round++) for (const tail of tails) tail.cumsum_(0);
    return { ends: tensors.map((tensor) => tensor.take([0, -1]).toArray()), ...sw.memoryStats() };`);
  expect(ends).toEqual(Array.from({ length: 12 }, (_, i) => [i, 3 * i]));
  expect(returns).toBeGreaterThan(0);
});

test("random sizes do not fragment the heap into a false out-of-memory", () => {
  const { kept, largest } = runProgram(`
    let seed = 1;
    const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
    const live = [];
    for (let i = 0; i < 6000; i++) {
      const slot = Math.floor(random() * 200);
      live[slot]?.dispose();
      live[slot] = sw.full([Math.ceil(2 ** (28 * random()))], slot, { dtype: "uint8" });
    }
    // Three operands, scattered among the rest, that together need nearly the whole heap.
    const third = Math.floor(sw.memoryStats().heapLimit / 3) - 2 ** 16;
    const [mask, ones] = [sw.ones([third], { dtype: "bool" }), sw.ones([third], { dtype: "uint8" })];
    const largest = sw.where(mask, ones, 0).countNonzero().item() === third;
    return { largest, kept: live.every((tensor, slot) => tensor.get(-1).item() === slot) };`);
  expect([kept, largest]).toEqual([true, true]);
});

test("a call whose tensors each fit, but not together, is refused before anything moves", () => {
  const result = runProgram(`
    const x = sw.ones([2 ** 31 + 2 ** 20], { dtype: "uint8" });
    const before = sw.memoryStats();
    try {
      x.flip([0]);
    } catch (error) {
      return { error: String(error), before, after: sw.memoryStats(), last: x.get(-1).item() };
    }`);
  expect(result.error).toMatch(/^OutOfMemoryError: flip: needs 4.002 GiB at once/);
  expect([result.after, result.last]).toEqual([result.before, 1]);
});

test("a tensor of more than 2^31 elements works with every primitive", () => {
  const size = 2 ** 31 + 1000;
  const result = runProgram(`
    const x = sw.zeros([${size}], { dtype: "uint8" });
    x.set([5, ${size - 2}], [1, 2]).indexAdd_(0, Int32Array.of(-1), [3]);
    const found = { taken: x.take([${size - 2}, -1]).toArray(), where: x.nonzero().flatten().toArray() };
    const sums = x.cumsum_(0).get([4, 5, -3, -1]).toArray();
    return { ...found, sums, count: x.view([2, -1]).countNonzero({ dim: 1 }).toArray() };`);
  expect(result).toEqual({
    taken: [2, 3],
    where: [5, size - 2, size - 1],
    sums: [0, 1, 1, 6],
    count: [size / 2 - 5, size / 2],
  });
});

test("more than 2 GiB goes in and comes out whole", () => {
  const size = 2 ** 31 + 2 ** 20;
  const result = runProgram(`
    const data = new Uint8Array(${size} + 1).subarray(1);
    data[0] = 3;
    data[${size - 1}] = 7;
    const bytes = sw.tensor(data).toBytes();
    return [bytes.length, bytes[0], bytes.at(-1), Buffer.compare(bytes.subarray(-4096), data.subarray(-4096))];`);
  expect(result).toEqual([size, 3, 7, 0]);
});

test("a few rounded-once updates of a large tensor take no memory of its size", () => {
  const result = runProgram(`
    const x = sw.zeros([1.5e9], { dtype: "float16" });
    const { heapBytes } = sw.memoryStats();
    x.indexAdd_(0, new Int32Array(3000).fill(-1), sw.ones([3000], { dtype: "float16" }));
    x.indexReduce_(0, [5, 5], [2, 4], "mean");
    return [x.take([-1, 5, 6]).toArray(), sw.memoryStats().heapBytes - heapBytes <= 2 ** 25];`);
  expect(result).toEqual([[3000, 2, 0], true]);
});

test("100,000 different shapes share a few kernels and bounded memory", () => {
  const { kernels, growth } = runProgram(
    `const x = sw.ones([400, 250]);
    const heapAfter = (from, to) => {
      for (let i = from; i < to; i++) {
        const part = x.get(sw.slice(0, 1 + (i % 400)), sw.slice(0, 1 + Math.floor(i / 400)));
        for (const result of [part.cumsum(i % 2), part.flip([1]), part.indexSelect(0, [0, -1])]) result.dispose();
      }
      gc();
      return process.memoryUsage().heapUsed;
    };
    const early = heapAfter(0, 20_000);
    return { growth: heapAfter(20_000, 100_000) - early, kernels: sw.info().kernelsCompiled };`,
    { flags: ["--expose-gc"] },
  );
  expect(kernels).toBeLessThan(150);
  expect(growth).toBeLessThan(8 * MiB);
});
