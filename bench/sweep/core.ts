/** Indexing, the plain scans, copies and gradients. */
import * as sw from "stridewise";
import { numelOf } from "../random.ts";
import { changing, returning } from "../workload.ts";
import type { Draw } from "./draw.ts";
import { ALL, type Body, DIFFERENTIABLE, gradient, REALS, reading, WIDE, writing } from "./forms.ts";

export const CORE: Readonly<Record<string, (draw: Draw) => Body>> = {
  cumsum(draw) {
    const [x, { dim }] = [draw.input(ALL), draw];
    // NumPy sums float16 in float16, and small unsigned integers in uint64.
    return reading(
      draw,
      { x },
      (out) => x.cumsum(dim, out),
      `torch.cumsum(x, ${dim})`,
      x.dtype === "float16" ? undefined : `x.cumsum(${dim})`,
    );
  },
  cumsum_(draw) {
    const [x, { dim }] = [draw.input(REALS), draw];
    return { inputs: { x }, run: () => x.cumsum_(dim), torch: changing("x", `x.cumsum_(${dim})`) };
  },
  cumprod(draw) {
    const [x, { dim }] = [draw.input(["float32", "float32", "float64", "int64"], true), draw];
    return reading(draw, { x }, (out) => x.cumprod(dim, out), `torch.cumprod(x, ${dim})`, `x.cumprod(${dim})`);
  },
  cummax(draw) {
    const [x, { dim }, name] = [draw.input(REALS), draw, draw.random.pick(["cummax", "cummin"] as const)];
    return { inputs: { x }, run: () => Object.values(x[name](dim)), torch: returning(`x.${name}(${dim})`) };
  },
  logcumsumexp(draw) {
    const [x, { dim }] = [draw.input(DIFFERENTIABLE), draw];
    return reading(draw, { x }, (out) => x.logcumsumexp(dim, out), `torch.logcumsumexp(x, ${dim})`);
  },
  indexSelect(draw) {
    const [x, i, { dim }] = [draw.input(ALL), draw.list(), draw];
    return reading(
      draw,
      { x, i },
      (out) => x.indexSelect(dim, i, out),
      `torch.index_select(x, ${dim}, i)`,
      `x.take(i, ${dim})`,
    );
  },
  gather(draw) {
    const [x, i, { dim }] = [draw.input(ALL), draw.elementIndex(), draw];
    return reading(
      draw,
      { x, i },
      (out) => x.gather(dim, i, out),
      `torch.gather(x, ${dim}, i)`,
      `np.take_along_axis(x, i, ${dim})`,
    );
  },
  take(draw) {
    const x = draw.input(ALL);
    const i = draw.index([Math.ceil(x.numel * draw.random.pick([0.1, 1]))], x.numel);
    return reading(draw, { x, i }, (out) => x.take(i, out), "torch.take(x, i)", "x.take(i)");
  },
  "x[i]"(draw) {
    const [x, i, { text, before }] = [draw.input(ALL), draw.list(), draw.subscript("i")];
    return { inputs: { x, i }, run: () => x.get(...before, i), torch: returning(text), numpy: returning(text) };
  },
  "x[typed array]"(draw) {
    const [x, i, { text, before }] = [draw.input(ALL), draw.list().to("int32").toTypedArray(), draw.subscript("i")];
    return {
      inputs: { x, i },
      run: () => x.get(...before, i),
      torch: returning(text.replace("i]", "torch.from_numpy(i)]")),
      numpy: returning(text),
    };
  },
  "x[i, j, ...]"(draw) {
    const x = draw.input(ALL);
    const indexed = draw.shape.slice(0, draw.dim + 1);
    const indices = indexed.map((size) => draw.index([numelOf(indexed)], size));
    const text = `x[${indices.map((_, dim) => `i${dim}`).join(", ")}]`;
    const inputs = { x, ...Object.fromEntries(indices.map((index, dim) => [`i${dim}`, index])) };
    return { inputs, run: () => x.get(...indices), torch: returning(text), numpy: returning(text) };
  },
  "x[mask]"(draw) {
    const [x, m] = [draw.input(ALL), draw.mask(draw.shape.slice(0, draw.dim + 1), false)];
    return { inputs: { x, m }, run: () => x.get(m), torch: returning("x[m]"), numpy: returning("x[m]") };
  },
  "x[i] = v"(draw) {
    const [x, i, { text, before }] = [draw.input(ALL), draw.random.permutations([draw.size]), draw.subscript("i")];
    const v = draw.values("source", x.dtype);
    return {
      inputs: { x, i, v },
      run: () => x.set(...before, i, v),
      torch: changing("x", `${text} = v`),
      numpy: changing("x", `${text} = v`),
    };
  },
  "x[mask] = 1"(draw) {
    const [x, m] = [draw.input(ALL), draw.mask(draw.shape.slice(0, draw.dim + 1), false)];
    return {
      inputs: { x, m },
      run: () => x.set(m, 1),
      torch: changing("x", "x[m] = 1"),
      numpy: changing("x", "x[m] = 1"),
    };
  },
  indexAdd(draw) {
    const [x, i, { dim }] = [draw.input(WIDE), draw.list(), draw];
    const v = draw.values("source", x.dtype, draw.shape.with(dim, i.numel));
    const numpy = `np.add.at(x, (${"slice(None), ".repeat(dim)}i,), v)`;
    return writing(
      draw,
      { x, i, v },
      [() => x.indexAdd(dim, i, v), () => x.indexAdd_(dim, i, v)],
      `index_add(${dim}, i, v)`,
      numpy,
    );
  },
  indexCopy(draw) {
    const [x, i, { dim }] = [draw.input(ALL), draw.random.permutations([draw.size]), draw];
    const v = draw.values("source", x.dtype);
    return writing(
      draw,
      { x, i, v },
      [() => x.indexCopy(dim, i, v), () => x.indexCopy_(dim, i, v)],
      `index_copy(${dim}, i, v)`,
      `${draw.subscript("i").text} = v`,
    );
  },
  indexFill(draw) {
    const [x, i, { dim }] = [draw.input(ALL), draw.list(), draw];
    return writing(
      draw,
      { x, i },
      [() => x.indexFill(dim, i, 1), () => x.indexFill_(dim, i, 1)],
      `index_fill(${dim}, i, 1)`,
      `${draw.subscript("i").text} = 1`,
    );
  },
  indexReduce(draw) {
    const [x, i, { dim }, how] = [
      draw.input(DIFFERENTIABLE, true),
      draw.list(),
      draw,
      draw.random.pick(["prod", "mean", "amax"] as const),
    ];
    const v = draw.values("source", x.dtype, draw.shape.with(dim, i.numel), true);
    draw.notes.push(how);
    return writing(
      draw,
      { x, i, v },
      [() => x.indexReduce(dim, i, v, how), () => x.indexReduce_(dim, i, v, how)],
      `index_reduce(${dim}, i, v, '${how}')`,
    );
  },
  scatter(draw) {
    const [x, i, { dim }] = [draw.input(ALL), draw.elementIndex(), draw];
    const v = draw.values("source", x.dtype);
    return writing(
      draw,
      { x, i, v },
      [() => x.scatter(dim, i, v), () => x.scatter_(dim, i, v)],
      `scatter(${dim}, i, v)`,
    );
  },
  scatterAdd(draw) {
    const [x, i, { dim }] = [draw.input([...WIDE, "float16"]), draw.elementIndex(), draw];
    const v = draw.values("source", x.dtype);
    return writing(
      draw,
      { x, i, v },
      [() => x.scatterAdd(dim, i, v), () => x.scatterAdd_(dim, i, v)],
      `scatter_add(${dim}, i, v)`,
    );
  },
  scatterReduce(draw) {
    const how = draw.random.pick(["sum", "mean", "amax", "amin"] as const);
    const [x, i, { dim }] = [draw.input(how === "mean" ? DIFFERENTIABLE : WIDE), draw.elementIndex(), draw];
    const [v, options] = [draw.values("source", x.dtype), { includeSelf: draw.random.next() < 0.5 }];
    draw.notes.push(options.includeSelf ? how : `${how} without self`);
    const call = `scatter_reduce(${dim}, i, v, '${how}', include_self=${options.includeSelf ? "True" : "False"})`;
    return writing(
      draw,
      { x, i, v },
      [() => x.scatterReduce(dim, i, v, how, options), () => x.scatterReduce_(dim, i, v, how, options)],
      call,
    );
  },
  "put accumulate"(draw) {
    const x = draw.input(WIDE);
    const [i, v, options] = [
      draw.index([x.numel], x.numel),
      draw.values("source", x.dtype, [x.numel]),
      { accumulate: true },
    ];
    return writing(
      draw,
      { x, i, v },
      [() => x.put(i, v, options), () => x.put_(i, v, options)],
      "put(i, v, accumulate=True)",
    );
  },
  maskedFill(draw) {
    const [x, m] = [draw.input(ALL), draw.mask()];
    return writing(
      draw,
      { x, m },
      [() => x.maskedFill(m, 1), () => x.maskedFill_(m, 1)],
      "masked_fill(m, 1)",
      "np.copyto(x, x.dtype.type(1), where=m)",
    );
  },
  maskedSelect(draw) {
    const [x, m] = [draw.input(ALL), draw.mask()];
    return reading(
      draw,
      { x, m },
      (out) => x.maskedSelect(m, out),
      "torch.masked_select(x, m)",
      m.numel === x.numel ? "x[m]" : undefined,
    );
  },
  maskedScatter(draw) {
    const [x, m] = [draw.input(ALL), draw.mask()];
    const v = draw.values("source", x.dtype, [x.numel]);
    return writing(
      draw,
      { x, m, v },
      [() => x.maskedScatter(m, v), () => x.maskedScatter_(m, v)],
      "masked_scatter(m, v)",
    );
  },
  where(draw) {
    const [x, m] = [draw.input(ALL), draw.mask()];
    const v = draw.values("other", x.dtype);
    return reading(draw, { x, m, v }, (out) => sw.where(m, x, v, out), "torch.where(m, x, v)", "np.where(m, x, v)");
  },
  nonzero(draw) {
    const dtype = draw.random.pick(["bool", "bool", "float32", "int64"] as const);
    draw.notes.push(`${dtype} [${draw.shape}]`);
    const x = draw.mask(draw.shape, false).to(dtype);
    return {
      inputs: { x },
      run: () => x.nonzero(),
      torch: returning("x.nonzero()"),
      numpy: returning("np.argwhere(x)"),
    };
  },
  countNonzero(draw) {
    const [x, dim] = [draw.input(ALL), draw.random.pick([draw.dim, undefined])];
    const [options, axis] = [{ dim }, dim ?? "None"];
    if (dim === undefined) draw.notes.push("all dims");
    return {
      inputs: { x },
      run: () => x.countNonzero(options),
      torch: returning(`torch.count_nonzero(x, ${axis})`),
      numpy: returning(`np.count_nonzero(x, ${axis})`),
    };
  },
  flip(draw) {
    const [x, { dim }] = [draw.input(ALL), draw];
    return {
      inputs: { x },
      run: () => x.flip(dim),
      torch: returning(`x.flip(${dim})`),
      numpy: returning(`${draw.subscript("::-1").text}.copy('K')`),
    };
  },
  cast(draw) {
    const x = draw.input(REALS);
    // Casting a negative float to an unsigned integer is undefined in the peers.
    const to = draw.random.pick(REALS.filter((dtype) => dtype !== x.dtype && dtype !== "uint8"));
    draw.notes.push(`to ${to}`);
    // NumPy rounds float64 to float16 directly, where PyTorch goes through float32; the tolerance covers that.
    return {
      inputs: { x },
      run: () => x.to(to),
      torch: returning(`x.to(torch.${to})`),
      numpy: to === "bfloat16" ? undefined : returning(`x.astype('${to}')`),
    };
  },
  "copy in"(draw) {
    const [a, options] = [draw.input(WIDE).toTypedArray(), { device: draw.random.device }];
    return {
      inputs: { a },
      run: () => sw.tensor(a, options),
      torch: returning("torch.from_numpy(a).to(device, copy=True)"),
      numpy: returning("a.copy()"),
    };
  },
  "copy out"(draw) {
    const x = draw.input(WIDE);
    return {
      inputs: { x },
      run: () => x.toTypedArray(),
      torch: returning("x.to('cpu', copy=True, memory_format=torch.contiguous_format).numpy()"),
      numpy: returning("x.copy()"),
    };
  },
  "backward scan"(draw) {
    const name = draw.random.pick(["cumsum", "cumprod", "logcumsumexp", "cummax"] as const);
    const [x, { dim }] = [draw.input(DIFFERENTIABLE, name === "cumprod"), draw];
    draw.notes.push(name);
    return gradient(
      draw,
      { x },
      x,
      (g) => sw.backward[name](g, x, dim),
      `x.${name}(${dim})${name === "cummax" ? ".values" : ""}`,
    );
  },
  "backward gather"(draw) {
    const [x, i, { dim }] = [draw.input(DIFFERENTIABLE), draw.elementIndex(), draw];
    return gradient(draw, { x, i }, x, (g) => sw.backward.gather(g, x, dim, i), `x.gather(${dim}, i)`);
  },
  "backward x[i]"(draw) {
    const [x, i, { text, before }] = [draw.input(DIFFERENTIABLE), draw.list(), draw.subscript("i")];
    return gradient(draw, { x, i }, x.get(...before, i), (g) => sw.backward.get(g, x, [...before, i]), text);
  },
  "backward scatterReduce"(draw) {
    const [x, i, { dim }, how] = [
      draw.input(DIFFERENTIABLE),
      draw.elementIndex(),
      draw,
      draw.random.pick(["sum", "mean", "amax"] as const),
    ];
    const v = draw.values("source", x.dtype);
    draw.notes.push(how);
    return gradient(
      draw,
      { x, i, v },
      x,
      (g) => sw.backward.scatterReduce(g, x, dim, i, v, how),
      `x.scatter_reduce(${dim}, i, v, '${how}')`,
      "x, v",
    );
  },
  "backward maskedSelect"(draw) {
    const [x, m] = [draw.input(DIFFERENTIABLE), draw.mask()];
    return gradient(draw, { x, m }, x.maskedSelect(m), (g) => sw.backward.maskedSelect(g, x, m), "x.masked_select(m)");
  },
};
