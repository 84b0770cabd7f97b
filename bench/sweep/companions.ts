/** Arithmetic, reductions, sorting, joining, and the scans that PyTorch has to compose from others. */
import * as sw from "stridewise";
import { returning } from "../workload.ts";
import type { Draw } from "./draw.ts";
import { ALL, type Body, DIFFERENTIABLE, FLOATS, REALS, reading, WIDE, writing } from "./forms.ts";

const python = (flag: boolean): string => (flag ? "True" : "False");

/** A tensor like `x`, one that broadcasts to it, or a scalar; the inputs that it adds; and its name in Python. */
function otherFor(draw: Draw, x: sw.Tensor, isFactor = false): [sw.Tensor | number, Body["inputs"], string] {
  const form = draw.random.pick(["tensor", "tensor", "broadcast", "scalar"]);
  draw.notes.push(form);
  if (form === "scalar") return [1, { x }, "1"];
  const v = draw.values("other", x.dtype, form === "tensor" ? draw.shape : draw.shape.with(draw.dim, 1), isFactor);
  return [v, { x, v }, "v"];
}

function named<Name extends string>(draw: Draw, names: readonly Name[]): Name {
  const name = draw.random.pick(names);
  draw.notes.push(name);
  return name;
}

/** Segments of some mean length along `dim`. */
function startsFor(draw: Draw): sw.Tensor<"bool"> {
  const length = draw.random.pick([4, 30, 1000]);
  draw.notes.push(`segments of ${length}`);
  return draw.random.mask([draw.size], 1 / length).set(0, true);
}

const RUNNING_MAXIMUM = sw.defineScan({ identity: -Infinity, combine: (a, b) => a.maximum(b) });

