// The checks of the operators that index and move.
import * as sw from "../../../src/index.ts";
import { expectSame } from "../draw.ts";
import * as reference from "../reference/indexing.ts";
import { DTYPES, REALS } from "../values.ts";
import { check, inputAndDim, READS, WRITES } from "./call.ts";

const { range } = reference;

/** How many indices to draw for a dimension: few, so that sparse paths run, or more than it has. */
const countFor = (draw, size) => Math.ceil(size * draw.pick([1, 0.05, 0.5, 1.5]));

function listFor(draw, x, dim) {
  const index = draw.index([countFor(draw, x.shape[dim])], x.shape[dim]);
  return [index, reference.slicesOf(x, dim, index)];
}

function elementIndexFor(draw, x, dim) {
  const shape = x.shape.map((size, other) =>
    other === dim ? countFor(draw, size) : draw.chance(4) ? Math.ceil(size / 2) : size,
  );
  const index = draw.index(shape, x.shape[dim]);
  return [index, reference.elementsOf(x, dim, index)];
}

function flatIndexFor(draw, x) {
  const count = countFor(draw, x.data.length);
  const index = draw.index(draw.pick([[count], [Math.ceil(count / 3), 3], count > 0 ? [] : [0]]), x.data.length);
  return [index, reference.flatOf(x, index)];
}

/** A source for `scatter`, which may be larger than the index, and the part of it that is used. */
function croppedSource(draw, dtype, { shape }, kind) {
  const source = draw.values(
    dtype,
    shape.map((size) => size + Number(draw.chance(4))),
    kind,
  );
  return [source, reference.build(dtype, shape, (where) => reference.at(source, where)).data];
}

function reductionFor(draw) {
  const reduce = draw.pick(["sum", "prod", "mean", "amax", "amin"]);
  const dtypes = reduce[0] === "a" ? REALS : reduce === "mean" ? DTYPES.slice(1) : DTYPES;
  return { reduce, dtypes, kind: reduce === "prod" ? "factors" : "terms", includeSelf: draw.chance(2) };
}

const scalarFor = (draw, dtype) => draw.values(dtype, []).data[0];

/** Items for the reference, of every kind if `isSubscript`. Index tensors and masks broadcast together. */
function itemsFor(draw, shape, isSubscript) {
  const items = [];
  let common = draw.pick([[3], [17], [2, 3], [1], [70]]);
  let hasMask = false;
  const whole = { start: null, stop: null, step: 1 };
  const bound = (size) => (draw.chance(2) ? null : draw.below(2 * size + 5) - size - 2);
  const ellipsisAt = isSubscript ? draw.below(3 * shape.length + 1) : -1;
  for (let dim = 0; dim < shape.length; dim++) {
    if (dim === ellipsisAt) {
      items.push("...");
      dim += draw.below(shape.length - dim);
    } else if (ellipsisAt > dim || ellipsisAt < 0 ? dim > 0 && draw.chance(5) : false) break;
    const size = shape[dim];
    const isFirst = !items.some((item) => item?.shape || typeof item === "boolean");
    const kind =
      size === 0
        ? "whole"
        : draw.pick(isSubscript ? ["whole", "index", "mask", "slice", "integer", "index"] : ["index", "whole", "mask"]);
    if (isSubscript && draw.chance(8)) items.push(draw.pick([null, null, true]));
    if (kind === "mask" && isFirst) {
      const mask = draw.mask(shape.slice(dim, dim + 1 + draw.below(shape.length - dim)));
      [common, hasMask] = [[mask.data.filter(Boolean).length], true];
      items.push(mask);
      dim += mask.shape.length - 1;
    } else if (kind === "index") {
      const index = draw.index(
        draw.within(
          hasMask || size > 100 || draw.mostElements < 5000 ? common : common.slice(0, 1).map((n) => Math.min(n, 3)),
        ),
        size,
      );
      // A uint8 tensor would be a mask here.
      items.push(index.dtype === "uint8" ? { ...reference.convert(index, "int16"), core: undefined } : index);
    } else if (kind === "integer") items.push(draw.below(2 * size) - size);
    else
      items.push(kind === "slice" ? { start: bound(size), stop: bound(size), step: draw.pick([1, 2, -1, -3]) } : whole);
  }
  return items;
}

function publicItems(draw, items) {
  return items.map((item) => {
    if (item?.shape)
      return item.shape.length > 0 && item.data.length > 0 && draw.chance(4)
        ? sw.tensor(item.data, { dtype: item.dtype, shape: item.shape }).toArray()
        : draw.place(item);
    if (item?.step === undefined) return item;
    return draw.chance(2)
      ? sw.slice(item.start, item.stop, item.step)
      : `${item.start ?? ""}:${item.stop ?? ""}:${item.step}`;
  });
}

const asIndices = (items) => items.map((item) => (item.shape ? item : null));

/** Outside subscripts a 0-d index takes part in placing the result, as one of shape [1] does. */
const withoutScalars = (items) =>
  items.map((item) => (item.shape?.length === 0 ? { ...item, shape: [1], core: undefined } : item));

