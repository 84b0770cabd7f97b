// The checks of the scans, each on a random course.
import * as sw from "../../../src/index.ts";
import { build, convert, expand } from "../reference/indexing.ts";
import * as reference from "../reference/scans.ts";
import { COMPLEXES, cast, DTYPES, FLOATS, INTEGERS, REALS } from "../values.ts";
import { check, checkPair, inputAndDim, READS, WRITES } from "./call.ts";

function courseFor(draw, { shape }, mayExclude = false) {
  if (!draw.chance(2)) return {};
  const course = { reverse: draw.chance(2), restart: draw.chance(2) ? draw.mask(draw.within(shape)) : undefined };
  return mayExclude ? { ...course, exclusive: draw.chance(2) } : course;
}

/** A sum that restarts begins at +0, and so may lose the sign of -0. */
const zerosOf = ({ restart }) => (restart ? Number.MIN_VALUE : 0);

function accumulating(name, kind) {
  return (draw) => {
    const [x, dim] = inputAndDim(draw, DTYPES, kind);
    const promoted = /float|complex/.test(x.dtype) ? x.dtype : "int64";
    // Casts that are undefined, such as NaN to an integer, and sums that round, are left out.
    const dtype = draw.chance(2)
      ? draw.pick(promoted === "int64" ? [x.dtype, "int32", "bool"] : [x.dtype, "float64", "float16"])
      : undefined;
    const course = courseFor(draw, x, true);
    const expected = reference[name](x, dim, dtype ?? promoted, course);
    const tolerance = /int|bool/.test(expected.dtype) ? 0 : zerosOf(course);
    check(draw, name, x, [dim], { dtype, ...course }, expected, expected.dtype === x.dtype ? WRITES : READS, tolerance);
  };
}

/** A drift makes new extremes keep coming. */
function drifted(x, drift) {
  if (drift === 0 || x.dtype === "bool") return x;
  const moved = (value, i) =>
    typeof value === "bigint" ? (value % 4n) + BigInt(drift * (i >> 4)) : value + drift * (i >> 4);
  return { ...x, core: undefined, data: x.data.map((value, i) => cast(moved(value, i), x.dtype)) };
}

function extreme(name, beats) {
  return (draw) => {
    const [given, dim] = inputAndDim(draw, REALS);
    const [x, course] = [drifted(given, draw.pick([0, 1, -1])), courseFor(draw, given)];
    checkPair(draw, name, x, [dim], course, reference.cumulativeExtreme(x, dim, beats, course));
  };
}

/** Combiners that do not commute, each with what it does to one more element. */
const DEFINED = [
  {
    dtypes: REALS.slice(1),
    definition: sw.defineScan({ identity: 0, combine: (a, b) => b.where(b.ne(0), a) }),
    step: (latest, value) => (Number(value) === 0 ? (latest ?? value) : value),
  },
  {
    dtypes: INTEGERS,
    definition: sw.defineScan({
      identity: [1, 0],
      lift: (x) => [31, x],
      combine: ([scaleA, hashA], [scaleB, hashB]) => [scaleA.mul(scaleB), hashA.mul(scaleB).add(hashB)],
      finish: ([, hash]) => hash.bitwiseXor(0),
    }),
    step: (hash = 0n, value) => BigInt.asIntN(64, hash * 31n + value),
  },
];

export const SCANS = {
  cumsum: accumulating("cumsum", "terms"),
  cumprod: accumulating("cumprod", "factors"),
  cummax: extreme("cummax", (later, earlier) => later >= earlier),
  cummin: extreme("cummin", (later, earlier) => later <= earlier),
  logcumsumexp(draw) {
    const [x, dim] = inputAndDim(draw, [...FLOATS, ...FLOATS, ...COMPLEXES]);
    // The CPU carries float32 in float64, and a GPU does not.
    const float32 = draw.device === "cpu" ? 2e-7 : 1e-6;
    const tolerance = { float16: 1e-3, bfloat16: 8e-3, float32, complex32: 1e-3, complex64: 2e-7 }[x.dtype] ?? 1e-11;
    const course = courseFor(draw, x, true);
    check(draw, "logcumsumexp", x, [dim], course, reference.logcumsumexp(x, dim, course), WRITES, tolerance);
  },
  linearScan(draw) {
    const [b, dim] = inputAndDim(draw, [...FLOATS, ...COMPLEXES], "finite");
    const factor = () => cast(draw.random() < 0.05 ? 0 : draw.random() < 0.5 ? 1 : -1, b.dtype);
    const [a, course] = [build(b.dtype, draw.within(b.shape), factor), courseFor(draw, b)];
    const expected = reference.linearScan(b, dim, expand(a, b.shape), course);
    check(draw, "linearScan", b, [dim, a], course, expected, WRITES, Number.MIN_VALUE);
  },
  scan(draw) {
    const { dtypes, definition, step } = draw.pick(DEFINED);
    const [x, dim] = inputAndDim(draw, dtypes);
    const course = courseFor(draw, x);
    const expected = convert({ ...x, data: reference.scan(x, dim, course, step) }, x.dtype);
    check(draw, "scan", x, [dim, definition], course, expected, WRITES, /int/.test(x.dtype) ? 0 : Number.MIN_VALUE);
  },
};
