// PyTorch's recorded answers, and the cases that random checks do not reach.
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import * as sw from "../../src/index.ts";
import { expectSame, seededRandom } from "../support/draw.ts";
import { decode } from "../support/values.ts";

const [, ...CASES] = readFileSync("test/fixtures/companions.jsonl", "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));
const TOLERANCES = { float16: 1e-3, bfloat16: 8e-3, float32: 3e-7, complex64: 3e-6, float64: 1e-15, complex128: 1e-14 };

function revive(value) {
  if (Array.isArray(value)) return value.map(revive);
  if (typeof value !== "string" || !value.includes("|")) return value;
  const [dtype, sizes, text] = value.split("|");
  const parts = text.replaceAll("inf", "Infinity").split(" ").filter(Boolean).map(Number);
  const data = /complex/.test(dtype)
    ? parts.flatMap((re, i) => (i % 2 === 0 ? [{ re, im: parts[i + 1] }] : []))
    : parts;
  return sw.tensor(data, { dtype, shape: sizes.split(",").filter(Boolean).map(Number) });
}

test.each([...new Set(CASES.map(({ name }) => name))])("%s gives PyTorch's answers", (name) => {
  for (const { args, options, result } of CASES.filter((each) => each.name === name)) {
    const [first, ...rest] = revive(args);
    const given = Object.fromEntries(Object.entries(options).map(([key, value]) => [key, revive(value)]));
    const call = () => (name in sw ? sw[name](first, ...rest, given) : first[name](...rest, given));
    const shown = JSON.stringify([args, options]);
    if (result === null) expect(call, shown).toThrow(sw.StridewiseError);
    else {
      const answer = call();
      const actual = answer instanceof sw.Tensor ? [answer] : [answer.values, answer.indices];
      for (const [i, tensor] of [revive(result)].flat().entries()) {
        const { dtype, shape } = tensor;
        expect(
          () => expectSame(actual[i], { dtype, shape, data: decode(tensor.toBytes(), dtype) }, TOLERANCES[dtype]),
          shown,
        ).not.toThrow();
      }
    }
  }
});

describe.each([
  ["float32", Float32Array, 2 ** -23, -149],
  ["float64", Float64Array, 2 ** -52, -1074],
])("%s over its whole range", (_, FloatArray, lastBit, leastPower) => {
  const random = seededRandom(1);
  const spread = (valueFor) => FloatArray.from({ length: 20_000 }, () => valueFor(2 * random() - 1));
  test.each([
    ["exp", spread((unit) => unit ** 3 * (leastPower - 5) * Math.LN2)],
    ["log", spread((unit) => 2 ** (unit ** 5 * leastPower))],
  ])("%s is within three last bits", (name, inputs) => {
    const expected = inputs.map(Math[name]);
    const results = sw.tensor(inputs)[name]().toTypedArray();
    const isClose = (value, i) =>
      value === expected[i] || Math.abs(value - expected[i]) <= 3 * lastBit * Math.abs(expected[i]) + 2 ** leastPower;
    expect([...inputs].filter((_, i) => !isClose(results[i], i))).toEqual([]);
  });
});

describe("complex128 over its whole range", () => {
  const random = seededRandom(2);
  const signed = (size) => (random() < 0.5 ? size : -size);
  const complex = (pairs) => sw.tensor(Float64Array.from(pairs.flat())).view("complex128");
  const expectParts = (tensor, pairs) => {
    const expected = pairs.flat();
    const isFar = (part, i) => !(Math.abs(part - expected[i]) <= 3 * 2 ** -52 * Math.abs(expected[i]));
    expect([...tensor.toTypedArray()].flatMap((part, i) => (isFar(part, i) ? [[i, part, expected[i]]] : []))).toEqual(
      [],
    );
  };

  test("exp turns by any angle to within three last bits", () => {
    const angles = [
      ...Array.from({ length: 20_000 }, () => signed(2 ** (1030 * random() ** 2 - 6))),
      ...Array.from({ length: 1000 }, (_, i) => (i * Math.PI) / 4),
      // No float is nearer to a quarter turn.
      6381956970095103 * 2 ** 797,
      Number.MAX_VALUE,
      Number.MIN_VALUE,
    ];
    expectParts(
      complex(angles.map((angle) => [0, angle])).exp(),
      angles.map((angle) => [Math.cos(angle), Math.sin(angle)]),
    );
  });

  test("a result in range is not lost on the way", () => {
    const [huge, tiny] = [2 ** 1023, 2 ** -1074];
    expectParts(complex([[709.9, 1]]).exp(), [[1.092168192007999e308, 1.7009511788556363e308]]);
    expectParts(
      complex([
        [-1.5 * huge, 1.5 * huge],
        [1 + 2 ** -40, 2 ** -40],
      ]).log(),
      [
        [1023 * Math.LN2 + Math.log(1.5 * Math.SQRT2), 0.75 * Math.PI],
        [Math.log1p(2 ** -39 + 2 ** -79) / 2, Math.atan2(2 ** -40, 1 + 2 ** -40)],
      ],
    );
    expectParts(
      complex([
        [-1.3125 * huge, 1.75 * huge],
        [3 * tiny, 4 * tiny],
      ]).sqrt(),
      [
        [Math.sqrt(0.4375 * huge), 2 * Math.sqrt(0.4375 * huge)],
        [2 * 2 ** -537, 2 ** -537],
      ],
    );
    expectParts(
      complex([
        [huge, huge],
        [-100, 0],
      ]).div(
        complex([
          [huge, -huge],
          [2 ** -1000, 0],
        ]),
      ),
      [
        [0, 1],
        [-100 * 2 ** 1000, 0],
      ],
    );
  });
});

test("sums and means do not lose small terms, or overflow on the way", () => {
  expect(sw.full([1e6], 0.1).sum().item()).toBe(Math.fround(1e6 * Math.fround(0.1)));
  expect(sw.full([5000, 3], 1, { dtype: "bfloat16" }).mean({ dim: 0 }).toArray()).toEqual([1, 1, 1]);
  expect(sw.full([64], 3e38).mean().item()).toBe(Math.fround(3e38));
  expect(
    sw
      .full([3000], 1, { dtype: "float16" })
      .segmentReduce("sum", { lengths: [3000] })
      .toArray(),
  ).toEqual([3000]);
});

test("a segment takes nothing from the one before it, not even a NaN or an infinity", () => {
  const x = sw.tensor(
    Array.from({ length: 9000 }, (_, i) => (i % 100 === 98 ? Infinity : i % 100 === 99 ? Number.NaN : 1)),
  );
  const restart = Array.from({ length: 9000 }, (_, i) => i % 100 === 0);
  const results = [
    x.cumsum(0, { restart }),
    x.cumprod(0, { restart }),
    x.cummax(0, { restart }).values,
    x.logcumsumexp(0, { restart }),
    x.linearScan(0, x, { restart }),
  ];
  for (const result of results) expect(result.get("::100").eq(1).all().item()).toBe(true);
});

test("the factor of a recurrence's first element, or a segment's, does not count", () => {
  const restart = Array.from({ length: 300 }, (_, i) => i === 100);
  const a = restart.map((starts, i) => (starts || i === 0 ? Number.NaN : 1));
  expect(sw.ones([300]).linearScan(0, a, { restart }).get([0, 99, 100, 299]).toArray()).toEqual([1, 100, 1, 200]);
  expect(sw.tensor([1, 2]).linearScan(0, [0.5, Infinity], { reverse: true }).toArray()).toEqual([2, 2]);
});

test("a recurrence whose factors' product overflows is right while its own values do not", () => {
  const b = sw.zeros([5000]).set(-2, 1);
  expect(b.linearScan(0, 1e30).get("-3:").toArray()).toEqual([0, 1, Math.fround(1e30)]);
});

test("plain data follows the tensor beside it, unless it is of a higher kind", () => {
  const [bytes, halves] = [sw.tensor(Uint8Array.of(1, 2)), sw.ones([2], { dtype: "float16" })];
  const results = [
    bytes.add([1, 2]),
    bytes.add([1, 0.5]),
    bytes.add(Float64Array.of(1, 2)),
    halves.mul(Float64Array.of(1, 2)),
    sw.where([true, false], bytes, [0, 0.5]),
  ];
  expect(results.map(({ dtype }) => dtype)).toEqual(["uint8", "float32", "float64", "float16", "float32"]);
});

describe("defineScan", () => {
  test("lift and finish carry a tuple", () => {
    const runningMean = sw.defineScan({
      identity: [0, 0],
      lift: (x) => [x, 1],
      combine: ([sumA, countA], [sumB, countB]) => [sumA.add(sumB), countA.add(countB)],
      finish: ([sum, count]) => sum.div(count),
    });
    const means = sw.arange(50_000).scan(0, runningMean, { dtype: "float64" });
    expect(
      means
        .eq(sw.arange(50_000, { dtype: "float64" }).div(2))
        .all()
        .item(),
    ).toBe(true);
    expect(() => sw.arange(3).scan(0, runningMean)).toThrow(
      /^scan: the definition uses div, which is not defined for int64/,
    );
  });

  test("it can say what a built-in scan does", () => {
    const logAddExp = sw.defineScan({
      identity: -Infinity,
      combine: (a, b) => a.maximum(b).add(a.sub(b).abs().neg().exp().log1p().where(a.ne(b), Math.LN2)),
    });
    const x = sw.tensor(Float64Array.from({ length: 9000 }, seededRandom(1))).mul(30);
    expect(x.scan(0, logAddExp).sub(x.logcumsumexp(0)).abs().max().item()).toBeLessThan(1e-12);
  });

  test("definitions that differ only in a constant do not share a kernel", () => {
    const floors = [1, 2].map((floor) =>
      sw.defineScan({ identity: -Infinity, lift: (x) => x.maximum(floor), combine: (a, b) => a.maximum(b) }),
    );
    expect(floors.map((definition) => sw.zeros([1]).scan(0, definition).item())).toEqual([1, 2]);
  });

  let kept;
  sw.defineScan({
    identity: 0,
    combine(a) {
      kept = a;
      return a;
    },
  });
  test.each([
    [/write a.add\(b\) for a \+ b/, { identity: 0, combine: (a, b) => a + b }],
    [/an expression has no value yet/, { identity: 0, combine: (a, b) => (b > 0 ? b : a) }],
    [/what combine returns must be a number, or made from .* got undefined/, { identity: 0, combine() {} }],
    [
      /the argument of add must be a number, or made from the function's own/,
      { identity: 0, combine: (a) => a.add(kept) },
    ],
    [/identity must be a number, got undefined/, { combine: (a) => a }],
    [/lift must be a function/, { identity: [0, 0], combine: (a) => a }],
    [
      /combine must return an array of length 2/,
      { identity: [0, 0], lift: (x) => [x, x], combine: ([a]) => [a], finish: ([a]) => a },
    ],
    [
      /at most 256 steps/,
      {
        identity: 0,
        combine: (a, b) =>
          Array(300)
            .fill(b)
            .reduce((sum, term) => sum.add(term), a),
      },
    ],
  ])("%s", (message, definition) => {
    expect(() => sw.defineScan(definition)).toThrow(sw.ArgumentError);
    expect(() => sw.defineScan(definition)).toThrow(message);
  });
});

test("a float16 softmax so long that every share is subnormal is rounded once", () => {
  const random = seededRandom(8);
  const x = sw.tensor(
    Float32Array.from({ length: 2 ** 18 }, () => 2 * random() - 1),
    { dtype: "float16" },
  );
  const weights = Array.from(x.toTypedArray(), Math.exp);
  const total = weights.reduce((sum, weight) => sum + weight);
  const stepsOff = x
    .softmax(0)
    .toTypedArray()
    .map((share, i) => Math.abs(share - weights[i] / total) * 2 ** 24);
  expect(stepsOff.reduce((most, steps) => Math.max(most, steps))).toBeLessThan(0.501);
});

test.each([[[2 ** 21]], [[2 ** 20, 2]]])("a long bfloat16 segment of %j adds up without drift", (shape) => {
  const x = sw.full(shape, 0.1, { dtype: "bfloat16" });
  const exact = x.flatten().get(0).item() * shape[0];
  const totals = x.segmentReduce("sum", { lengths: [shape[0]] }).toTypedArray();
  expect([...totals]).toEqual(Array(shape[1] ?? 1).fill(exact));
});
