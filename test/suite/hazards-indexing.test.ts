// Ways in which indexing is known to go wrong, in PyTorch and elsewhere, each with the right result.
import { beforeAll, describe, expect, test } from "vitest";
import * as sw from "../../src/index.ts";
import { useEngine } from "../support/engine.ts";
import { range } from "../support/reference/indexing.ts";
import { DTYPES } from "../support/values.ts";

beforeAll(() => useEngine(2));

/** Every operator that writes through one vector of indices, in place. */
const WRITERS = {
  set: (x, index, source) => x.set(index, source),
  indexPut_: (x, index, source) => x.indexPut_([index], source),
  put_: (x, index, source) => x.put_(index, source),
  indexCopy_: (x, index, source) => x.indexCopy_(0, index, source),
  scatter_: (x, index, source) => x.scatter_(0, index, source),
};

const ADDERS = {
  "indexPut_ accumulate": (x, index, source) => x.indexPut_([index], source, { accumulate: true }),
  "put_ accumulate": (x, index, source) => x.put_(index, source, { accumulate: true }),
  indexAdd_: (x, index, source) => x.indexAdd_(0, index, source),
  scatterAdd_: (x, index, source) => x.scatterAdd_(0, index, source),
  "scatter_ add": (x, index, source) => x.scatter_(0, index, source, { reduce: "add" }),
  "scatterReduce_ sum": (x, index, source) => x.scatterReduce_(0, index, source, "sum"),
};

const OTHER_WRITERS = {
  indexFill_: (x, index) => x.indexFill_(0, index, 1),
  indexReduce_: (x, index, source) => x.indexReduce_(0, index, source, "mean", { includeSelf: false }),
};

const READERS = {
  index: (x, index, options) => x.index([index], options),
  take: (x, index, options) => x.take(index, options),
  indexSelect: (x, index, options) => x.indexSelect(0, index, options),
  gather: (x, index, options) => x.gather(0, index, options),
  takeAlongDim: (x, index, options) => x.takeAlongDim(index, { dim: 0, ...options }),
};

describe.each(Object.entries(READERS))("%s", (_, read) => {
  test("follows the strides of the index and of out", () => {
    const base = sw.zeros([6], { dtype: "int64" });
    read(sw.arange(10, 16), sw.tensor([5n, 9n, 0n, 9n, 3n]).get("::2"), { out: base.get("::2") });
    expect(base.toArray()).toEqual([15, 0, 10, 0, 13, 0]);
  });

  test("leaves out untouched after a bad index, and works afterwards", () => {
    const out = sw.zeros([3]);
    expect(() => read(sw.ones([3]), [0, 1, 5], { out })).toThrow(sw.IndexError);
    expect(out.toArray()).toEqual([0, 0, 0]);
    expect(read(sw.arange(3), [-1]).toArray()).toEqual([2]);
  });

  test("refuses any index into an empty source", () => expect(() => read(sw.zeros([0]), [0])).toThrow(sw.IndexError));

  test("checks both halves of a 64-bit index", () => {
    for (const index of [
      BigInt64Array.of(2n ** 32n + 1n),
      BigInt64Array.of(-(2n ** 63n)),
      BigUint64Array.of(2n ** 64n - 1n),
    ]) {
      expect(() => read(sw.zeros([3]), index)).toThrow(`index ${index[0]} is out of bounds`);
      expect(() => read(sw.zeros([3]), index, { out: sw.zeros([1]) })).toThrow(`index ${index[0]} is out of bounds`);
    }
  });

  test("keeps the bits of a signalling NaN", () => {
    expect(
      read(sw.tensor(Uint32Array.of(0x7fa00001)).view("float32"), [0])
        .view("uint32")
        .item(),
    ).toBe(0x7fa00001);
  });
});

