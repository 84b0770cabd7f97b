// Creating, reading, viewing, casting and printing.
import { inspect } from "node:util";
import { runInNewContext } from "node:vm";
import { describe, expect, test } from "vitest";
import * as sw from "../../src/index.ts";
import { expectSame, forAllDraws, seededRandom } from "../support/draw.ts";
import { convert, range } from "../support/reference/indexing.ts";
import { DTYPES, decode } from "../support/values.ts";

describe("tensor", () => {
  test.each([
    [[true, false], "bool"],
    [[1n], "int64"],
    [[1, true], "float32"],
    [[], "float32"],
    [[{ re: 1, im: 2 }, 3], "complex64"],
    [new Uint8ClampedArray(1), "uint8"],
    [Buffer.of(1), "uint8"],
    [[new Float64Array(2), new Float64Array(2)], "float64"],
    [runInNewContext("new Int16Array(2)"), "int16"],
  ])("gives %o the dtype %s", (data, dtype) => expect(sw.tensor(data).dtype).toBe(dtype));

  test("copies, from any offset of a buffer", () => {
    const data = Float32Array.from(range(5000));
    const x = sw.tensor(data.subarray(1));
    const expected = data.slice(1);
    data.fill(0);
    expect(x.toTypedArray()).toEqual(expected);
  });

  test("never rounds a whole number unasked", () => {
    for (const make of [() => sw.tensor([0.5, 2 ** 24 + 1]), () => sw.full([1], 2 ** 24 + 1)])
      expect(make).toThrow(/16777217.*dtype: "int64"/);
    expect(sw.tensor([2 ** 24 + 1], { dtype: "float32" }).item()).toBe(2 ** 24);
    expect(sw.tensor([2 ** 24 + 1], { dtype: "int64" }).item()).toBe(2 ** 24 + 1);
  });

  test("round-trips every dtype through arrays and bytes", async () => {
    await forAllDraws({ runs: 100, mostElements: 100 }, (draw) => {
      const x = draw.values(draw.pick(DTYPES), draw.shape());
      const { dtype, shape } = x;
      expectSame(sw.tensor(draw.place(x).toArray({ bigint: true }), { dtype, shape }), x);
      expectSame(sw.fromBytes(draw.place(x).toBytes().buffer, { dtype, shape }), x);
    });
  });

  test("empty never shows an earlier tensor's data", () => {
    sw.full([1000], 7).dispose();
    expect(sw.empty([1000]).countNonzero().item()).toBe(0);
  });
});

test("arange", () => {
  expect(sw.arange(2, 9, { step: 3 }).toArray()).toEqual([2, 5, 8]);
  expect(sw.arange(3, { step: -1 }).shape).toEqual([0]);
  expect(sw.arange(3, 0, { step: -2, dtype: "uint8" }).toArray()).toEqual([3, 1]);
  expect(sw.arange(2n ** 64n - 2n, 2n ** 64n, { dtype: "uint64" }).toArray({ bigint: true })).toEqual([
    2n ** 64n - 2n,
    2n ** 64n - 1n,
  ]);
  expect(sw.arange(0, 1e4, { step: 0.1, dtype: "float64" }).toTypedArray()).toEqual(
    Float64Array.from(range(1e5), (i) => 0.1 * i),
  );
  expect(() => sw.arange(1.5)).toThrow(sw.DTypeError);
  expect(() => sw.arange(300, { dtype: "uint8" })).toThrow(sw.DTypeError);
});

describe("reading", () => {
  test("64-bit integers come as numbers while that is exact", () => {
    expect(sw.tensor([2n ** 53n - 1n]).toArray()).toEqual([2 ** 53 - 1]);
    expect(() => sw.tensor([2n ** 53n + 1n]).item()).toThrow(/bigint: true/);
    expect(sw.arange(2).toTypedArray()).toEqual(BigInt64Array.of(0n, 1n));
  });

  test("complex numbers come as interleaved parts", () => {
    expect(sw.tensor([{ re: 1, im: 2 }], { dtype: "complex32" }).toTypedArray()).toEqual(Float32Array.of(1, 2));
  });

  test("what is read is a copy, in a buffer of its own", () => {
    const x = sw.ones([4]);
    const { buffer } = x.get("1:").toTypedArray().fill(9);
    expect([buffer.constructor, buffer.byteLength, x.toArray()]).toEqual([ArrayBuffer, 12, [1, 1, 1, 1]]);
  });
});

