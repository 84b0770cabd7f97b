// Lines of several tiles, in each way that a tile is reached and linked to the one before, against the CPU.
import { beforeAll, describe, expect, test } from "vitest";
import * as sw from "../../src/index.ts";
import { seededRandom } from "../support/draw.ts";
import { drawValues, generated } from "../support/generated.ts";
import { canOpen, useGpu } from "../support/gpu.ts";

const LAYOUTS = [
  { name: "whole vectors", shape: [3, 41_000], dim: 1 },
  { name: "odd lines", shape: [3, 41_001], dim: 1 },
  { name: "one odd line", shape: [41_001], dim: 0 },
  { name: "lines within a team", shape: [900, 52], dim: 1 },
  { name: "wide rows", shape: [1500, 70], dim: 0 },
  { name: "narrow rows", shape: [2, 20_000, 3], dim: 1 },
];

// The runs of a large tensor on a real card, which are taken in rounds or traded.
const LONG_RUNS = { assumesTeams: true, fullGrid: 1000, splitTail: 1000 };

const LINKS = [
  { link: "a group for each line", thresholds: { sweptBytes: 0 } },
  { link: "a group for each tile", thresholds: { sweptTiles: 0 } },
  { link: "a group for each line, with long runs", thresholds: { ...LONG_RUNS, sweptBytes: 0 } },
  { link: "a group for each tile, with long runs", thresholds: { ...LONG_RUNS, sweptTiles: 0 } },
];

// Small whole numbers and signs, so that results are exact however they are grouped.
const SCANS = {
  cumsum: (x, dim) => [x.cumsum(dim), x.clone().cumsum_(dim), x.to("int8").cumsum(dim)],
  cumprod: (x, dim) => [x.cumprod(dim)],
  cummax: (x, dim) => Object.values(x.cumsum(dim).cummax(dim)),
  segments: (x, dim) => [x.cumsum(dim, { restart: x.cumsum(dim).eq(20), reverse: true })],
  reductions: (x, dim) => [x.sum({ dim }), x.cumsum(dim).argmax({ dim })],
};

const PRODUCTS = {
  cumprod: (x) => x.cumprod(0),
  "complex cumprod": (x) => x.flip([0]).sub_(1).mul({ re: 0, im: 1 }).add_(x).cumprod(0),
  linearScan: (x) => x.mul(0).set(0, 1).linearScan(0, x),
  indexReduce: (x) => x.get(":1").indexReduce(0, x.mul(0).to("int32"), x, "prod"),
};

describe.runIf(await canOpen("webgpu")).each(LINKS)("webgpu, $link", ({ thresholds }) => {
  beforeAll(() => useGpu("webgpu", thresholds));

  describe.each(LAYOUTS)("$name", ({ shape, dim }) => {
    test.each(Object.keys(SCANS))("%s", async (name) => {
      const x = drawValues({ random: seededRandom(4) }, shape, "float32", [1, -1]);
      const [expected, actual] = [x, x.to("webgpu")].map((input) => SCANS[name](input, dim));
      for (const [i, result] of actual.entries())
        expect(Buffer.compare((await result.download()).toBytes(), expected[i].toBytes())).toBe(0);
    });
  });

  test.each(Object.keys(PRODUCTS))("%s of many factors close to 1 does not drift", async (name) => {
    const random = seededRandom(5);
    const x = generated(Float32Array, [100_000], () => 1 + (random() - 0.5) / 5000);
    const [expected, actual] = [PRODUCTS[name](x.to("float64")), await PRODUCTS[name](x.to("webgpu")).download()];
    expect(actual.sub(expected).abs().amax().item()).toBeLessThan(2e-6);
  });

  test("logcumsumexp of rising lines is close to the CPU's at every element", async () => {
    const random = seededRandom(7);
    const x = generated(Float32Array, [3, 41_000], random).cumsum(1).div(2000).sub(8);
    const [expected, actual] = [x.to("float64").logcumsumexp(1), await x.to("webgpu").logcumsumexp(1).download()];
    expect(actual.sub(expected).abs().amax().item()).toBeLessThan(5e-6);
  });

  test("softmax passes over -Infinity, and is NaN throughout a line whose greatest is not finite", async () => {
    const random = seededRandom(6);
    const x = generated(Float32Array, [4, 20_000], () => (random() < 0.3 ? -Infinity : 20 * random()));
    x.set(0, ":9000", -Infinity).set(1, 15_000, Infinity).set(2, 15_000, Number.NaN).set(3, -Infinity);
    const [expected, actual] = [x.to("float64").softmax(1), await x.to("webgpu").softmax(1).download()];
    expect(actual.get(0).sub(expected.get(0)).abs().le(expected.get(0).mul(2e-6)).all().item()).toBe(true);
    expect(actual.get("1:").toArray().flat().every(Number.isNaN)).toBe(true);
  });

  test("a product leaves the range of float32 in both directions, and comes back", async () => {
    const factors = [2 ** 127, 2 ** -126, 2 ** -126, 2 ** 125].flatMap((factor) => Array(7).fill(factor));
    const x = sw.tensor(factors).expand([1500, -1]).flatten();
    let exponent = 0;
    const expected = x.toArray().map((factor) => {
      exponent += Math.log2(factor);
      return Math.fround(2 ** exponent);
    });
    expect((await x.to("webgpu").cumprod(0).download()).toArray()).toEqual(expected);
  });
});