describe.each(Object.entries({ ...WRITERS, ...ADDERS, ...OTHER_WRITERS }))("%s", (name, write) => {
  test.each(["float32", "float16"])("names the first bad index and writes nothing (%s)", (dtype) => {
    const x = sw.zeros([4], { dtype });
    expect(() => write(x, [0, 1, 9, -5], [1, 2, 3, 4])).toThrow(
      /index 9 is out of bounds .* size 4 \(found at .*\[2\]; expected -4 to 3\)/,
    );
    expect(x.toArray()).toEqual([0, 0, 0, 0]);
  });

  test("refuses a destination that is a broadcast view", () => {
    expect(() => write(sw.zeros([1]).expand([2]), [0], [1])).toThrow(sw.OverlapError);
  });

  test("takes negative indices, of any integer dtype, and leaves the index as it was", () => {
    const index = sw.tensor(Int8Array.of(-1));
    expect(write(sw.zeros([2]), index, [1]).toArray()).toEqual([0, 1]);
    expect(index.toArray()).toEqual([-1]);
  });

  if (name === "set" || name === "indexFill_") return;
  test("refuses a strided source that overlaps the destination", () => {
    const x = sw.arange(8, { dtype: "float32" });
    expect(() => write(x.get("::2"), [1, 2, 3, 0], x.get("::2"))).toThrow(sw.OverlapError);
    expect(x.toArray()).toEqual(range(8));
    expect(() => write(x.get("::2"), [1, 2, 3, 0], x.get("1::2"))).not.toThrow();
  });
});

test.each(Object.entries(WRITERS))("%s lets the last duplicate win", (_, write) => {
  const index = Int32Array.from(range(50_000), (i) => i % 7);
  expect(write(sw.zeros([7], { dtype: "int64" }), index, sw.arange(50_000)).toArray()).toEqual([
    49_994, 49_995, 49_996, 49_997, 49_998, 49_999, 49_993,
  ]);
});

describe.each(Object.entries(ADDERS))("%s", (_, add) => {
  test("adds in index order, however many there are", () => {
    const values = new Float32Array(90_000).map(
      (_, i) => [1e8, 1, -1e8][Math.floor(i / 30_000)] * Number(i % 30_000 === 0),
    );
    expect(add(sw.zeros([1]), new Int32Array(values.length), values).item()).toBe(0);
  });

  test.each([1, 100_000])("rounds 16-bit floats once, in a target of %i", (size) => {
    for (const [dtype, count] of [
      ["float16", 3000],
      ["bfloat16", 1000],
    ]) {
      expect(
        add(sw.zeros([size], { dtype }), new Int32Array(count), sw.ones([count], { dtype }))
          .get(0)
          .item(),
      ).toBe(count);
    }
  });

  test("sums many duplicates, and negative ones", () => {
    expect(add(sw.zeros([2]), new Int32Array(2e5), sw.ones([2e5])).toArray()).toEqual([2e5, 0]);
    expect(add(sw.zeros([3]), [-1, 0, -1, -3], [1, 2, 4, 8]).toArray()).toEqual([10, 0, 5]);
  });
});

test("a row that is written twice never mixes its two sources", () => {
  const rows = sw.arange(40_000, { dtype: "float32" }).unsqueeze(1).expand([-1, 64]).contiguous();
  const x = sw.zeros([500, 64]).indexCopy_(
    0,
    Int32Array.from(range(40_000), (i) => i % 500),
    rows,
  );
  expect(x.toBytes()).toEqual(rows.get("-500:").toBytes());
});

test("set acts as if an overlapping value, index or mask were copied first", () => {
  const x = sw.arange(8);
  x.get("::2").set([1, 2, 3, 0], x.get("::2"));
  expect(x.toArray()).toEqual([6, 1, 0, 3, 2, 5, 4, 7]);
  const y = sw.tensor([10, 20, 30, 40]);
  expect(y.set([1, 2, 3, 0], y).toArray()).toEqual([40, 10, 20, 30]);
  expect(y.set([false, true, true, true], y.get(":3")).toArray()).toEqual([40, 40, 10, 20]);
  const permutation = sw.tensor([1n, 2n, 0n]);
  expect(permutation.set(permutation, [9, 8, 7]).toArray()).toEqual([7, 9, 8]);
  const flags = sw.tensor([true, false, false, false]);
  flags.get("1:").set(flags.get(":-1"), true);
  expect(flags.toArray()).toEqual([true, true, false, false]);
});

describe("maskedScatter_", () => {
  test("refuses a source that is the destination, or that is too short", () => {
    const x = sw.tensor([1, 2, 3, 4]);
    expect(() => x.maskedScatter_([false, true, true, true], x)).toThrow(sw.OverlapError);
    expect(() => x.maskedScatter_([false, true, true, true], [9, 9])).toThrow(sw.ShapeError);
    expect(x.toArray()).toEqual([1, 2, 3, 4]);
  });

  test("walks logical order, not memory order", () => {
    const mask = sw.ones([3, 2], { dtype: "bool" }).transpose(0, 1);
    expect(sw.zeros([3, 2]).transpose(0, 1).maskedScatter_(mask, [1, 2, 3, 4, 5, 6]).toArray()).toEqual([
      [1, 2, 3],
      [4, 5, 6],
    ]);
  });
});

