// What each indexing operator means, as plain loops over {dtype, shape, data} in row-major order.
import { add, cast, isNonzero, multiply } from "../values.ts";

export const numelOf = (shape) => shape.reduce((a, b) => a * b, 1);
export const range = (count) => Array.from({ length: count }, (_, i) => i);

export function coordinatesOf(position, shape) {
  const coordinates = shape.slice();
  for (let dim = shape.length - 1, rest = position; dim >= 0; rest = Math.floor(rest / shape[dim--])) {
    coordinates[dim] = rest % shape[dim];
  }
  return coordinates;
}

/** Broadcasts: missing leading dimensions and those of size 1 ignore their coordinate. */
export function positionOf(coordinates, shape) {
  const skipped = coordinates.length - shape.length;
  return shape.reduce((position, size, dim) => position * size + (size === 1 ? 0 : coordinates[skipped + dim]), 0);
}

export const at = ({ shape, data }, coordinates) => data[positionOf(coordinates, shape)];

export function build(dtype, shape, valueAt) {
  return {
    dtype,
    shape,
    data: range(numelOf(shape)).map((position) => valueAt(coordinatesOf(position, shape), position)),
  };
}

export function broadcast(...shapes) {
  const rank = Math.max(0, ...shapes.map((shape) => shape.length));
  return range(rank).map(
    (dim) => shapes.map((shape) => shape[dim - rank + shape.length] ?? 1).find((size) => size !== 1) ?? 1,
  );
}

export const expand = (x, shape) => build(x.dtype, shape, (where) => at(x, where));
export const convert = (x, dtype) => ({ ...x, dtype, data: x.data.map((value) => cast(value, dtype)) });

const wrap = (index, size) => (Number(index) + size) % size;

// Each way of addressing gives the positions that it picks, in the shape that reading them has.

export function slicesOf({ shape }, dim, index) {
  return build("", shape.with(dim, index.data.length), (where) =>
    positionOf(where.with(dim, wrap(index.data[where[dim]], shape[dim])), shape),
  );
}

export function elementsOf({ shape }, dim, index) {
  return build("", index.shape, (where, i) => positionOf(where.with(dim, wrap(index.data[i], shape[dim])), shape));
}

export const flatOf = ({ data }, index) => ({ ...index, data: index.data.map((value) => wrap(value, data.length)) });

export function nonzero({ shape, data }) {
  const rows = data.flatMap((value, i) => (isNonzero(value) ? [coordinatesOf(i, shape)] : []));
  return { dtype: "int64", shape: [rows.length, shape.length], data: rows.flat().map(BigInt) };
}

function placesOfSlice({ start, stop, step }, size) {
  const forwards = step > 0;
  const bound = (value) => (value < 0 ? value + size : value);
  const inOrder = forwards ? range(size) : range(size).reverse();
  const isPast = (place, limit) => (forwards ? place >= bound(limit) : place <= bound(limit));
  return inOrder
    .filter((place) => (start === null || isPast(place, start)) && (stop === null || !isPast(place, stop)))
    .filter((_, i) => i % step === 0);
}

/** Items are integers, {start, stop, step}, "...", null, booleans, and reference tensors. */
export function subscriptOf({ shape }, items) {
  const spanOf = (item) =>
    item === null || item === "..." || typeof item === "boolean" ? 0 : item.dtype === "bool" ? item.shape.length : 1;
  const spare = shape.length - items.reduce((sum, item) => sum + spanOf(item), 0);
  const whole = range(spare).map(() => ({ start: null, stop: null, step: 1 }));
  const expanded = items.includes("...")
    ? items.flatMap((item) => (item === "..." ? whole : [item]))
    : [...items, ...whole];

  // One entry for each dimension left once integers have applied: its own places, or an index that gives them.
  const axes = [];
  const fixed = shape.map(() => 0);
  let dim = 0;
  for (const item of expanded) {
    if (item === null) axes.push({ places: [0] });
    else if (typeof item === "boolean") axes.push({ index: { shape: [Number(item)], data: [0] } });
    else if (typeof item === "number") fixed[dim] = wrap(item, shape[dim++]);
    else if ("step" in item) axes.push({ dim, places: placesOfSlice(item, shape[dim++]) });
    else if (item.dtype === "bool") {
      const rows = nonzero(item);
      for (const column of range(item.shape.length)) {
        axes.push({
          dim: dim++,
          index: build("", [rows.shape[0]], ([row]) => rows.data[row * item.shape.length + column]),
        });
      }
    } else if (item.shape.length === 0) fixed[dim] = wrap(item.data[0], shape[dim++]);
    else axes.push({ dim: dim++, index: item });
  }

  const [indexed, sliced] = [axes.filter(({ index }) => index), axes.filter(({ places }) => places)];
  const common = broadcast(...indexed.map(({ index }) => index.shape));
  const first = axes.indexOf(indexed[0]);
  const start = indexed.length > 0 && axes.indexOf(indexed.at(-1)) - first === indexed.length - 1 ? first : 0;
  return build("", sliced.map(({ places }) => places.length).toSpliced(start, 0, ...common), (where) => {
    const [coordinates, rest] = [[...fixed], where.toSpliced(start, common.length)];
    for (const [i, { dim, places }] of sliced.entries()) if (dim !== undefined) coordinates[dim] = places[rest[i]];
    for (const { dim, index } of indexed) {
      if (dim !== undefined) coordinates[dim] = wrap(at(index, where.slice(start, start + common.length)), shape[dim]);
    }
    return positionOf(coordinates, shape);
  });
}

