/** The workloads for a GPU: float32 values and int64 indices unless named otherwise. */
import * as sw from "stridewise";
import { numelOf, type Random } from "./random.ts";
import { changing, returning, type Workload } from "./workload.ts";

type GpuWorkload = Omit<Workload, "name">;

export type GpuTable = Readonly<Record<string, (random: Random) => GpuWorkload>>;

type ScanName = "cumsum" | "cumprod" | "cummax" | "logcumsumexp";

/** Drawing a gigabyte takes longer than timing it, and values that repeat so rarely change no timing. */
const PERIOD = 1_000_003;

function floats(random: Random, shape: readonly number[], low = -1, high = 1): sw.Tensor<"float32"> {
  const count = numelOf(shape);
  const repeated = random.floats([PERIOD], low, high).expand([Math.ceil(count / PERIOD), PERIOD]);
  return repeated.reshape([-1]).narrow(0, 0, count).view(shape);
}

const WIDTHS: Partial<Record<sw.DType, number>> = { float16: 2, bfloat16: 2, float32: 4, int64: 8 };

function scanOf(name: ScanName, shape: readonly number[], dim: number, dtype: sw.DType = "float32"): GpuTable {
  const title = `${name} ${dtype === "float32" ? "" : `${dtype} `}[${shape.join(", ")}]${shape.length > 1 ? ` dim ${dim}` : ""}`;
  const build = (random: Random): GpuWorkload => {
    // Factors this close to 1 keep a long product finite.
    const [low, high] = name === "cumprod" ? [1 - 1e-4, 1 + 1e-4] : dtype === "int64" ? [0, 1000] : [-1, 1];
    const x = floats(random, shape, low, high).to(dtype);
    return {
      inputs: { x },
      run: () => (name === "cummax" ? Object.values(x.cummax(dim)) : x[name](dim)),
      torch: returning(`x.${name}(${dim})`),
      bytes: x.numel * (2 * (WIDTHS[dtype] as number) + (name === "cummax" ? 8 : 0)),
    };
  };
  return { [title]: build };
}

/** It fits in the cache, so each call takes the next of 16 inputs. */
function smallScan(random: Random): GpuWorkload {
  const all = floats(random, [16, 32, 131072]);
  const inputs = all.unbind(0).map((x) => x.keep());
  let calls = 0;
  return {
    inputs: { all },
    run: () => inputs[calls++ % inputs.length].cumsum(1),
    torch: { ...returning("x.cumsum(1)", "inputs = itertools.cycle(all.unbind(0))"), before: "x = next(inputs)" },
  };
}

const SQUARE = [8192, 8192];

export const SCANS: GpuTable = {
  ...scanOf("cumsum", [2 ** 28], 0),
  ...scanOf("cumsum", [16384, 16384], 1),
  ...scanOf("cumsum", [16384, 16384], 0),
  ...scanOf("cumsum", [2 ** 22, 16], 1),
  ...scanOf("cumsum", [2 ** 22, 16], 0),
  ...scanOf("cumsum", [4, 2 ** 26], 1),
  ...scanOf("cumsum", [2 ** 24, 4], 0),
  ...scanOf("cumsum", [64, 4096, 256], 1),
  "cumsum [32, 131072] dim 1": smallScan,
  ...scanOf("cumsum", SQUARE, 1, "float16"),
  ...scanOf("cumsum", SQUARE, 1, "bfloat16"),
  ...scanOf("cumsum", SQUARE, 1, "int64"),
  ...Object.assign(
    {},
    ...(["cumprod", "cummax", "logcumsumexp"] as const).flatMap((name) => [
      scanOf(name, [2 ** 26], 0),
      scanOf(name, SQUARE, 1),
      scanOf(name, SQUARE, 0),
    ]),
  ),
};

type Adder = (x: sw.Tensor, i: sw.Tensor<"int64">, v: sw.Tensor) => sw.Tensor;

/** 2^21 rows of 64 go into 100,000. */
function accumulationOf(name: string, add: Adder, torch: string): GpuTable {
  const build =
    (isSkewed: boolean) =>
    (random: Random): GpuWorkload => {
      const x = sw.zeros([100_000, 64], { device: random.device });
      const [i, v] = [random.index([2 ** 21], 100_000, isSkewed), floats(random, [2 ** 21, 64])];
      return { inputs: { x, i, v }, run: () => add(x, i, v), torch: changing("x", torch) };
    };
  return { [`${name}, uniform`]: build(false), [`${name}, Zipf`]: build(true) };
}