export const COMPANIONS: Readonly<Record<string, (draw: Draw) => Body>> = {
  arithmetic(draw) {
    const name = named(draw, ["add", "sub", "mul", "div"]);
    const x = draw.input(name === "div" ? FLOATS : [...REALS, "complex64"], true);
    const [other, inputs, text] = otherFor(draw, x, true);
    // Multiplied in place over and over, floats would become subnormal, and slow on both sides.
    if (name === "mul" || name === "div")
      return reading(draw, inputs, (out) => x[name](other, out as undefined), `torch.${name}(x, ${text})`);
    return writing(draw, inputs, [() => x[name](other), () => x[`${name}_`](other)], `${name}(${text})`);
  },
  unary(draw) {
    const name = named(draw, ["neg", "abs", "exp", "log", "sqrt"]);
    const x = draw.input(name === "neg" || name === "abs" ? REALS : FLOATS, true);
    return reading(draw, { x }, (out) => x[name](out as undefined), `torch.${name}(x)`);
  },
  bound(draw) {
    const [name, x] = [named(draw, ["maximum", "minimum", "clamp"]), draw.input(REALS)];
    if (name === "clamp")
      return reading(draw, { x }, (out) => x.clamp({ min: 0, max: 1, ...(out as object) }), "torch.clamp(x, 0, 1)");
    const v = draw.values("other", x.dtype);
    return reading(draw, { x, v }, (out) => x[name](v, out), `torch.${name}(x, v)`);
  },
  compare(draw) {
    const [name, x] = [named(draw, ["lt", "ge", "eq", "ne"]), draw.input(REALS)];
    const [other, inputs, text] = otherFor(draw, x);
    return { inputs, run: () => x[name](other), torch: returning(`torch.${name}(x, ${text})`) };
  },
  logicalAnd(draw) {
    const [x, m] = [draw.input(["bool"]), draw.mask()];
    return { inputs: { x, m }, run: () => x.logicalAnd(m), torch: returning("torch.logical_and(x, m)") };
  },
  reduce(draw) {
    const name = named(draw, ["sum", "sum", "mean", "amax", "amin", "any", "all"]);
    const x = draw.input(name === "mean" ? FLOATS : name === "sum" ? ALL : [...REALS, "bool"], true);
    const options = { dim: draw.random.pick([draw.dim, draw.dim, undefined]) };
    if (options.dim === undefined) draw.notes.push("all dims");
    return { inputs: { x }, run: () => x[name](options), torch: returning(`x.${name}(${options.dim ?? ""})`) };
  },
  locate(draw) {
    const [name, x, { dim }] = [named(draw, ["argmax", "argmin", "max", "min"]), draw.input(REALS), draw];
    const run = name === "max" || name === "min" ? () => Object.values(x[name](dim)) : () => x[name]({ dim });
    return { inputs: { x }, run, torch: returning(`x.${name}(${dim})`) };
  },
  softmax(draw) {
    const [x, { dim }] = [draw.input(FLOATS), draw];
    return { inputs: { x }, run: () => x.softmax(dim), torch: returning(`x.softmax(${dim})`) };
  },
  sort(draw) {
    const [x, options] = [draw.input(REALS), { dim: draw.dim, descending: draw.random.next() < 0.5 }];
    const torch = returning(`x.sort(dim=${options.dim}, descending=${python(options.descending)}, stable=True)`);
    return { inputs: { x }, run: () => Object.values(x.sort(options)), torch };
  },
  topk(draw) {
    const [x, { dim, size }] = [draw.input(REALS), draw];
    const k = Math.min(draw.random.pick([1, 5, 50, Math.ceil(size / 4)]), size);
    draw.notes.push(`k ${k}`);
    // Which of equal elements PyTorch names is left open, so only the values are compared.
    const run = (): sw.Tensor => sw.scope(() => x.topk(k, { dim }).values);
    return { inputs: { x }, run, torch: returning(`x.topk(${k}, ${dim}).values`) };
  },
  searchsorted(draw) {
    const [x, length] = [draw.input(WIDE), draw.random.pick([10, 1000, 100_000])];
    const v = draw.values("sorted", x.dtype, [length]).sort().values;
    draw.notes.push(`among ${length}`);
    return { inputs: { x, v }, run: () => sw.searchsorted(v, x), torch: returning("torch.searchsorted(v, x)") };
  },
  join(draw) {
    const [name, x, { dim }] = [named(draw, ["cat", "stack"]), draw.input(ALL), draw];
    const v = draw.values("other", x.dtype);
    return {
      inputs: { x, v },
      run: () => (name === "cat" ? sw.cat : sw.stack)([x, v], { dim }),
      torch: returning(`torch.${name}([x, v], ${dim})`),
    };
  },
  segmentReduce(draw) {
    const [how, x, { dim, size }] = [named(draw, ["sum", "mean", "max"]), draw.input(DIFFERENTIABLE), draw];
    const offsets = sw.cat([startsFor(draw).nonzero().flatten(), sw.full([1], BigInt(size), { device: x.device })]);
    const torch = returning(
      `torch.segment_reduce(x, '${how}', offsets=o, axis=${dim})`,
      `o = offsets.expand(*x.shape[:${dim}], -1).contiguous()`,
    );
    return { inputs: { x, offsets }, run: () => x.segmentReduce(how, { offsets, dim }), torch };
  },
  "reverse scan"(draw) {
    const [name, x, { dim }] = [
      named(draw, ["cumsum", "cumprod", "logcumsumexp"]),
      draw.input(DIFFERENTIABLE, true),
      draw,
    ];
    return {
      inputs: { x },
      run: () => x[name](dim, { reverse: true }),
      torch: returning(`x.flip(${dim}).${name}(${dim}).flip(${dim})`),
    };
  },
  "exclusive scan"(draw) {
    const [x, { dim }] = [draw.input(WIDE), draw];
    return {
      inputs: { x },
      run: () => x.cumsum(dim, { exclusive: true }),
      torch: returning(`x.cumsum(${dim}).sub_(x)`),
    };
  },
  "restarting scan"(draw) {
    const [x, starts, { dim, shape }] = [draw.input(WIDE), startsFor(draw), draw];
    const restart = starts.view(shape.map((size, other) => (other === dim ? size : 1)));
    const torch = returning(
      `(s := x.cumsum(${dim})).sub_((s - x).index_select(${dim}, starts.nonzero()[:, 0][starts.cumsum(0) - 1]))`,
    );
    return { inputs: { x, starts, restart }, run: () => x.cumsum(dim, { restart }), torch };
  },
  linearScan(draw) {
    const [x, { dim }] = [draw.input(DIFFERENTIABLE), draw];
    const a = draw.values("factor", x.dtype, draw.shape, true);
    // This is right only while the products stay in range, as these do.
    return {
      inputs: { x, a },
      run: () => x.linearScan(dim, a),
      torch: returning(`(x / (p := a.cumprod(${dim}))).cumsum_(${dim}).mul_(p)`),
    };
  },
  "defined scan"(draw) {
    const [x, { dim }] = [draw.input(REALS), draw];
    return { inputs: { x }, run: () => x.scan(dim, RUNNING_MAXIMUM), torch: returning(`x.cummax(${dim}).values`) };
  },
};
