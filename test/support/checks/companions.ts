// The checks of arithmetic, reductions, sorting and joining. Mixed dtypes are in the fixture from PyTorch.
import * as sw from "../../../src/index.ts";
import { expectSame } from "../draw.ts";
import * as reference from "../reference/companions.ts";
import { at, build, COMBINE, range } from "../reference/indexing.ts";
import { add, cast, DTYPES, FLOATS, INTEGERS, isNonzero, multiply, REALS } from "../values.ts";
import { check, checkPair, inputAndDim, READS, WRITES } from "./call.ts";

const NUMBERS = DTYPES.slice(1);
const LAST_BITS = { float16: 1e-3, bfloat16: 8e-3, float32: 5e-7, float64: 1e-15 };

/** Which of two zeros a maximum gives, and the sign of a sum of them, is left open. */
const anyZero = (dtype) => (/int|bool/.test(dtype) ? 0 : Number.MIN_VALUE);

const negate = (x) => (typeof x === "object" ? { re: -x.re, im: -x.im } : -x);
const isEqual = (a, b) => (typeof a === "object" ? a.re === b.re && a.im === b.im : a === b);

const ARITHMETIC = {
  add: [DTYPES, add],
  sub: [NUMBERS, (a, b) => add(a, negate(b))],
  mul: [DTYPES, multiply],
  div: [FLOATS, (a, b) => a / b, LAST_BITS],
  neg: [NUMBERS, negate],
  abs: [REALS.slice(1), (a) => (typeof a === "number" ? Math.abs(a) : a < 0 ? -a : a)],
  exp: [FLOATS, Math.exp, LAST_BITS],
  log: [FLOATS, Math.log, LAST_BITS],
  sqrt: [FLOATS, Math.sqrt, LAST_BITS],
  maximum: [REALS, COMBINE.amax],
  minimum: [REALS, COMBINE.amin],
};

const COMPARISONS = {
  lt: [REALS, (a, b) => a < b],
  le: [REALS, (a, b) => a <= b],
  gt: [REALS, (a, b) => a > b],
  ge: [REALS, (a, b) => a >= b],
  eq: [DTYPES, isEqual],
  ne: [DTYPES, (a, b) => !isEqual(a, b)],
  isnan: [DTYPES, (a) => !isEqual(a, a)],
  logicalNot: [DTYPES, (a) => !isNonzero(a)],
  logicalAnd: [DTYPES, (a, b) => isNonzero(a) && isNonzero(b)],
  logicalOr: [DTYPES, (a, b) => isNonzero(a) || isNonzero(b)],
};

function elementwise(operators) {
  return (draw) => {
    const name = draw.pick(Object.keys(operators));
    const [dtypes, apply, tolerances] = operators[name];
    const x = draw.values(draw.pick(dtypes), draw.shape());
    const others = range(apply.length - 1).map(() => draw.values(x.dtype, draw.within(x.shape)));
    const expected = reference.elementwise(operators === COMPARISONS ? "bool" : x.dtype, apply, x, ...others);
    const tolerance = tolerances?.[x.dtype] ?? (name.endsWith("mum") ? anyZero(x.dtype) : 0);
    check(draw, name, x, others, undefined, expected, operators === COMPARISONS ? READS : WRITES, tolerance);
  };
}

const widened = (dtype) => (/float|complex/.test(dtype) ? dtype : "int64");
const truth = (dtype) => (dtype === "uint8" ? dtype : "bool");
const sumOf = (values, dtype) => values.map((value) => cast(value, dtype)).reduce(add, cast(0, dtype));

const REDUCTIONS = {
  sum: [DTYPES, sumOf, widened],
  mean: [FLOATS, (values, dtype) => sumOf(values, dtype) / values.length],
  amax: [REALS, (values) => values.reduce(COMBINE.amax)],
  amin: [REALS, (values) => values.reduce(COMBINE.amin)],
  any: [DTYPES, (values) => values.some(isNonzero), truth],
  all: [DTYPES, (values) => values.every(isNonzero), truth],
};