describe("views", () => {
  test("share their elements", () => {
    const x = sw.zeros([2, 3]);
    const views = [
      x.get(1),
      x.view([6]),
      x.transpose(0, 1),
      x.permute([1, 0]),
      x.unsqueeze(0).squeeze(),
      x.narrow(1, -1, 1),
      x.unbind()[1],
      x.reshape([3, 2]),
      x.flatten(),
      x.contiguous(),
      x.to("float32"),
      x.to("cpu"),
      x.get(true, "..."),
      x.get("::-1", "::-1").get("::-1", "::-1"),
    ];
    x.set(1, 2, 5);
    for (const view of views) expect(view.take([-1]).item()).toBe(5);
  });

  test("subscripts with arrays or tensors do not", () => {
    const x = sw.zeros([2]);
    for (const copy of [x.get([0]), x.get(sw.tensor(0n)), x.get([true, true]), x.index([null]), x.flip([])])
      copy.fill_(1);
    expect(x.toArray()).toEqual([0, 0]);
  });

  test("reshape keeps row-major order, and view agrees with it wherever it works", async () => {
    let viewed = 0;
    await forAllDraws({ runs: 200, mostElements: 200 }, (draw) => {
      const x = draw.values("int16", draw.shape(1));
      const dim = draw.below(x.shape.length);
      const [size, next = 1] = x.shape.slice(dim);
      const shape = draw.pick([
        x.shape.toSpliced(dim, 2, size * next),
        x.shape.toSpliced(dim, 2, next, size),
        x.shape.toSpliced(dim, 0, 1),
      ]);
      const tensor = draw.place(x);
      expectSame(tensor.reshape(shape), { ...x, shape });
      try {
        expectSame(tensor.view(shape), { ...x, shape });
        viewed += Number(!tensor.isContiguous());
      } catch (error) {
        expect(error).toBeInstanceOf(sw.ShapeError);
      }
    });
    expect(viewed).toBeGreaterThan(20);
  });

  test("view as a dtype of another width changes the last dimension", () => {
    const words = sw.tensor(Uint32Array.of(0x04030201, 0x08070605), { shape: [2, 1] });
    expect(words.view("uint8").toArray()).toEqual([
      [1, 2, 3, 4],
      [5, 6, 7, 8],
    ]);
    expect(words.view("uint8").get(1, "2:").view("uint16").item()).toBe(0x0807);
    expect(() => words.view("uint8").get(1, "1:3").view("uint16")).toThrow(sw.ShapeError);
  });

  test("writers keep a dense input's stride order", () => {
    const x = sw.zeros([2, 3, 4]).permute([2, 0, 1]);
    for (const result of [
      x.clone(),
      x.to("int8"),
      x.flip([0]),
      x.indexFill(0, [0], 1),
      x.maskedFill([true], 1),
      x.indexPut([[0]], 1),
    ]) {
      expect(result.strides).toEqual(x.strides);
    }
    expect(x.get("::2").clone().isContiguous()).toBe(true);
  });

  test("changing an array that was passed or returned changes no tensor", () => {
    const shape = [2, 2];
    const x = sw.zeros(shape);
    shape[0] = x.shape[1] = x.strides[0] = 1e6;
    expect([x.shape, x.strides]).toEqual([
      [2, 2],
      [2, 1],
    ]);
  });
});

test("a 0-d mask in indexPut chooses all or nothing, and one value may have any rank under a mask", () => {
  expect([true, false].map((flag) => sw.zeros([2]).indexPut([flag], [1, 2]).toArray())).toEqual([
    [1, 2],
    [0, 0],
  ]);
  expect(
    sw
      .zeros([2])
      .indexPut([[true, false]], [[7]])
      .toArray(),
  ).toEqual([7, 0]);
});

describe("casts", () => {
  test.each(["float16", "bfloat16"])(
    "every %s widens exactly, and every value near one rounds to the nearest",
    (dtype) => {
      const bits = sw.arange(2 ** 16, { dtype: "uint16" }).view(dtype);
      const values = decode(bits.toBytes(), dtype);
      expectSame(bits.to("float32"), { dtype: "float32", shape: [2 ** 16], data: values });
      const random = seededRandom(1);
      const between = (value, i, share) => value + share * ((values[i + 1] ?? value) - value);
      const data = [
        ...values.flatMap((value, i) =>
          [0, 0.5, 0.4999, 0.5001, random()].map((share) => Math.fround(share ? between(value, i, share) : value)),
        ),
        65_519,
        65_520,
        1e38,
      ];
      const singles = { dtype: "float32", shape: [data.length], data };
      expectSame(sw.tensor(Float32Array.from(data)).to(dtype), convert(singles, dtype));
    },
  );

  test("floats beyond an integer's range saturate, in vectors and alone, and NaN gives zero", () => {
    for (const count of [1, 64]) {
      const x = sw.tensor([1e20, -1e20, Number.NaN]).unsqueeze(1).expand([3, count]).contiguous();
      expect(x.to("int32").select(1, 0).toArray()).toEqual([2 ** 31 - 1, -(2 ** 31), 0]);
    }
  });
});