test("nothing writes into a view that overlaps itself", () => {
  for (const view of [sw.tensor([1, 2]).expand([2, 2]), sw.zeros([3]).asStrided([2, 2], [1, 1])]) {
    const writes = [
      () => view.maskedFill_([true, false], 0),
      () => view.fill_(0),
      () => view.copy_(1),
      () => view.cumsum_(0),
      () => view.set(":", 0),
    ];
    for (const write of writes) expect(write).toThrow(sw.OverlapError);
  }
});

test("quantized indexing moves the stored integers", () => {
  const x = sw.fromBytes(Int32Array.of(16_777_217), { dtype: "qint32", scale: 1, zeroPoint: 0 });
  for (const moved of [
    x.get([0]),
    x.get(":"),
    x.indexSelect(0, [0]),
    x.gather(0, [0]),
    x.maskedSelect([true]),
    x.flip([0]),
  ]) {
    expect([moved.intRepr().item(), moved.quantization]).toEqual([16_777_217, { scale: 1, zeroPoint: 0 }]);
  }
});

test("packed dtypes are refused", () => {
  expect(() => sw.fromBytes(new Uint8Array(2), { dtype: "quint4x2", scale: 1, zeroPoint: 0 })).toThrow(
    sw.ArgumentError,
  );
});

test("indexSelect refuses an empty source and a long index into a 0-d one", () => {
  expect(() => sw.zeros([0, 3]).indexSelect(0, [0])).toThrow(sw.IndexError);
  expect(() => sw.tensor(1).indexSelect(0, [0, 0, 0])).toThrow(sw.ShapeError);
});

test("an empty result does not skip the bounds check", () => {
  const x = sw.zeros([2, 0]);
  const calls = [
    () => x.get([7]),
    () => x.set([7], 1),
    () => x.indexFill(0, [7], 1),
    () => x.indexSelect(0, [7]),
    () => x.indexAdd(0, [7], sw.zeros([1, 0])),
    () => sw.zeros([2, 2]).get([7], []),
  ];
  for (const call of calls) expect(call).toThrow("index 7 is out of bounds");
});

test("indexAdd does not broadcast its source", () => {
  expect(() => sw.zeros([3, 2]).indexAdd(0, [0, 2], [5, 6])).toThrow(sw.ShapeError);
});

test("the bounds message counts the caller's dimensions", () => {
  const x = sw.zeros([2, 3, 4]);
  for (const items of [
    [":", ":", [7]],
    [0, null, "...", [7]],
    [0, 0, 7],
  ])
    expect(() => x.get(...items)).toThrow("dimension 2 with size 4");
});

test.each([1, 1000])("any mask byte but zero is one true (%i repeats)", (repeats) => {
  const mask = sw.fromBytes(
    Uint8Array.from(range(4 * repeats), (i) => [255, 0, 2, 1][i % 4]),
    { dtype: "bool" },
  );
  const x = sw.arange(5, 9).expand([repeats, 4]).flatten();
  expect(x.maskedSelect(mask).toArray()).toEqual(range(repeats).flatMap(() => [5, 7, 8]));
  expect(x.maskedFill(mask, 0).get(":4").toArray()).toEqual([0, 6, 0, 0]);
  expect(mask.cumsum(0).get(":4").toArray()).toEqual([1, 1, 2, 3]);
  expect(mask.countNonzero().item()).toBe(3 * repeats);
});

test("more indices than a kernel can count are refused", () => {
  const [index, source] = [sw.zeros([1], { dtype: "int64" }), sw.ones([1])].map((one) => one.expand([2 ** 32 + 1]));
  expect(() => sw.zeros([1]).indexAdd_(0, index, source)).toThrow(sw.OutOfMemoryError);
  expect(() => sw.zeros([1]).indexSelect(0, index)).toThrow(sw.OutOfMemoryError);
});

test.each(DTYPES)("%s has no gaps among the operators", (dtype) => {
  const x = sw.tensor([1, 0], { dtype });
  const results = [
    x.flip([0]),
    x.indexSelect(0, [1, 0]),
    x.indexAdd(0, [1], [1]).indexFill(0, [0], 0),
    x.scatter(0, [0], 0, { reduce: "multiply" }).put([1], [1]),
  ];
  for (const result of results) expect(result.to("bool").toArray()).toEqual([false, true]);
});