function nonEmptyInputAndDim(draw, dtypes) {
  const shape = draw.shape(1).map((size) => size || 1);
  return [draw.values(draw.pick(dtypes), shape), draw.below(shape.length)];
}

/** Where each of some segments of `size` elements starts, and the last ends. */
function boundsFor(draw, count, size, coversAll) {
  const bounds = range(count + 1)
    .map(() => Math.floor(draw.random() * (size + 1)))
    .sort((a, b) => a - b);
  return coversAll ? bounds.with(0, 0).with(count, size) : bounds;
}

export const COMPANIONS = {
  arithmetic: elementwise(ARITHMETIC),
  comparisons: elementwise(COMPARISONS),
  clamp(draw) {
    const x = draw.values(draw.pick(REALS), draw.shape());
    const [min, max] = [0, 1].map(() => draw.values(x.dtype, draw.within(x.shape)));
    const clamp = (value, low, high) => COMBINE.amin(COMBINE.amax(value, low), high);
    check(
      draw,
      "clamp",
      x,
      [],
      { min, max },
      reference.elementwise(x.dtype, clamp, x, min, max),
      WRITES,
      anyZero(x.dtype),
    );
  },
  reductions(draw) {
    const name = draw.pick(Object.keys(REDUCTIONS));
    const [dtypes, combine, dtypeFor = (dtype) => dtype] = REDUCTIONS[name];
    const [x] = name.startsWith("am") ? nonEmptyInputAndDim(draw, dtypes) : inputAndDim(draw, dtypes);
    const all = range(x.shape.length);
    const [dim, keepdim, dtype] = [
      draw.shuffled(all).slice(draw.below(all.length + 1)),
      draw.chance(2),
      dtypeFor(x.dtype),
    ];
    const reduced = dim.length > 0 || ["any", "all"].includes(name) ? dim : all;
    const expected = reference.reduce(x, reduced, keepdim, dtype, (values) => combine(values, dtype));
    check(draw, name, x, [], { dim, keepdim }, expected, READS, name === "mean" ? LAST_BITS[dtype] : anyZero(dtype));
  },
  extremes(draw) {
    const [[x, dim], name, keepdim] = [nonEmptyInputAndDim(draw, REALS), draw.pick(["max", "min"]), draw.chance(2)];
    const first = (values) => reference.firstExtreme(values, name === "max");
    const indices = reference.reduce(x, [dim], keepdim, "int64", first);
    const form = draw.pick(["pair", "along", "all"]);
    if (form === "pair")
      checkPair(draw, name, x, [dim], { keepdim }, [
        reference.reduce(x, [dim], keepdim, x.dtype, (values) => values[first(values)]),
        indices,
      ]);
    else if (form === "along") check(draw, `arg${name}`, x, [], { dim, keepdim }, indices, READS);
    else
      check(
        draw,
        `arg${name}`,
        x,
        [],
        { keepdim },
        reference.reduce(x, range(x.shape.length), keepdim, "int64", first),
        READS,
      );
  },
  softmax(draw) {
    const [x, dim] = inputAndDim(draw, FLOATS);
    const expected = reference.mapLines(x, dim, x.dtype, x.shape[dim], (line) => {
      const greatest = line.reduce(COMBINE.amax, -Infinity);
      const weights = line.map((value) => Math.exp(value - greatest));
      const total = weights.reduce(add, 0);
      return weights.map((weight) => weight / total);
    });
    check(draw, "softmax", x, [dim], undefined, expected, READS, LAST_BITS[x.dtype]);
  },
  segmentReduce(draw) {
    const [reduce, kind] = [draw.pick(["sum", "prod", "mean", "amax", "amin"]), draw.pick(["lengths", "offsets"])];
    const dtypes = reduce === "mean" ? FLOATS : [...FLOATS, ...INTEGERS];
    const [x, dim] = inputAndDim(draw, dtypes, reduce === "prod" ? "factors" : "terms");
    const [size, count] = [x.shape[dim], 1 + Math.floor(x.shape[dim] * draw.pick([0, 0.1, 1.2]))];
    const lead = draw.chance(3) ? x.shape.slice(0, dim) : [];
    const bounds = build("", lead, () => boundsFor(draw, count, size, kind === "lengths"));
    const given = build(draw.pick(["int64", "int32"]), [...lead, count + Number(kind === "offsets")], (where) => {
      const [row, i] = [at(bounds, where.slice(0, -1)), where.at(-1)];
      return BigInt(kind === "offsets" ? row[i] : row[i + 1] - row[i]);
    });
    const least = /float/.test(x.dtype) ? -Infinity : x.dtype[0] === "u" ? 0n : -(2n ** BigInt(x.dtype.slice(3) - 1));
    const greatest = /float/.test(x.dtype) ? Infinity : ~least;
    const start = cast({ prod: 1, amax: least, amin: greatest }[reduce] ?? 0, x.dtype);
    const expected = reference.mapLines(x, dim, x.dtype, count, (line, where) =>
      range(count).map((i) => {
        const values = line.slice(...at(bounds, where.slice(0, lead.length)).slice(i, i + 2));
        const total = values.reduce(COMBINE[reduce], start);
        return reduce === "mean" ? total / values.length : total;
      }),
    );
    check(
      draw,
      "segmentReduce",
      x,
      [reduce],
      { [kind]: given, dim },
      expected,
      READS,
      reduce === "mean" ? LAST_BITS[x.dtype] : anyZero(x.dtype),
    );
  },
  sort(draw) {
    const [[x, dim], descending] = [inputAndDim(draw, REALS), draw.chance(2)];
    const expected = reference.sort(x, dim, descending, x.shape[dim]);
    if (draw.chance(3)) check(draw, "argsort", x, [], { dim, descending }, expected[1], READS);
    else checkPair(draw, "sort", x, [], { dim, descending }, expected);
  },
  topk(draw) {
    const [[x, dim], largest] = [inputAndDim(draw, REALS), draw.chance(2)];
    const k = Math.ceil(x.shape[dim] * draw.pick([0.001, 0.05, 0.1, 0.6, 0]));
    checkPair(draw, "topk", x, [k], { dim, largest }, reference.sort(x, dim, largest, k));
  },
  searchsorted(draw) {
    const [[values], right, length] = [inputAndDim(draw, REALS), draw.chance(2), draw.pick([0, 1, 2, 7, 40])];
    const lead = draw.chance(2) ? values.shape.slice(0, -1) : [];
    const [sorted] = reference.sort(draw.values(values.dtype, [...lead, length]), lead.length, false, length);
    const expected = build("int64", values.shape, (where, i) => {
      const line = range(length).map((j) => at(sorted, [...where.slice(0, lead.length), j]));
      return BigInt(line.filter((element) => reference.compare(element, values.data[i]) < Number(right)).length);
    });
    const out = draw.chance(3) ? draw.out(expected) : undefined;
    expectSame(sw.searchsorted(draw.place(sorted), draw.place(values), { right, out }), expected);
  },
  join(draw) {
    const [[x, dim], name] = [inputAndDim(draw), draw.pick(["cat", "stack"])];
    const shapeFor = () => (name === "cat" ? x.shape.with(dim, draw.below(x.shape[dim] + 2)) : x.shape);
    const pieces = [x, ...range(draw.below(3)).map(() => draw.values(x.dtype, shapeFor()))];
    const raised = (piece) => (name === "cat" ? piece : { ...piece, shape: piece.shape.toSpliced(dim, 0, 1) });
    const expected = reference.cat(pieces.map(raised), dim);
    const out = draw.chance(3) ? draw.out(expected) : undefined;
    expectSame(
      sw[name](
        pieces.map((piece) => draw.place(piece)),
        { dim, out },
      ),
      expected,
    );
  },
};