describe("where promotes as PyTorch does", () => {
  const of = (dtype, shape = [1]) => sw.ones(shape, { dtype });
  test.each([
    [of("uint8"), of("int8"), "int16"],
    [of("float16"), of("bfloat16"), "float32"],
    [of("int64"), of("float16"), "float16"],
    [of("float64"), of("complex64"), "complex128"],
    [of("int8"), of("int64", []), "int8"],
    [of("int8", []), 2, "int8"],
    [of("int8"), 2.5, "float32"],
    [of("bool"), 2, "int64"],
    [of("float16"), { re: 0, im: 1 }, "complex32"],
    [of("float64"), [3], "float64"],
    [1, 2, "int64"],
    [1, 0.5, "float32"],
  ])("%# gives the right dtype", (a, b, dtype) => {
    expect([sw.where([true], a, b).dtype, sw.where([false], b, a).dtype]).toEqual([dtype, dtype]);
    expect(sw.where([false], b, a).to("float32").item()).toBe(1);
  });
});

describe("quantized tensors", () => {
  const make = () =>
    sw.tensor([-1, 0.25, 0.75, 1e9, Number.NaN]).quantize({ dtype: "qint8", scale: 0.5, zeroPoint: 2 });

  test("round to even, and clamp", () => {
    expect(make().intRepr().toArray()).toEqual([0, 2, 4, 127, 2]);
    expect(make().toArray()).toEqual([-1, 0, 1, 62.5, 0]);
  });

  test("quantize what is assigned to them", () => {
    const other = sw.tensor([3]).quantize({ dtype: "qint8", scale: 1, zeroPoint: 0 });
    expect(make().set([0], 2).set("1:2", other).set(2, make().get(0)).get(":3").toArray()).toEqual([2, 3, -1]);
  });

  test("are refused where their scale would be lost", () => {
    const x = make();
    const out = sw.zeros([1]).quantize({ dtype: "qint8", scale: 1, zeroPoint: 0 });
    const calls = [
      () => x.cumsum(0),
      () => x.to("float32"),
      () => x.view("int8"),
      () => x.nonzero(),
      () => x.indexSelect(0, [0], { out }),
      () => sw.zeros([1], { dtype: "qint8" }),
    ];
    for (const call of calls) expect(call).toThrow(sw.DTypeError);
  });
});

test.each([
  [sw.tensor(3.5), "tensor(3.5000)"],
  [sw.tensor([1.5, 2, 1e5]), "tensor([1.5000e+00, 2.0000e+00, 1.0000e+05])"],
  [sw.tensor([Number.NaN, 1e-5, 3]), "tensor([       nan, 1.0000e-05, 3.0000e+00])"],
  [sw.tensor([0.03125, -0.09375]), "tensor([ 0.0312, -0.0938])"],
  [sw.tensor([true, false]), "tensor([ True, False])"],
  [
    sw.tensor([
      { re: 1, im: 2 },
      { re: 3.5, im: -1 },
    ]),
    "tensor([1.0000+2.j, 3.5000-1.j])",
  ],
  [sw.zeros([0, 3]), "tensor([], size=(0, 3))"],
  [
    sw.tensor(
      [
        [1, 2],
        [3, 4],
      ],
      { dtype: "float64" },
    ),
    "tensor([[1., 2.],\n        [3., 4.]], dtype=float64)",
  ],
  [sw.zeros([2, 1, 2], { dtype: "int8" }), "tensor([[[0, 0]],\n\n        [[0, 0]]], dtype=int8)"],
  [
    sw.arange(2000).view([2, 1000]),
    "tensor([[   0,    1,    2,  ...,  997,  998,  999],\n        [1000, 1001, 1002,  ..., 1997, 1998, 1999]])",
  ],
  [
    sw.arange(16, { dtype: "float32" }),
    "tensor([ 0.,  1.,  2.,  3.,  4.,  5.,  6.,  7.,  8.,  9., 10., 11., 12., 13.,\n        14., 15.])",
  ],
])("prints as PyTorch does: %#", (x, text) => expect([String(x), inspect(x)]).toEqual([text, text]));

test("printing takes bounded work, and never throws", () => {
  expect(String(sw.zeros([1]).expand([1e6, 1e6])).split("\n")).toHaveLength(7);
  const x = sw.zeros([2]);
  x.dispose();
  expect(String(x)).toBe("tensor(<disposed>, size=(2,))");
});
