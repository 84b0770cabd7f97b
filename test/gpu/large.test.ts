// Sizes that fill a real card, against the CPU device, which the reference checks.
import { describe, expect, test } from "vitest";
import * as sw from "../../src/index.ts";
import { expectSameBytes, forAllDraws, seededRandom } from "../support/draw.ts";
import { drawValues, generated } from "../support/generated.ts";
import { canOpen, isSoftware } from "../support/gpu.ts";
import { range } from "../support/reference/indexing.ts";

function drawIndex(draw, shape, size) {
  const power = draw.pick([1, 8, Infinity]);
  return generated(Int32Array, shape, () => Math.floor(draw.random() ** power * size));
}

const CASES = {
  cumsum: (_, x, dim) => [[x], (x) => x.cumsum(dim)],
  cumprod: (draw, x, dim) => [[drawValues(draw, x.shape, x.dtype, [1, -1])], (x) => x.cumprod(dim)],
  cummax: (_, x, dim) => [[x.cumsum(dim)], (x) => Object.values(x.cummax(dim))],
  cummin: (_, x, dim) => [[x], (x) => Object.values(x.cummin(dim))],
  countNonzero: (_, x, dim) => [[x], (x) => [x.countNonzero({ dim }), x.countNonzero()]],
  sorts: (_, x, dim) => [
    [x],
    (x) => [
      x.argsort({ dim }),
      x.topk(1, { dim }).values,
      x.topk(Math.ceil(x.shape[dim] / 500), { dim }).indices,
      x.argmax({ dim }),
    ],
  ],
  segments: (draw, x, dim) => [
    [x, drawIndex(draw, x.shape, 50).eq(49)],
    (x, restart) => [x.cumsum(dim, { restart, reverse: true }), x.sum({ dim })],
  ],
  flip: (_, x, dim) => [[x], (x) => x.flip([dim])],
  masks: (_, x) => [
    [x, x.flip([0]).to("bool")],
    (x, m) => [x.maskedSelectAsync(m), x.maskedFill(m, 3), x.maskedScatter(m, x), m.nonzeroAsync()],
  ],
  slices: (draw, x, dim) => [
    [x, drawIndex(draw, [x.shape[dim]], x.shape[dim])],
    (x, i) => [x.indexSelect(dim, i), x.indexAdd(dim, i, x), x.indexCopy(dim, i, x), x.indexReduce(dim, i, x, "mean")],
  ],
  elements: (draw, x, dim) => [
    [x, drawIndex(draw, x.shape, x.shape[dim])],
    (x, i) => [x.gather(dim, i), x.scatter(dim, i, x), x.scatterAdd(dim, i, x), x.scatterReduce(dim, i, x, "amin")],
  ],
  "few positions": (draw, x) => [
    [x, drawIndex(draw, [9001], x.numel), drawValues(draw, [9001], x.dtype)],
    (x, i, v) => [x.take(i), x.put(i, v), x.put(i, v, { accumulate: true })],
  ],
};

function copiesOf(make) {
  const results = sw.scope(make);
  return Promise.all(results.map((result) => result.download().finally(() => result.dispose())));
}

const areSame = ([first, ...others]) => others.every((other) => Buffer.compare(other.toBytes(), first.toBytes()) === 0);

for (const device of ["cuda", "webgpu"]) {
  describe.runIf((await canOpen(device)) && !isSoftware(device))(device, () => {
    test.each(Object.keys(CASES))("%s", (name) =>
      forAllDraws({ runs: 8, mostElements: 2 ** 23, device, waits: true }, (draw) => {
        const shape = draw.shape(1).map((size) => Math.max(size, 1));
        const x = drawValues(
          draw,
          shape,
          draw.pick(["float32", "float32", "float64", "float16", "int64", "int32", "int8"]),
        );
        const [inputs, run] = CASES[name](draw, draw.chance(4) ? x.transpose(0, -1) : x, draw.below(shape.length));
        const [expected, actual] = [inputs, inputs.map((input) => input.to(device))].map((each) =>
          [run(...each)].flat(),
        );
        for (const [i, result] of actual.entries()) expectSameBytes(result, expected[i]);
      }),
    );

    test.each([[[2 ** 24]], [[2 ** 20, 3]], [[4099, 1027]]])(
      "float scans of %j are close to the CPU's, repeat bit for bit, and leave their input alone",
      async (shape) => {
        const random = seededRandom(2);
        const x = generated(Float32Array, shape, () => 1 + (random() - 0.5) / 1000);
        const there = x.to(device);
        for (const name of ["cumsum", "cumprod", "logcumsumexp"]) {
          for (const dtype of ["float32", "float64"]) {
            const results = await copiesOf(() => range(4).map(() => there.to(dtype)[name](0)));
            expect(areSame(results)).toBe(true);
            const [actual, expected] = [results[0].toTypedArray(), x.to(dtype)[name](0).toTypedArray()];
            // WebGPU carries sums of float32 in float32.
            const single = device === "cuda" ? 5e-7 : 1e-6;
            expect(
              actual.findIndex(
                (value, i) => !(Math.abs(value / expected[i] - 1) <= (dtype === "float32" ? single : 1e-10)),
              ),
            ).toBe(-1);
          }
        }
        expect(areSame([await there.download(), x])).toBe(true);
      },
    );

    test("skewed sums of floats repeat bit for bit", async () => {
      const random = seededRandom(3);
      const index = generated(Int32Array, [2 ** 18], () => Math.floor(random() ** 8 * 5000)).to(device);
      const values = generated(Float32Array, [2 ** 18, 24], random).to(device);
      expect(
        areSame(await copiesOf(() => range(4).map(() => sw.zeros([5000, 24], { device }).indexAdd_(0, index, values)))),
      ).toBe(true);
    });

    test.each([
      ["float64", 1e200],
      ["float32", 1e30],
    ])("a partial product of %s never overflows", async (dtype, factor) => {
      const x = sw.full([2 ** 20], factor, { dtype, device }).set(0, 0);
      const index = sw.zeros([2 ** 20], { dtype: "int32", device });
      const results = await copiesOf(() => [x.cumprod(0).countNonzero(), x.get(":1").indexReduce(0, index, x, "prod")]);
      expect(results.map((result) => result.item())).toEqual([0, 0]);
    });
  });
}