export const INDEXING = {
  get(draw) {
    const x = draw.values(draw.pick(DTYPES), draw.shape());
    const items = itemsFor(draw, x.shape, true);
    expectSame(
      draw.place(x)[draw.waiting("get")](...publicItems(draw, items)),
      reference.read(x, reference.subscriptOf(x, items)),
    );
  },
  set(draw) {
    const x = draw.values(draw.pick(DTYPES), draw.shape());
    const items = itemsFor(draw, x.shape, true);
    const places = reference.subscriptOf(x, items);
    const value = draw.values(draw.chance(4) ? "int16" : x.dtype, draw.chance(3) ? [] : draw.within(places.shape));
    const tensor = draw.place(x, true);
    tensor.set(...publicItems(draw, items), draw.place(value));
    expectSame(
      tensor,
      reference.write(x, places, reference.convert(reference.expand(value, places.shape), x.dtype).data),
    );
  },
  index(draw) {
    const x = draw.values(draw.pick(DTYPES), draw.shape(1));
    const items = withoutScalars(itemsFor(draw, x.shape, false));
    check(draw, "index", x, [asIndices(items)], undefined, reference.read(x, reference.subscriptOf(x, items)), READS);
  },
  indexPut(draw) {
    const x = draw.values(draw.pick(DTYPES), draw.shape(1));
    const items = withoutScalars(itemsFor(draw, x.shape, false));
    const places = reference.subscriptOf(x, items);
    const [values, accumulate] = [draw.values(x.dtype, draw.within(places.shape)), draw.chance(2)];
    const expected = reference.write(x, places, reference.expand(values, places.shape).data, {
      reduce: accumulate && "sum",
    });
    check(draw, "indexPut", x, [asIndices(items), values], { accumulate }, expected, WRITES);
  },
  take(draw) {
    const x = draw.values(draw.pick(DTYPES), draw.shape());
    const [index, places] = flatIndexFor(draw, x);
    check(draw, "take", x, [index], undefined, reference.read(x, places), READS);
  },
  put(draw) {
    const x = draw.values(draw.pick(DTYPES), draw.shape());
    const [index, places] = flatIndexFor(draw, x);
    const [source, accumulate] = [
      draw.values(x.dtype, draw.pick([index.shape, index.shape.toReversed()])),
      draw.chance(2),
    ];
    check(
      draw,
      "put",
      x,
      [index, source],
      { accumulate },
      reference.write(x, places, source.data, { reduce: accumulate && "sum" }),
      WRITES,
    );
  },
  indexSelect(draw) {
    const [x, dim] = inputAndDim(draw);
    const [index, places] = listFor(draw, x, dim);
    check(draw, "indexSelect", x, [dim, index], undefined, reference.read(x, places), READS);
  },
  indexAdd(draw) {
    const [x, dim] = inputAndDim(draw);
    const [index, places] = listFor(draw, x, dim);
    const [source, alpha] = [draw.values(x.dtype, places.shape), draw.chance(2) ? scalarFor(draw, x.dtype) : undefined];
    check(
      draw,
      "indexAdd",
      x,
      [dim, index, source],
      { alpha },
      reference.write(x, places, source.data, { reduce: "sum", alpha }),
      WRITES,
    );
  },
  indexCopy(draw) {
    const [x, dim] = inputAndDim(draw);
    const [index, places] = listFor(draw, x, dim);
    const source = draw.values(x.dtype, places.shape);
    check(draw, "indexCopy", x, [dim, index, source], undefined, reference.write(x, places, source.data), WRITES);
  },
  indexFill(draw) {
    const [x, dim] = inputAndDim(draw);
    const [index, places] = listFor(draw, x, dim);
    const value = draw.values(x.dtype, []);
    const expected = reference.write(
      x,
      places,
      places.data.map(() => value.data[0]),
    );
    check(draw, "indexFill", x, [dim, index, draw.chance(2) ? value : value.data[0]], undefined, expected, WRITES);
  },
  indexReduce(draw) {
    const { reduce, dtypes, kind, includeSelf } = reductionFor(draw);
    const [x, dim] = inputAndDim(draw, dtypes, kind);
    const [index, places] = listFor(draw, x, dim);
    const source = draw.values(x.dtype, places.shape, kind);
    check(
      draw,
      "indexReduce",
      x,
      [dim, index, source, reduce],
      { includeSelf },
      reference.write(x, places, source.data, { reduce, includeSelf }),
      WRITES,
    );
  },
  gather(draw) {
    const [x, dim] = inputAndDim(draw);
    const [index, places] = elementIndexFor(draw, x, dim);
    check(draw, "gather", x, [dim, index], undefined, reference.read(x, places), READS);
  },
  takeAlongDim(draw) {
    const [whole, dim] = inputAndDim(draw);
    const thinned = (shape) => shape.map((size, other) => (other !== dim && draw.chance(3) ? 1 : size));
    const x = draw.values(whole.dtype, thinned(whole.shape));
    const index = draw.index(thinned(whole.shape).with(dim, countFor(draw, x.shape[dim])), x.shape[dim]);
    const places = reference.elementsOf(
      x,
      dim,
      reference.expand(index, reference.broadcast(x.shape.with(dim, 1), index.shape)),
    );
    check(draw, "takeAlongDim", x, [index], { dim }, reference.read(x, places), READS);
  },
  scatter(draw) {
    const reduce = draw.pick([undefined, undefined, "add", "multiply"]);
    const kind = reduce === "multiply" ? "factors" : "terms";
    const [x, dim] = inputAndDim(draw, DTYPES, kind);
    const [index, places] = elementIndexFor(draw, x, dim);
    const [scalar] = draw.values(x.dtype, [], kind).data;
    const [source, used] = draw.chance(3)
      ? [scalar, places.data.map(() => scalar)]
      : croppedSource(draw, x.dtype, index, kind);
    const expected = reference.write(x, places, used, { reduce: { add: "sum", multiply: "prod" }[reduce] });
    check(draw, "scatter", x, [dim, index, source], { reduce }, expected, WRITES);
  },
  scatterAdd(draw) {
    const [x, dim] = inputAndDim(draw);
    const [index, places] = elementIndexFor(draw, x, dim);
    const [source, used] = croppedSource(draw, x.dtype, index);
    check(
      draw,
      "scatterAdd",
      x,
      [dim, index, source],
      undefined,
      reference.write(x, places, used, { reduce: "sum" }),
      WRITES,
    );
  },
  scatterReduce(draw) {
    const { reduce, dtypes, kind, includeSelf } = reductionFor(draw);
    const [x, dim] = inputAndDim(draw, dtypes, kind);
    const [index, places] = elementIndexFor(draw, x, dim);
    const [source, used] = croppedSource(draw, x.dtype, index, kind);
    check(
      draw,
      "scatterReduce",
      x,
      [dim, index, source, reduce],
      { includeSelf },
      reference.write(x, places, used, { reduce, includeSelf }),
      WRITES,
    );
  },
  maskedFill(draw) {
    const x = draw.values(draw.pick(DTYPES), draw.shape());
    const [mask, value] = [draw.mask(draw.within(x.shape)), draw.values(x.dtype, [])];
    check(
      draw,
      "maskedFill",
      x,
      [mask, draw.chance(2) ? value : value.data[0]],
      undefined,
      reference.where(mask, value, x),
      WRITES,
    );
  },
  maskedSelect(draw) {
    const shape = draw.shape();
    const [x, mask] = [draw.values(draw.pick(DTYPES), draw.within(shape)), draw.mask(draw.within(shape))];
    check(draw, "maskedSelect", x, [mask], undefined, reference.maskedSelect(x, mask), READS);
  },
  maskedScatter(draw) {
    const x = draw.values(draw.pick(DTYPES), draw.shape());
    const mask = draw.mask(draw.within(x.shape));
    const count = reference.maskedSelect(x, mask).data.length;
    const source = draw.values(x.dtype, draw.pick([[count], [count + 5], x.shape]));
    check(draw, "maskedScatter", x, [mask, source], undefined, reference.maskedScatter(x, mask, source), WRITES);
  },
  where(draw) {
    const [shape, dtype] = [draw.shape(), draw.pick(DTYPES)];
    const operands = [
      draw.mask(draw.within(shape)),
      draw.values(dtype, draw.within(shape)),
      draw.values(dtype, draw.within(shape)),
    ];
    const expected = reference.where(...operands);
    const out = draw.chance(3) ? draw.out(expected) : undefined;
    expectSame(sw.where(...operands.map((operand) => draw.place(operand)), { out }), expected);
  },
  nonzero(draw) {
    const x = draw.chance(2) ? draw.mask(draw.shape()) : draw.values(draw.pick(DTYPES), draw.shape());
    check(draw, "nonzero", x, [], undefined, reference.nonzero(x), READS);
  },
  countNonzero(draw) {
    const x = draw.values(draw.pick(DTYPES), draw.shape());
    const all = range(x.shape.length);
    const dim = draw.shuffled(all).slice(draw.below(all.length + 1));
    check(draw, "countNonzero", x, [], { dim }, reference.countNonzero(x, dim.length > 0 ? dim : all), READS);
  },
  flip(draw) {
    const x = draw.values(draw.pick(DTYPES), draw.shape());
    const dims = range(x.shape.length).filter(() => draw.chance(2));
    check(draw, "flip", x, [dims], undefined, reference.flip(x, dims), READS);
  },
  copy_(draw) {
    const [shape, dtype] = [draw.shape(), draw.pick(DTYPES)];
    const source = draw.values(draw.pick(DTYPES), draw.within(shape), /int/.test(dtype) ? "finite" : "terms");
    const expected = reference.convert(reference.expand(source, shape), dtype);
    // An int64 rounds once on its way to float32, where the reference would round twice.
    const tolerance = /int64/.test(source.dtype) && /float32|complex64/.test(dtype) ? 2 ** -23 : 0;
    expectSame(draw.out(expected).copy_(draw.place(source)), expected, tolerance);
  },
};