test("the sparse gradient of an empty gather is empty", () => {
  const [sparse] = sw.backward.gather(sw.zeros([0, 2]), sw.ones([3, 2]), 0, sw.zeros([0, 2], { dtype: "int64" }), {
    sparseGrad: true,
  });
  expect([sparse.indices.shape, sparse.values.shape, sparse.toDense().countNonzero().item()]).toEqual([[2, 0], [0], 0]);
});

describe.each(["indexReduce", "scatterReduce"])("%s", (name) => {
  test.each([1, 100_000])("keeps the count and the total of a mean apart from the dtype, in a target of %i", (size) => {
    for (const [dtype, count, value] of [
      ["bfloat16", 1000, 3],
      ["float16", 5000, 20],
      ["int8", 2, 100],
    ]) {
      const means = sw
        .zeros([size], { dtype })
        [name](0, new Int32Array(count), sw.full([count], value, { dtype }), "mean", { includeSelf: false });
      expect(means.get(0).item()).toBe(value);
    }
  });

  test("keeps NaN in amax", () => {
    expect(
      sw.zeros([2])[name](0, [0, 0, 1, 1], [Number.NaN, 4, -7, -2], "amax", { includeSelf: false }).toArray(),
    ).toEqual([Number.NaN, -2]);
  });
});

test("integers in a subscript apply first", () => {
  expect(sw.zeros([2, 3, 4]).get(0, ":", [1, 2]).shape).toEqual([3, 2]);
  expect(sw.zeros([2, 3, 4]).get(sw.tensor(0n), ":", [1, 2]).shape).toEqual([3, 2]);
});

test("accumulating broadcasts as plain assignment does", () => {
  const x = sw.zeros([3, 2, 2]).indexPut_(
    [
      [
        [2, 0],
        [2, 2],
      ],
    ],
    [1, 10],
    { accumulate: true },
  );
  expect(x.toArray()).toEqual(
    [
      [1, 10],
      [0, 0],
      [3, 30],
    ].map((row) => [row, row]),
  );
});

test("gather writes into a window of out", () => {
  const base = sw.zeros([3, 4]);
  sw.tensor([
    [1, 2, 3],
    [4, 5, 6],
  ]).gather(
    1,
    [
      [2, 0],
      [1, 1],
    ],
    { out: base.get("1:", "1:3") },
  );
  expect(base.toArray()).toEqual([
    [0, 0, 0, 0],
    [0, 3, 1, 0],
    [0, 5, 5, 0],
  ]);
});

test("high ranks work, up to the limit", () => {
  expect(sw.arange(48).view([2, 2, 3, 2, 2]).get([1, 0], [0, 1], [2, 1]).flatten().toArray()).toEqual([
    32, 33, 34, 35, 16, 17, 18, 19,
  ]);
  const dims = range(32);
  const x = sw
    .arange(2 ** 16)
    .view(dims.map((dim) => 1 + (dim % 2)))
    .permute(dims.toReversed());
  expect(x.flip(dims).take([0, -1]).toArray()).toEqual([2 ** 16 - 1, 0]);
  expect(x.contiguous().take([1]).item()).toBe(2 ** 15);
  expect(x.nonzero().shape).toEqual([2 ** 16 - 1, 32]);
});

test("a uint8 tensor is a mask in a subscript, and a bare Uint8Array is refused", () => {
  const [x, bytes] = [sw.tensor([5, 6, 7]), Uint8Array.of(2, 0, 1)];
  expect(x.get(sw.tensor(bytes)).toArray()).toEqual([5, 7]);
  expect(() => x.get(bytes)).toThrow(/mask or positions.*dtype: "bool".*Int32Array/);
  expect(x.indexSelect(0, bytes).toArray()).toEqual([7, 5, 6]);
  expect(x.maskedSelect(bytes).toArray()).toEqual([5, 7]);
});

test("a fill value that the dtype cannot hold is refused, and a fraction is cut off", () => {
  expect(() => sw.zeros([1], { dtype: "float16" }).fill_(-1e9)).toThrow(sw.DTypeError);
  expect(() => sw.zeros([1], { dtype: "uint8" }).fill_(-1)).toThrow(sw.DTypeError);
  expect(sw.zeros([1], { dtype: "int32" }).fill_(2.7).item()).toBe(2);
});