export const read = (x, { shape, data }) => ({ dtype: x.dtype, shape, data: data.map((position) => x.data[position]) });

const WIDENED = { float16: "float32", bfloat16: "float32", complex32: "complex64" };

function divide(total, count) {
  if (typeof total === "object") return { re: total.re / count, im: total.im / count };
  if (typeof total === "number") return total / count;
  return (total - (((total % BigInt(count)) + BigInt(count)) % BigInt(count))) / BigInt(count);
}

export const COMBINE = {
  sum: add,
  mean: add,
  prod: multiply,
  amax: (a, b) => (b > a || Number.isNaN(b) ? b : a),
  amin: (a, b) => (b < a || Number.isNaN(b) ? b : a),
};

/** `values` has one entry for each place. */
export function write(x, places, values, { reduce, includeSelf = true, alpha } = {}) {
  const groups = new Map();
  for (const [i, position] of places.data.entries()) {
    if (!groups.has(position)) groups.set(position, []);
    groups.get(position).push(values[i]);
  }
  const isIntegerMean = reduce === "mean" && /int/.test(x.dtype);
  const wide = isIntegerMean ? (x.dtype === "uint64" ? "uint64" : "int64") : (WIDENED[x.dtype] ?? x.dtype);
  const data = x.data.map((own, position) => {
    const group = groups.get(position);
    if (!group || !reduce) return group?.at(-1) ?? own;
    const terms = alpha === undefined ? group : group.map((value) => cast(multiply(value, alpha), wide));
    const start = includeSelf ? [own] : reduce[0] === "a" ? [] : [cast(reduce === "prod" ? 1 : 0, wide)];
    const total = [...start, ...terms].reduce((a, b) => cast(COMBINE[reduce](a, b), wide));
    return cast(reduce === "mean" ? cast(divide(total, group.length + Number(includeSelf)), wide) : total, x.dtype);
  });
  return { ...x, data };
}

export function where(mask, a, b) {
  return build(a.dtype, broadcast(mask.shape, a.shape, b.shape), (place) => at(at(mask, place) ? a : b, place));
}

export function maskedSelect(x, mask) {
  const shape = broadcast(x.shape, mask.shape);
  const chosen = expand(mask, shape).data;
  const data = expand(x, shape).data.filter((_, i) => chosen[i]);
  return { dtype: x.dtype, shape: [data.length], data };
}

export function maskedScatter(x, mask, source) {
  let next = 0;
  return build(x.dtype, broadcast(x.shape, mask.shape), (place) =>
    at(mask, place) ? source.data[next++] : at(x, place),
  );
}

export function countNonzero({ shape, data }, dims) {
  const kept = (list) => list.filter((_, dim) => !dims.includes(dim));
  const counts = build("int64", kept(shape), () => 0n);
  for (const [i, value] of data.entries())
    counts.data[positionOf(kept(coordinatesOf(i, shape)), counts.shape)] += BigInt(isNonzero(value));
  return counts;
}

export function flip(x, dims) {
  return build(x.dtype, x.shape, (place) =>
    at(
      x,
      place.map((i, dim) => (dims.includes(dim) ? x.shape[dim] - 1 - i : i)),
    ),
  );
}
