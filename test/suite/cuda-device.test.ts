// The CUDA device on a simulated card, with the failures that a real one cannot be made to show.
import { setTimeout } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { describe, expect, test, vi } from "vitest";
import { LAST_SERIAL } from "../../src/devices/gpu/status.ts";
import { gpus } from "../../src/devices/registry.ts";
import { tuning } from "../../src/devices/tuning.ts";
import * as sw from "../../src/index.ts";
import { card } from "../support/card/driver.ts";
import { TINY_GPU_THRESHOLDS, useGpu } from "../support/gpu.ts";
import { describeContract } from "../support/gpu-contract.ts";
import { runProgram } from "../support/process.ts";

vi.mock("koffi", () => import("../support/card/driver.ts"));

const on = { device: "cuda" };

async function withCard(changes, body) {
  const before = Object.fromEntries(Object.keys(changes).map((key) => [key, card[key]]));
  Object.assign(card, changes);
  try {
    await body();
  } finally {
    Object.assign(card, before);
  }
}

describe("opening", () => {
  test("a tensor cannot go there before init", () => {
    expect(() => sw.zeros([1], on)).toThrow(/^zeros: "cuda" is not open yet; first await init\("cuda"\)/);
  });

  test.each([
    [{ hasDriver: false }, {}, /^init: NVIDIA's driver was not found/],
    [{ count: 0 }, {}, /finds no card/],
    [{ count: 2 }, { card: 2 }, /there is no card 2; expected 0 to 1/],
    [{ major: 6 }, {}, /needs compute capability 7.0/],
  ])("%o gives a clear error", (changes, options, message) =>
    withCard(changes, async () => {
      await expect(sw.init("cuda", options)).rejects.toThrow(message);
      await expect(sw.init("cuda", options)).rejects.toThrow(sw.DeviceError);
      expect(sw.info().devices).toEqual(["cpu"]);
    }),
  );

  test("a card can be chosen, once", () =>
    withCard({ count: 2 }, async () => {
      await Promise.all([sw.init("cuda", { card: 1 }), sw.init("cuda")]);
      expect(sw.info()).toMatchObject({ devices: ["cpu", "cuda"], cards: { cuda: "Simulated card 1" } });
      await expect(sw.init("cuda", { card: 0 })).rejects.toThrow(/card 1 is already in use/);
    }));

  test("a program that stays on the CPU never loads koffi", () => {
    const loaded = `process.report.getReport().sharedObjects.some((path) => path.includes("koffi"))`;
    const program = `sw.arange(9).cumsum(0); const before = ${loaded}; await sw.init("cuda").catch(() => 0); return [before, ${loaded}];`;
    expect(runProgram(program)).toEqual([false, true]);
  });
});

describe("the contract", () => describeContract("cuda"));

test("tensors print with their device, and can be read without waiting for a promise", () => {
  const x = sw.tensor([1.5, 2], on);
  expect([String(x), x.get(1).item(), x.toTypedArray()]).toEqual([
    "tensor([1.5000, 2.0000], device='cuda')",
    2,
    Float32Array.of(1.5, 2),
  ]);
});

test("a loop that fills the card is told what frees it, and the collector does that too", async () => {
  const fill = () => {
    for (;;) sw.tensor(new Uint8Array(2 ** 24), on);
  };
  expect(fill).toThrow(/^tensor: needs 16 MiB, but Simulated card 1 has 256 MiB.*dispose\(\) or scope\(\)/);
  setFlagsFromString("--expose-gc");
  while (card.usedBytes > 2 ** 24) {
    runInNewContext("gc")();
    await setTimeout(5);
  }
  expect(sw.memoryStats("cuda").bytes).toBeLessThanOrEqual(2 ** 24);
});

test("a call whose scratch memory does not fit changes nothing", async () => {
  const [x, source, index] = [sw.ones([4], on), sw.ones([5000], on), sw.zeros([5000], { dtype: "int32", ...on })];
  await withCard({ capacity: card.usedBytes + 1000 }, () => {
    expect(() => x.indexReduce_(0, index, source, "sum", { includeSelf: false })).toThrow(sw.OutOfMemoryError);
  });
  expect(x.toArray()).toEqual([1, 1, 1, 1]);
});

test("a failure of the driver is named", () =>
  withCard({ failure: 719 }, async () => {
    expect(() => sw.ones([1], on)).toThrow(/^ones: NVIDIA's driver reported CUDA_ERROR_719/);
    await expect(sw.synchronize()).rejects.toThrow(sw.DeviceError);
  }));

test("a loop that never reads still hears of a bad index", async () => {
  await useGpu("cuda", { mostUnverified: 5 });
  const [x, good] = [sw.ones([2], on), sw.zeros([1], { dtype: "int32", ...on })];
  x.get([2]);
  expect(() => Array.from({ length: tuning.mostUnverified }, () => x.get(good))).toThrow(
    /^get: index 2 .* 4 later calls/,
  );
});

test("long scans stay right when the serial numbers start again", async () => {
  await useGpu("cuda", TINY_GPU_THRESHOLDS);
  const { ledger } = gpus.get("cuda").runtime;
  const inputs = [1, 2].map((value) => sw.full([9000], value, on));
  for (const [i, x] of inputs.entries()) {
    ledger.serial = LAST_SERIAL;
    expect([x.cumsum(0).get(-1).item(), ledger.serial]).toEqual([9000 * (i + 1), 1]);
  }
});

test("a tiny call is one launch", async () => {
  await useGpu("cuda");
  const [x, index, mask] = [sw.ones([32, 32], on), sw.tensor([3n], on), sw.tensor([true], on)];
  const calls = [() => x.cumsum(1), () => x.indexSelect(0, index), () => x.maskedFill_(mask, 1)];
  for (const call of calls) {
    const before = card.launches;
    call();
    expect(card.launches - before).toBe(1);
  }
});
