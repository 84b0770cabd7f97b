// Every gradient against central differences of its operator, along a random direction.
import { beforeAll, describe, expect, test } from "vitest";
import * as sw from "../../src/index.ts";
import { forAllDraws } from "../support/draw.ts";
import { TINY_THRESHOLDS, useEngine } from "../support/engine.ts";
import { build, numelOf, range } from "../support/reference.ts";

beforeAll(() => useEngine(2, TINY_THRESHOLDS));

const STEP = 1e-6;

/** Stands for a differentiable argument of this shape. */
class Variable {
  constructor(shape, zeroOdds = 0) {
    Object.assign(this, { shape, zeroOdds });
  }
}

const variable = (shape, zeroOdds) => new Variable(shape, zeroOdds);

function along(draw) {
  const shape = draw.shape(1);
  const dim = draw.below(shape.length);
  const length = Math.ceil(shape[dim] * draw.pick([0.1, 1, 2]));
  const index = (indexShape) => draw.place(draw.index(indexShape, shape[dim])).to("int64");
  return {
    shape,
    dim,
    picked: shape.with(dim, length),
    list: index([length]),
    elements: index(shape.with(dim, length)),
  };
}

function flat(draw) {
  const shape = draw.shape();
  const picked = [Math.min(numelOf(shape), 9), 2];
  return { shape, picked, index: draw.place(draw.index(picked, numelOf(shape))) };
}

function subscript(draw) {
  const { shape, dim, list } = along(draw);
  const mask = draw.place(draw.mask([shape[dim]]));
  const items = [
    ...range(dim).map(() => draw.pick([":", "::-2", "1:"])),
    draw.pick([list, list, mask, "::2", null, true]),
  ];
  return { shape, items, picked: sw.zeros(shape).get(...items).shape };
}

function indexList(draw) {
  const { shape, dim, list } = along(draw);
  const indices = [...range(dim).map(() => null), draw.chance(3) ? draw.place(draw.mask(shape.slice(dim))) : list];
  return { shape, indices, picked: sw.zeros(shape).index(indices).shape };
}

function reduction(draw, isComplex, key) {
  const site = along(draw);
  const reduce = draw.pick(isComplex ? ["sum", "prod", "mean"] : ["sum", "prod", "mean", "amax", "amin"]);
  const zeroOdds = reduce === "prod" ? 0.2 : 0;
  return [
    variable(site.shape, zeroOdds),
    site.dim,
    site[key],
    variable(site.picked, zeroOdds),
    reduce,
    { includeSelf: draw.chance(2) },
  ];
}

const masked = (draw, shape) => draw.place(draw.mask(draw.within(shape)));
const using = (site, make) => (draw, isComplex) => make(site(draw), draw, isComplex);
const scan = (zeroOdds) => using(along, ({ shape, dim }) => [variable(shape, zeroOdds), dim]);

