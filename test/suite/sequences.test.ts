import { beforeAll, expect, test } from "vitest";
import * as sw from "../../src/index.ts";
import { CHECKS } from "../support/checks/index.ts";
import { forAllDraws } from "../support/draw.ts";
import { TINY_THRESHOLDS, useEngine } from "../support/engine.ts";
import { guardStorages, runSequence } from "../support/sequences.ts";

const expectGuardsIntact = guardStorages();

beforeAll(async () => {
  await useEngine(2, TINY_THRESHOLDS);
  sw.configure({ heapBudget: 1024 });
});

test("sequences of calls under a tiny heap agree with the reference", async () => {
  await forAllDraws({ runs: 60, mostElements: 400 }, (draw) => {
    runSequence(draw, 60);
    expectGuardsIntact();
  });
  expect(sw.memoryStats().returns).toBeGreaterThan(100);
});

test("no operator writes outside its results and temporaries", async () => {
  await forAllDraws({ runs: 600, mostElements: 400 }, (draw) => {
    draw.pick(Object.values(CHECKS))(draw);
    expectGuardsIntact();
  });
});

test("the guards notice a stray write", () => {
  sw.zeros([3], { dtype: "uint8" }).borrow(({ buffer, byteOffset }) => {
    const next = new Uint8Array(buffer, byteOffset + 3, 1);
    next[0]++;
    expect(expectGuardsIntact).toThrow("overwritten");
    next[0]--;
  });
});
