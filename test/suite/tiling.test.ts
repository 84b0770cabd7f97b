import * as fc from "fast-check";
import { expect, test } from "vitest";
import { planLoops } from "../../src/core/loops.ts";
import { MAX_TILES } from "../../src/devices/cpu/memory/map.ts";
import { chooseBlocks, tileCount } from "../../src/devices/cpu/tiling.ts";

const sizes = fc
  .array(fc.double({ min: 0.1, max: 31, noNaN: true }), { minLength: 1, maxLength: 6 })
  .map((powers) => powers.map((power) => Math.ceil(2 ** (power * Math.min(1, 28 / powers.reduce((a, b) => a + b))))));
const nests = sizes.map((list) => list.map((size) => ({ size, strides: [], role: "free" })));
const nanos = fc.constantFrom(0.02, 0.3, 1, 5);

test("tiles follow the loops' own order, unless a rule says otherwise", async () => {
  const property = fc.property(nests, nanos, (loops, nanos) => {
    const blocks = chooseBlocks(loops, { nanos });
    const cut = blocks.findLastIndex((block, i) => block < loops[i].size);
    expect(blocks.slice(0, Math.max(cut, 0)).filter((block) => block > 1)).toEqual([]);
  });
  await fc.assert(property, { seed: 1, numRuns: 3000 });
});

test("there are never more tiles than the pool can number", async () => {
  const property = fc.property(
    nests,
    nanos,
    fc.option(fc.integer({ min: 1, max: 300 }), { nil: undefined }),
    fc.nat(6),
    (loops, nanos, columns, whole) => {
      const blocks = chooseBlocks(loops, { nanos, columns, isWhole: (loop) => loop === loops[whole] });
      expect(tileCount({ loops, blocks })).toBeLessThan(MAX_TILES / 2);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 3000 });
});

test("the planner sorts by stride, merges neighbours, and keeps what must be kept", () => {
  const sizesOf = (roles) => planLoops([2, 1, 3, 4], [[1, 9, 2, 6]], (dim) => roles[dim]).map(({ size }) => size);
  expect(sizesOf(["free", "free", "free", "free"])).toEqual([24]);
  expect(sizesOf(["ordered", "ordered", "ordered", "ordered"])).toEqual([2, 3, 4]);
  expect(sizesOf(["free", "free", "kept", "free"])).toEqual([4, 3, 2]);
});
