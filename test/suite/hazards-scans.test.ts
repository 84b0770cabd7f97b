// Ways in which scans are known to go wrong, each repeated so that it falls on vector, chunk and thread edges.
import { beforeAll, describe, expect, test } from "vitest";
import * as sw from "../../src/index.ts";
import { seededRandom } from "../support/draw.ts";
import { useEngine } from "../support/engine.ts";

beforeAll(() => useEngine(2));

const [inf, nan] = [Infinity, Number.NaN];
const LN2 = Math.fround(Math.LN2);

/** Places for a case within a long line: the start, around a vector's edge, and around the edges of chunks. */
const STARTS = [0, 1, 6, 7, 8, 1022, 1024, 2047, 4093, 4094, 4095, 4096, 16_383, 40_959];
const LENGTH = 50_000;

/** Scans `values` set among `neutral` ones, as a vector, as rows and as columns. Returns each copy's results. */
function acrossEdges(values, neutral, dtype, scan) {
  const layouts = [
    (line) => [line, 0],
    (line) => [line.expand([3, -1]).contiguous(), 1],
    (line) => [line.unsqueeze(1).expand([-1, 2]).contiguous(), 0],
  ];
  const alone = scan(sw.tensor(values, { dtype }), 0, 0).toArray();
  const embedded = STARTS.flatMap((start) =>
    layouts.map((layOut) =>
      sw.scope(() => {
        const line = sw.full([LENGTH], neutral, { dtype }).set(sw.slice(start, start + values.length), values);
        const [x, dim] = layOut(line);
        return scan(x, dim, start)
          .transpose(dim, 0)
          .narrow(0, start, values.length)
          .reshape([values.length, -1])
          .select(1, -1)
          .toArray();
      }),
    ),
  );
  return [alone, ...embedded];
}

function expectEverywhere(name, values, expected, dtype = "float32") {
  const neutral = { cumsum: -0, cumprod: 1, logcumsumexp: -inf }[name];
  for (const result of acrossEdges(values, neutral, dtype, (x, dim) => x[name](dim))) expect(result).toEqual(expected);
}

describe("logcumsumexp", () => {
  test("equal infinities give no NaN", () => {
    expectEverywhere("logcumsumexp", [-inf, -inf, 0, -inf, 0], [-inf, -inf, 0, 0, LN2]);
    expectEverywhere("logcumsumexp", [inf, inf, 1], [inf, inf, inf]);
    expectEverywhere("logcumsumexp", [-inf, -inf, 0, inf, inf], [-inf, -inf, 0, inf, inf], "float64");
  });

  test("a NaN in either operand is kept", () => expectEverywhere("logcumsumexp", [1, nan, 2], [1, nan, nan]));

  test("a late large value leaves earlier results alone", () => expectEverywhere("logcumsumexp", [0, 100], [0, 100]));

  test("a result near zero keeps its digits", () => {
    expect(sw.tensor([0, -30]).logcumsumexp(0).get(1).item() / Math.exp(-30)).toBeCloseTo(1, 6);
  });

  test("the running value does not stall", () => {
    expect(
      sw
        .zeros([2 ** 22])
        .logcumsumexp(0)
        .get(-1)
        .item(),
    ).toBe(Math.fround(22 * Math.LN2));
  });

  test("a slow ramp, which rescales at every step, gathers no error", () => {
    const [count, step] = [2 ** 20, 2 ** -14];
    const last = sw
      .arange(0, count * step, { step, dtype: "float32" })
      .logcumsumexp(0)
      .get(-1)
      .item();
    expect(last).toBeCloseTo(Math.log(Math.expm1(count * step) / Math.expm1(step)), 5);
  });
});

