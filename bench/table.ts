/** The standard workloads: float32 values and int64 indices unless named otherwise, n elements, s = √n, r = n / 64. */
import * as sw from "stridewise";
import type { Random } from "./random.ts";
import { changing, returning, type Workload } from "./workload.ts";

export interface Sizes {
  readonly n: number;
  readonly s: number;
  readonly r: number;
}

type Builder = (sizes: Sizes, random: Random) => Omit<Workload, "name">;

const pair = ({ values, indices }: sw.ValuesAndIndices<sw.DType>): sw.Tensor[] => [values, indices];

function cumsumOf(x: sw.Tensor, dim: number): Omit<Workload, "name"> {
  const numpy = x.dtype === "bfloat16" ? undefined : returning(`x.cumsum(${dim})`);
  return { inputs: { x }, run: () => x.cumsum(dim), torch: returning(`x.cumsum(${dim})`), numpy };
}

function maskedSelectOf(x: sw.Tensor, m: sw.Tensor<"bool">): Omit<Workload, "name"> {
  return {
    inputs: { x, m },
    run: () => x.maskedSelect(m),
    torch: returning("x.masked_select(m)"),
    numpy: returning("x[m]"),
  };
}

function flipOf(x: sw.Tensor): Omit<Workload, "name"> {
  const dims = [1];
  return {
    inputs: { x },
    run: () => x.flip(dims),
    torch: returning("x.flip(1)"),
    numpy: returning("x[:, ::-1].copy()"),
    isCopy: true,
  };
}