function maskedOf(random: Random): { x: sw.Tensor<"float32">; m: sw.Tensor<"bool"> } {
  return {
    x: floats(random, [2 ** 27]),
    m: floats(random, [2 ** 27], 0, 2)
      .to("uint8")
      .to("bool"),
  };
}

export const INDEXING: GpuTable = {
  "indexSelect, 2^20 rows of 128": (random) => {
    const [x, i] = [floats(random, [2 ** 20, 128]), random.index([2 ** 20], 2 ** 20)];
    return { inputs: { x, i }, run: () => x.indexSelect(0, i), torch: returning("x.index_select(0, i)") };
  },
  "x[i], 2^26": (random) => {
    const [x, i] = [floats(random, [2 ** 26]), random.index([2 ** 26], 2 ** 26)];
    return { inputs: { x, i }, run: () => x.get(i), torch: returning("x[i]") };
  },
  "gather [8192, 8192] dim 1": (random) => {
    const [x, i] = [floats(random, SQUARE), random.index(SQUARE, 8192)];
    return { inputs: { x, i }, run: () => x.gather(1, i), torch: returning("x.gather(1, i)") };
  },
  ...accumulationOf(
    "scatterAdd_",
    (x, i, v) => sw.scope(() => x.scatterAdd_(0, i.unsqueeze(1).expand(v.shape), v)),
    "x.scatter_add_(0, i[:, None].expand_as(v), v)",
  ),
  ...accumulationOf("indexAdd_", (x, i, v) => x.indexAdd_(0, i, v), "x.index_add_(0, i, v)"),
  ...accumulationOf(
    "indexPut_ accumulate",
    (x, i, v) => x.indexPut_([i], v, { accumulate: true }),
    "x.index_put_((i,), v, accumulate=True)",
  ),
  "indexPut_ accumulate, 2^26": (random) => {
    const [x, i, v] = [floats(random, [2 ** 26]), random.index([2 ** 26], 2 ** 26), floats(random, [2 ** 26])];
    return {
      inputs: { x, i, v },
      run: () => x.indexPut_([i], v, { accumulate: true }),
      torch: changing("x", "x.index_put_((i,), v, accumulate=True)"),
    };
  },
  "maskedSelect, 2^27 at 50%": (random) => {
    const { x, m } = maskedOf(random);
    return { inputs: { x, m }, run: () => x.maskedSelect(m), torch: returning("x.masked_select(m)") };
  },
  "nonzero, same mask": (random) => {
    const { m } = maskedOf(random);
    return { inputs: { m }, run: () => m.nonzero(), torch: returning("m.nonzero()") };
  },
  "maskedFill_, same mask": (random) => {
    const { x, m } = maskedOf(random);
    return { inputs: { x, m }, run: () => x.maskedFill_(m, 2), torch: changing("x", "x.masked_fill_(m, 2)") };
  },
  "maskedScatter_, same mask": (random) => {
    const [{ x, m }, v] = [maskedOf(random), floats(random, [2 ** 27])];
    return { inputs: { x, m, v }, run: () => x.maskedScatter_(m, v), torch: changing("x", "x.masked_scatter_(m, v)") };
  },
  "flip uint8 [64, 1080, 1920, 3] dim 2": (random) => {
    const x = floats(random, [64, 1080, 1920, 3], 0, 255).to("uint8");
    return { inputs: { x }, run: () => x.flip([2]), torch: returning("x.flip(2)") };
  },
};

/** The card finishes each of these sooner than the host can ask for the next. */
export const TINY: GpuTable = {
  "cumsum [32, 32] dim 1": (random) => {
    const x = random.floats([32, 32]);
    return { inputs: { x }, run: () => x.cumsum(1), torch: returning("x.cumsum(1)") };
  },
  "cumsum [1024]": (random) => {
    const x = random.floats([1024]);
    return { inputs: { x }, run: () => x.cumsum(0), torch: returning("x.cumsum(0)") };
  },
  "indexSelect, 32 rows of 32": (random) => {
    const [x, i] = [random.floats([32, 32]), random.index([32], 32)];
    return { inputs: { x, i }, run: () => x.indexSelect(0, i), torch: returning("x.index_select(0, i)") };
  },
  "maskedFill [1024]": (random) => {
    const [x, m] = [random.floats([1024]), random.mask([1024], 0.5)];
    return { inputs: { x, m }, run: () => x.maskedFill(m, 2), torch: returning("x.masked_fill(m, 2)") };
  },
};

export function copyOf(random: Random): GpuWorkload {
  const x = floats(random, [2 ** 28]);
  return { inputs: { x }, run: () => x.clone(), torch: returning("x.clone()"), bytes: 8 * x.numel };
}