describe("cumsum", () => {
  test("the running value is wider than the elements", () => {
    expect(sw.ones([3000], { dtype: "float16" }).cumsum(0).get(-1).item()).toBe(3000);
    expect(
      sw
        .ones([2 ** 17, 2], { dtype: "bfloat16" })
        .cumsum(0)
        .get(-1)
        .toArray(),
    ).toEqual([2 ** 17, 2 ** 17]);
    expectEverywhere("cumsum", [6e4, 6e4, -6e4], [6e4, inf, 6e4], "float16");
    expectEverywhere(
      "cumsum",
      [2 ** 24, 1, 1, 1, 1],
      [0, 0, 2, 4, 4].map((extra) => 2 ** 24 + extra),
    );
    expect(sw.full([1e6], 0.1).cumsum(0).get(-1).item()).toBe(100_000);
  });

  test("non-negative values never make it fall", () => {
    expectEverywhere(
      "cumsum",
      [2 ** 24, 1, 1, 0, 0],
      [0, 0, 2, 2, 2].map((extra) => 2 ** 24 + extra),
    );
    const random = seededRandom(1);
    const values = Float64Array.from({ length: 300_000 }, () =>
      random() < 0.6 ? 0 : random() * 2 ** (-60 * random()),
    );
    for (const dtype of ["float64", "float32", "bfloat16"]) {
      const sums = sw.tensor(values, { dtype }).cumsum(0).toTypedArray();
      expect(sums.findIndex((sum, i) => sum < sums[i - 1])).toBe(-1);
    }
  });

  test("the sign of zero is kept", () => expectEverywhere("cumsum", [-0, -0, 2], [-0, -0, 2]));

  test("integers are promoted, and never pass through a number", () => {
    const sums = sw.tensor(Uint8Array.of(200, 100, 250)).cumsum(0);
    expect([sums.dtype, sums.toArray()]).toEqual(["int64", [200, 300, 550]]);
    expect(
      sw
        .tensor([2n ** 53n, 1n])
        .cumsum(0)
        .get(1)
        .item({ bigint: true }),
    ).toBe(2n ** 53n + 1n);
  });

  test("a view is not read as if it were dense", () => {
    expect(sw.arange(12).view([3, 4]).get("1:", "1::2").cumsum(0).toArray()).toEqual([
      [5, 7],
      [14, 18],
    ]);
  });

  test("the input is never written", () => {
    const x = sw.ones([2 ** 20]);
    x.cumsum(0);
    expect(x.toTypedArray().every((value) => value === 1)).toBe(true);
  });

  test("a long narrow scan is split along its line, and gives what a vector does", () => {
    const line = sw.arange(200_000, { dtype: "float32" });
    const columns = line.unsqueeze(1).expand([-1, 2]).contiguous();
    const [kernel] = sw.showKernels(() =>
      expect(columns.cumsum(0).select(1, 1).toBytes()).toEqual(line.cumsum(0).toBytes()),
    );
    expect(kernel.text).toContain("$previousCarry");
  });
});

test("cumprod does not turn zero times a large tail into NaN", () => {
  expectEverywhere("cumprod", [0, 1, ...Array(20).fill(1e30)], Array(22).fill(0));
  expectEverywhere("cumprod", [0, 1, 1e200, 1e200], [0, 0, 0, 0], "float64");
  expectEverywhere("cumprod", [2 ** 900, 2 ** -800, 2 ** -800], [2 ** 900, 2 ** 100, 2 ** -700], "float64");
});

test.each([
  ["cummax", 1],
  ["cummin", -1],
])("%s gives ties to the later index, keeps NaN, and follows a later NaN", (name, sign) => {
  const run = (values, part) =>
    acrossEdges(
      values.map((value) => sign * value),
      -sign * inf,
      "float32",
      (x, dim, start) => {
        const { values, indices } = x[name](dim);
        return part === "values"
          ? values
          : sw.tensor(
              indices.toTypedArray().map((index) => index - BigInt(start)),
              { shape: x.shape },
            );
      },
    );
  for (const indices of run([1, 3, 3, nan, 5, nan], "indices")) expect(indices).toEqual([0, 1, 2, 3, 3, 5]);
  for (const indices of run([0, -0, 0], "indices")) expect(indices).toEqual([0, 1, 2]);
  for (const values of run([0, -0, 0], "values")) expect(values).toEqual([0, -0, 0].map((value) => sign * value));
});

test.each(["cumsum", "cumprod", "cummax", "cummin", "logcumsumexp"])(
  "%s checks dim on empty and 0-d inputs",
  (name) => {
    expect(() => sw.zeros([2, 0])[name](5)).toThrow(sw.IndexError);
    expect(() => sw.tensor(1)[name](1)).toThrow(sw.IndexError);
    for (const dim of [0, -1]) expect(() => sw.tensor(1)[name](dim)).not.toThrow();
  },
);

test("a scan whose extents multiply past 32 bits is refused, and does not wrap", () => {
  const huge = sw.ones([1], { dtype: "uint8" }).expand([70_000, 2, 32_768]);
  expect(() => huge.cumsum(1, { dtype: "uint8" })).toThrow(sw.OutOfMemoryError);
  expect(() => huge.cummax(1)).toThrow(sw.OutOfMemoryError);
});