export const TABLE: Readonly<Record<string, Builder>> = {
  "cumsum 1-D": ({ n }, random) => cumsumOf(random.floats([n]), 0),
  "cumsum inner dim": ({ s }, random) => cumsumOf(random.floats([s, s]), 1),
  "cumsum outer dim": ({ s }, random) => cumsumOf(random.floats([s, s]), 0),
  "cumsum int64": ({ n }, random) => cumsumOf(random.index([n], 1000), 0),
  "cumsum bfloat16 inner": ({ s }, random) => cumsumOf(random.floats([s, s]).to("bfloat16"), 1),
  "cumprod inner dim": ({ s }, random) => {
    const x = random.floats([s, s], 0.99, 1.01);
    return {
      inputs: { x },
      run: () => x.cumprod(1),
      torch: returning("x.cumprod(1)"),
      numpy: returning("x.cumprod(1)"),
    };
  },
  "cummax inner dim": ({ s }, random) => {
    const x = random.floats([s, s]);
    return { inputs: { x }, run: () => pair(x.cummax(1)), torch: returning("x.cummax(1)") };
  },
  "cummin outer dim": ({ s }, random) => {
    const x = random.floats([s, s]);
    return { inputs: { x }, run: () => pair(x.cummin(0)), torch: returning("x.cummin(0)") };
  },
  "logcumsumexp inner dim": ({ s }, random) => {
    const x = random.floats([s, s], -3, 3);
    return {
      inputs: { x },
      run: () => x.logcumsumexp(1),
      torch: returning("x.logcumsumexp(1)"),
      numpy: returning("np.logaddexp.accumulate(x, 1)"),
    };
  },
  "x[i] 1-D": ({ n }, random) => {
    const [x, i] = [random.floats([n]), random.index([n], n)];
    return { inputs: { x, i }, run: () => x.get(i), torch: returning("x[i]"), numpy: returning("x[i]") };
  },
  "x[i, j]": ({ n, s }, random) => {
    const [x, i, j] = [random.floats([s, s]), random.index([n], s), random.index([n], s)];
    return { inputs: { x, i, j }, run: () => x.get(i, j), torch: returning("x[i, j]"), numpy: returning("x[i, j]") };
  },
  "x[:, j]": ({ s }, random) => {
    const [x, j] = [random.floats([s, s]), random.index([s], s)];
    return { inputs: { x, j }, run: () => x.get(":", j), torch: returning("x[:, j]"), numpy: returning("x[:, j]") };
  },
  "x[row mask], rows of 64": ({ r }, random) => {
    const [x, m] = [random.floats([r, 64]), random.mask([r], 0.5)];
    return { inputs: { x, m }, run: () => x.get(m), torch: returning("x[m]"), numpy: returning("x[m]"), isCopy: true };
  },
  "indexSelect rows of 64": ({ r }, random) => {
    const [x, i] = [random.floats([r, 64]), random.index([r], r)];
    return {
      inputs: { x, i },
      run: () => x.indexSelect(0, i),
      torch: returning("x.index_select(0, i)"),
      numpy: returning("x.take(i, 0)"),
      isCopy: true,
    };
  },
  "gather inner dim": ({ s }, random) => {
    const [x, i] = [random.floats([s, s]), random.index([s, s], s)];
    return {
      inputs: { x, i },
      run: () => x.gather(1, i),
      torch: returning("x.gather(1, i)"),
      numpy: returning("np.take_along_axis(x, i, 1)"),
    };
  },
  "take, transposed source": ({ n, s }, random) => {
    const [x, i] = [random.floats([s, s]).transpose(0, 1), random.index([n], n)];
    return { inputs: { x, i }, run: () => x.take(i), torch: returning("x.take(i)"), numpy: returning("x.take(i)") };
  },
  "indexPut_ 1-D": ({ n }, random) => {
    const [x, i, v] = [random.floats([n]), random.permutations([n]), random.floats([n])];
    return {
      inputs: { x, i, v },
      run: () => x.indexPut_([i], v),
      torch: changing("x", "x.index_put_((i,), v)"),
      numpy: changing("x", "x[i] = v"),
    };
  },
  "indexPut_ accumulate, 1024 bins": ({ n }, random) => {
    const [x, i, v] = [sw.zeros([1024]), random.index([n], 1024), random.floats([n])];
    return {
      inputs: { x, i, v },
      run: () => x.indexPut_([i], v, { accumulate: true }),
      torch: changing("x", "x.index_put_((i,), v, accumulate=True)"),
      numpy: changing("x", "np.add.at(x, i, v)"),
    };
  },
  "put_ 1-D": ({ n }, random) => {
    const [x, i, v] = [random.floats([n]), random.permutations([n]), random.floats([n])];
    return {
      inputs: { x, i, v },
      run: () => x.put_(i, v),
      torch: changing("x", "x.put_(i, v)"),
      numpy: changing("x", "x.put(i, v)"),
    };
  },
  "indexAdd_ rows of 64": ({ r }, random) => {
    const [x, i, v] = [sw.zeros([r / 8, 64]), random.index([r], r / 8), random.floats([r, 64])];
    return {
      inputs: { x, i, v },
      run: () => x.indexAdd_(0, i, v),
      torch: changing("x", "x.index_add_(0, i, v)"),
      numpy: changing("x", "np.add.at(x, i, v)"),
    };
  },
  "indexCopy_ rows of 64": ({ r }, random) => {
    const [x, i, v] = [sw.zeros([r, 64]), random.permutations([r]), random.floats([r, 64])];
    return {
      inputs: { x, i, v },
      run: () => x.indexCopy_(0, i, v),
      torch: changing("x", "x.index_copy_(0, i, v)"),
      numpy: changing("x", "x[i] = v"),
      isCopy: true,
    };
  },
  "indexFill_ inner dim": ({ s }, random) => {
    const [x, i] = [random.floats([s, s]), random.index([s / 2], s)];
    return {
      inputs: { x, i },
      run: () => x.indexFill_(1, i, 2),
      torch: changing("x", "x.index_fill_(1, i, 2)"),
      numpy: changing("x", "x[:, i] = 2"),
    };
  },
  "scatter_ inner dim": ({ s }, random) => {
    const [x, i, v] = [sw.zeros([s, s]), random.permutations([s, s]), random.floats([s, s])];
    return {
      inputs: { x, i, v },
      run: () => x.scatter_(1, i, v),
      torch: changing("x", "x.scatter_(1, i, v)"),
      numpy: changing("x", "np.put_along_axis(x, i, v, 1)"),
    };
  },
  "scatterAdd_ outer dim": ({ s }, random) => {
    const [x, i, v] = [sw.zeros([s, s]), random.index([s, s], s), random.floats([s, s])];
    return { inputs: { x, i, v }, run: () => x.scatterAdd_(0, i, v), torch: changing("x", "x.scatter_add_(0, i, v)") };
  },
  "scatterReduce_ amax, expanded skewed index": ({ r }, random) => {
    const [x, i, v] = [
      sw.zeros([r / 8, 64]),
      random.index([r, 1], r / 8, true).expand([r, 64]),
      random.floats([r, 64]),
    ];
    return {
      inputs: { x, i, v },
      run: () => x.scatterReduce_(0, i, v, "amax"),
      torch: changing("x", "x.scatter_reduce_(0, i, v, 'amax')"),
    };
  },
  "maskedFill_ 50%": ({ n }, random) => {
    const [x, m] = [random.floats([n]), random.mask([n], 0.5)];
    return {
      inputs: { x, m },
      run: () => x.maskedFill_(m, 2),
      torch: changing("x", "x.masked_fill_(m, 2)"),
      numpy: changing("x", "np.putmask(x, m, 2)"),
    };
  },
  "maskedFill broadcast mask": ({ s }, random) => {
    const side = s / 4;
    const x = random.floats([16, side, side]);
    const m = sw.tensor(
      Array.from({ length: side }, (_, row) => Array.from({ length: side }, (_, column) => column > row)),
    );
    return {
      inputs: { x, m },
      run: () => x.maskedFill(m, -Infinity),
      torch: returning("x.masked_fill(m, low)", "low = float('-inf')"),
      numpy: returning("np.where(m, low, x)", "low = np.float32('-inf')"),
    };
  },
  "maskedSelect 50%": ({ n }, random) => maskedSelectOf(random.floats([n]), random.mask([n], 0.5)),
  "maskedSelect 1%": ({ n }, random) => maskedSelectOf(random.floats([n]), random.mask([n], 0.01)),
  "maskedScatter_ 50%": ({ n }, random) => {
    const [x, m, v] = [random.floats([n]), random.mask([n], 0.5), random.floats([n])];
    return {
      inputs: { x, m, v },
      run: () => x.maskedScatter_(m, v),
      torch: changing("x", "x.masked_scatter_(m, v)"),
      numpy: changing("x", "np.place(x, m, v)"),
    };
  },
  "nonzero 2-D 10%": ({ s }, random) => {
    const m = random.mask([s, s], 0.1);
    return {
      inputs: { m },
      run: () => m.nonzero(),
      torch: returning("m.nonzero()"),
      numpy: returning("np.argwhere(m)"),
    };
  },
  "flip inner dim": ({ s }, random) => flipOf(random.floats([s, s])),
  "flip uint8 HWC width": ({ s }, random) => flipOf(random.floats([s, s, 3], 0, 255).to("uint8")),
};

export const sizesFor = (power: number): Sizes => ({ n: 2 ** power, s: 2 ** (power / 2), r: 2 ** power / 64 });
