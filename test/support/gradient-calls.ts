// Random arguments for each operator that has a gradient.
import * as sw from "../../src/index.ts";
import { numelOf, range } from "./reference/indexing.ts";

/** Stands for a differentiable argument of this shape. */
export class Variable {
  constructor(shape, zeroOdds = 0) {
    Object.assign(this, { shape, zeroOdds });
  }
}

const variable = (shape, zeroOdds) => new Variable(shape, zeroOdds);

export function along(draw) {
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
const scan = (zeroOdds, mayExclude) =>
  using(along, ({ shape, dim }, draw) => {
    const course = { reverse: draw.chance(3), restart: draw.chance(3) ? masked(draw, shape) : undefined };
    return [variable(shape, zeroOdds), dim, mayExclude ? { ...course, exclusive: draw.chance(3) } : course];
  });

/** For each operator, random arguments. */
export const CALLS = {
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
  cumsum: scan(0, true),
  cumprod: scan(0.05, true),
  logcumsumexp: scan(0, true),
  cummax: scan(0),
  cummin: scan(0),
};

export function forward(name, [first, ...rest]) {
  if (name === "where") return sw.where(first, ...rest);
  if (name === "get") return first.get(...rest[0]);
  if (name === "set") return first.clone().set(...rest[0], rest[1]);
  const result = first[name](...rest);
  // An exclusive scan starts at -Infinity, which has no differences.
  return name === "logcumsumexp" ? result.maskedFill(result.eq(-Infinity), 0) : (result.values ?? result);
}
