// What each scan means.
import { add, cast, multiply } from "../values.ts";
import { convert, expand, numelOf, range } from "./indexing.ts";

/** The state at each element, from `step(state before or undefined, element, position along dim, position in all)`. */
export function scan({ shape, data }, dim, { reverse, restart, exclusive } = {}, step, neutral) {
  const [stride, length] = [numelOf(shape.slice(dim + 1)), shape[dim] ?? 1];
  const starts = restart && expand(restart, shape).data;
  const [states, results] = [new Array(data.length), new Array(data.length)];
  for (const i of reverse ? range(data.length).reverse() : range(data.length)) {
    const along = Math.floor(i / stride) % length;
    const isFirst = along === (reverse ? length - 1 : 0) || starts?.[i];
    const before = isFirst ? undefined : states[reverse ? i + stride : i - stride];
    states[i] = step(before, data[i], along, i);
    results[i] = exclusive ? (before ?? neutral) : states[i];
  }
  return results;
}

export function cumsum(x, dim, dtype, course) {
  const step = (total, value) => (total === undefined ? value : add(total, value));
  return convert({ shape: x.shape, data: scan(convert(x, dtype), dim, course, step, 0) }, dtype);
}

export function cumprod(x, dim, dtype, course) {
  const step = (total, value) => multiply(total ?? cast(1, dtype), value);
  return convert({ shape: x.shape, data: scan(convert(x, dtype), dim, course, step, 1) }, dtype);
}

export function cumulativeExtreme(x, dim, beats, course) {
  const states = scan(x, dim, course, (best, value, index) =>
    best === undefined || Number.isNaN(value) || beats(value, best.value) ? { value, index } : best,
  );
  return [
    { ...x, data: states.map(({ value }) => value) },
    { ...x, dtype: "int64", data: states.map(({ index }) => BigInt(index)) },
  ];
}

function logAddExp(a, b) {
  if (typeof b === "number") return a === b ? a + Math.LN2 : Math.max(a, b) + Math.log1p(Math.exp(-Math.abs(a - b)));
  const [high, low] = b.re < a.re ? [a, b] : [b, a];
  const size = Math.exp(low.re - high.re);
  const [re, im] = [1 + size * Math.cos(low.im - high.im), size * Math.sin(low.im - high.im)];
  return { re: high.re + Math.log(Math.hypot(re, im)), im: high.im + Math.atan2(im, re) };
}

export function logcumsumexp(x, dim, course) {
  const step = (total, value) => (total === undefined ? value : logAddExp(total, value));
  return convert({ ...x, data: scan(x, dim, course, step, -Infinity) }, x.dtype);
}

export function linearScan(b, dim, a, course) {
  const step = (state, value, _, i) => (state === undefined ? value : add(multiply(a.data[i], state), value));
  return convert({ ...b, data: scan(b, dim, course, step) }, b.dtype);
}
