// Every gradient against central differences of its operator, along a random direction.

import { beforeAll, describe, expect, test } from "vitest";
import * as sw from "../../src/index.ts";
import { forAllDraws } from "../support/draw.ts";
import { TINY_THRESHOLDS, useEngine } from "../support/engine.ts";
import { along, CALLS, forward, Variable } from "../support/gradient-calls.ts";
import { build, numelOf, range } from "../support/reference/indexing.ts";

beforeAll(() => useEngine(2, TINY_THRESHOLDS));

const STEP = 1e-6;

/** For complex tensors, the real part of one times the other's conjugate. */
function dot(a, b) {
  const other = b.toTypedArray();
  return a.toTypedArray().reduce((sum, value, i) => sum + value * other[i], 0);
}

function checkGradients(name, dtype, draw) {
  const isComplex = dtype === "complex128";
  // Distinct values keep extremes from tying, and values near 1 keep long products in range.
  const near1 = (shape, zeroOdds = 0) =>
    build(dtype, shape, () => {
      const scale = Number(draw.random() >= zeroOdds);
      const [re, im] = [scale * (0.75 + draw.random() / 2), (scale * (draw.random() - 0.5)) / 4];
      return isComplex ? { re, im } : re;
    });
  const pattern = CALLS[name](draw, isComplex);
  const args = pattern.map((arg) => (arg instanceof Variable ? draw.place(near1(arg.shape, arg.zeroOdds)) : arg));
  const grad = draw.place(near1(forward(name, args).shape));
  const gradients = sw.backward[name](grad, ...args);

  const positional = pattern.filter((arg) => arg?.constructor !== Object);
  expect(gradients.map((gradient) => gradient?.shape)).toEqual(
    positional.map((arg) => (arg instanceof Variable ? arg.shape : undefined)),
  );
  for (const [i, gradient] of gradients.entries()) {
    if (gradient === null) continue;
    const direction = draw.place(near1(gradient.shape));
    const [up, down] = [STEP, -STEP].map((step) => {
      const steps = direction.toTypedArray();
      const moved = sw.fromBytes(
        args[i].toTypedArray().map((value, j) => value + step * steps[j]),
        { dtype, shape: gradient.shape },
      );
      return dot(forward(name, args.with(i, moved)), grad);
    });
    const expected = (up - down) / (2 * STEP);
    expect(Math.abs(dot(gradient, direction) - expected)).toBeLessThan(1e-5 * (1 + Math.abs(expected)));
  }
}

describe.each(["float64", "complex128"])("%s", (dtype) => {
  const names = Object.keys(CALLS).filter((name) => dtype === "float64" || !/^cumm/.test(name));
  test.each(names)("%s", async (name) => {
    await forAllDraws({ runs: dtype === "float64" ? 30 : 10, mostElements: 150 }, (draw) =>
      checkGradients(name, dtype, draw),
    );
  });
});

test("every gradient is checked above", () =>
  expect(Object.keys(sw.backward).sort()).toEqual(Object.keys(CALLS).sort()));

test("the sparse gradient of gather holds the dense one", async () => {
  await forAllDraws({ runs: 30, mostElements: 150 }, (draw) => {
    const { shape, dim, elements, picked } = along(draw);
    const args = [draw.place(draw.values("float32", picked)), sw.zeros(shape), dim, elements];
    const [sparse] = sw.backward.gather(...args, { sparseGrad: true });
    expect([sparse.indices.shape, sparse.shape]).toEqual([[shape.length, numelOf(picked)], shape]);
    expect(sparse.indices.toTypedArray().some((coordinate) => coordinate < 0n)).toBe(false);
    expect(sparse.toDense().toArray()).toEqual(sw.backward.gather(...args)[0].toArray());
  });
});

test.each(["float16", "bfloat16", "float32"])("%s gradients are the float64 ones, rounded", async (dtype) => {
  for (const name of Object.keys(CALLS)) {
    await forAllDraws({ runs: 3, mostElements: 20 }, (draw) => {
      const eighths = (shape) =>
        sw.tensor(
          range(numelOf(shape)).map(() => 0.75 + Math.floor(draw.random() * 4) / 8),
          { shape, dtype },
        );
      const args = CALLS[name](draw, false).map((arg) => (arg instanceof Variable ? eighths(arg.shape) : arg));
      const narrow = [eighths(forward(name, args).shape), ...args];
      const wide = sw.backward[name](...narrow.map((arg) => (arg?.dtype === dtype ? arg.to("float64") : arg)));
      for (const [i, gradient] of sw.backward[name](...narrow).entries()) {
        expect(gradient?.dtype).toBe(wide[i] ? dtype : undefined);
        const expected = wide[i]?.toTypedArray() ?? [];
        const errors = expected.map((value, j) => Math.abs(gradient.toTypedArray()[j] - value) / (1 + Math.abs(value)));
        expect(Math.max(0, ...errors)).toBeLessThan(dtype === "float32" ? 1e-6 : 1e-2);
      }
    });
  }
});

test("the gradient of cumprod is right where the running product leaves the range of float32 and comes back", () => {
  const x = sw.tensor([...Array(200).fill(0.5), ...Array(200).fill(2)]);
  const [gradient] = sw.backward.cumprod(sw.zeros([400]).set(-1, 1), x, 0);
  expect(gradient.toArray()).toEqual(x.toArray().map((factor) => 1 / factor));
});

test.each(["float32", "float64"])("no overflow gets past a zero in the gradient of a %s cumprod", (dtype) => {
  const x = sw.full([5000], 10, { dtype }).set(":3", [2, 3, 0]);
  const [gradient] = sw.backward.cumprod(sw.ones([5000], { dtype }), x, 0);
  expect(gradient.toArray()).toEqual([4, 2, Infinity, ...Array(4997).fill(0)]);
});

test("a gradient of the wrong shape or dtype, or for integers, is refused", () => {
  expect(() => sw.backward.cumsum(sw.ones([2]), sw.ones([3]), 0)).toThrow(
    "backward.cumsum: grad has shape [2], expected [3]",
  );
  expect(() => sw.backward.flip(sw.ones([2]).to("float64"), sw.ones([2]), [0])).toThrow(sw.DTypeError);
  expect(() => sw.backward.take(sw.arange(1), sw.arange(2), [0])).toThrow(sw.DTypeError);
  expect(() => sw.backward.maskedSelect(sw.ones([2]), sw.ones([2]), [true, false])).toThrow(sw.ShapeError);
  expect(() => sw.backward.indexAdd(sw.ones([2]), sw.ones([2]), 0, [2], sw.ones([1]))).toThrow(sw.IndexError);
});
