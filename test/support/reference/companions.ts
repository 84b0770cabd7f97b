// What arithmetic, reductions, sorting and joining mean.
import { cast } from "../values.ts";
import { at, broadcast, build, coordinatesOf, positionOf, range } from "./indexing.ts";

export function elementwise(dtype, apply, ...operands) {
  return build(dtype, broadcast(...operands.map(({ shape }) => shape)), (where) =>
    cast(apply(...operands.map((operand) => at(operand, where))), dtype),
  );
}

/** `combine` takes the elements that go into one result, in row-major order. */
export function reduce({ shape, data }, dims, keepdim, dtype, combine) {
  const kept = shape.map((size, dim) => (dims.includes(dim) ? 1 : size));
  const groups = build(dtype, kept, () => []).data;
  for (const [i, value] of data.entries()) groups[positionOf(coordinatesOf(i, shape), kept)].push(value);
  return {
    dtype,
    shape: keepdim ? kept : shape.filter((_, dim) => !dims.includes(dim)),
    data: groups.map((group) => cast(combine(group), dtype)),
  };
}

/** Replaces each line along `dim` by the `length` values that `change(line, its coordinates)` gives. */
export function mapLines(x, dim, dtype, length, change) {
  const lines = build(dtype, x.shape.with(dim, 1), (where) =>
    change(
      range(x.shape[dim]).map((i) => at(x, where.with(dim, i))),
      where,
    ),
  );
  return build(dtype, x.shape.with(dim, length), (where) => cast(at(lines, where)[where[dim]], dtype));
}

/** NaN is the greatest, and -0 equals 0. */
export const compare = (a, b) => Number.isNaN(a) - Number.isNaN(b) || (a > b) - (a < b);

export function orderOf(line, isDescending) {
  return range(line.length).sort((i, j) => compare(line[i], line[j]) * (isDescending ? -1 : 1));
}

export function sort(x, dim, isDescending, count) {
  return [
    mapLines(x, dim, x.dtype, count, (line) => orderOf(line, isDescending).map((i) => line[i])),
    mapLines(x, dim, "int64", count, (line) => orderOf(line, isDescending)),
  ];
}

/** The position of the first NaN, or else of the first extreme. */
export function firstExtreme(line, isMax) {
  return line.some(Number.isNaN) ? line.findIndex(Number.isNaN) : orderOf(line, isMax)[0];
}

export function cat(pieces, dim) {
  const owners = pieces.flatMap((piece) => range(piece.shape[dim]).map((i) => [piece, i]));
  return build(pieces[0].dtype, pieces[0].shape.with(dim, owners.length), (where) => {
    const [piece, i] = owners[where[dim]];
    return at(piece, where.with(dim, i));
  });
}