/** For each operator, random arguments. */
const CALLS = {
  get: using(subscript, ({ shape, items }) => [variable(shape), items]),
  set: using(subscript, ({ shape, items, picked }, draw) => [variable(shape), items, variable(draw.within(picked))]),
  index: using(indexList, ({ shape, indices }) => [variable(shape), indices]),
  indexPut: using(indexList, ({ shape, indices, picked }, draw) => [
    variable(shape),
    indices,
    variable(draw.within(picked)),
    { accumulate: draw.chance(2) },
  ]),
  take: using(flat, ({ shape, index }) => [variable(shape), index]),
  put: using(flat, ({ shape, index, picked }, draw) => [
    variable(shape),
    index,
    variable(picked.toReversed()),
    { accumulate: draw.chance(2) },
  ]),
  indexSelect: using(along, ({ shape, dim, list }) => [variable(shape), dim, list]),
  indexAdd: using(along, ({ shape, dim, list, picked }, _, isComplex) => [
    variable(shape),
    dim,
    list,
    variable(picked),
    { alpha: isComplex ? { re: 2, im: -1 } : -1.5 },
  ]),
  indexCopy: using(along, ({ shape, dim, list, picked }) => [variable(shape), dim, list, variable(picked)]),
  indexFill: using(along, ({ shape, dim, list }) => [variable(shape), dim, list, variable([])]),
  indexReduce: (draw, isComplex) => reduction(draw, isComplex, "list"),
  gather: using(along, ({ shape, dim, elements }) => [variable(shape), dim, elements]),
  takeAlongDim: using(along, ({ shape, dim, elements }, draw) => [
    variable(shape.map((size, other) => (other !== dim && draw.chance(3) ? 1 : size))),
    elements,
    { dim },
  ]),
  scatter: using(along, ({ shape, dim, elements, picked }, draw) => [
    variable(shape),
    dim,
    elements,
    variable(picked.map((size) => size + 1)),
    { reduce: draw.pick([undefined, "add", "multiply"]) },
  ]),
  scatterAdd: using(along, ({ shape, dim, elements, picked }) => [variable(shape), dim, elements, variable(picked)]),
  scatterReduce: (draw, isComplex) => reduction(draw, isComplex, "elements"),
  maskedFill: using(flat, ({ shape }, draw) => [variable(draw.within(shape)), masked(draw, shape), variable([])]),
  maskedSelect: using(flat, ({ shape }, draw) => [variable(draw.within(shape)), masked(draw, shape)]),
  maskedScatter: using(flat, ({ shape }, draw) => [variable(draw.within(shape)), masked(draw, shape), variable(shape)]),
  where: using(flat, ({ shape }, draw) => [
    masked(draw, shape),
    variable(draw.within(shape)),
    variable(draw.within(shape)),
  ]),
  flip: using(along, ({ shape, dim }) => [variable(shape), [dim]]),
  cumsum: scan(0),
  cumprod: scan(0.05),
  logcumsumexp: scan(0),
  cummax: scan(0),
  cummin: scan(0),
};

function forward(name, [first, ...rest]) {
  if (name === "where") return sw.where(first, ...rest);
  if (name === "get") return first.get(...rest[0]);
  if (name === "set") return first.clone().set(...rest[0], rest[1]);
  const result = first[name](...rest);
  return result.values ?? result;
}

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
  test.each(names)("%s", (name) => {
    forAllDraws({ runs: dtype === "float64" ? 30 : 10, mostElements: 150 }, (draw) =>
      checkGradients(name, dtype, draw),
    );
  });
});

test("every gradient is checked above", () =>
  expect(Object.keys(sw.backward).sort()).toEqual(Object.keys(CALLS).sort()));

test("the sparse gradient of gather holds the dense one", () => {
  forAllDraws({ runs: 30, mostElements: 150 }, (draw) => {
    const { shape, dim, elements, picked } = along(draw);
    const args = [draw.place(draw.values("float32", picked)), sw.zeros(shape), dim, elements];
    const [sparse] = sw.backward.gather(...args, { sparseGrad: true });
    expect([sparse.indices.shape, sparse.shape]).toEqual([[shape.length, numelOf(picked)], shape]);
    expect(sparse.indices.toTypedArray().some((coordinate) => coordinate < 0n)).toBe(false);
    expect(sparse.toDense().toArray()).toEqual(sw.backward.gather(...args)[0].toArray());
  });
});

test.each(["float16", "bfloat16", "float32"])("%s gradients are the float64 ones, rounded", (dtype) => {
  for (const name of Object.keys(CALLS)) {
    forAllDraws({ runs: 3, mostElements: 20 }, (draw) => {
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

test("a gradient of the wrong shape or dtype, or for integers, is refused", () => {
  expect(() => sw.backward.cumsum(sw.ones([2]), sw.ones([3]), 0)).toThrow(
    "backward.cumsum: grad has shape [2], expected [3]",
  );
  expect(() => sw.backward.flip(sw.ones([2]).to("float64"), sw.ones([2]), [0])).toThrow(sw.DTypeError);
  expect(() => sw.backward.take(sw.arange(1), sw.arange(2), [0])).toThrow(sw.DTypeError);
  expect(() => sw.backward.maskedSelect(sw.ones([2]), sw.ones([2]), [true, false])).toThrow(sw.ShapeError);
  expect(() => sw.backward.indexAdd(sw.ones([2]), sw.ones([2]), 0, [2], sw.ones([1]))).toThrow(sw.IndexError);
});
