// What every GPU promises beyond what random checks reach: how it fails, what it frees, and what may come from the CPU.
import { afterEach, beforeAll, describe, expect, test } from "vitest";
import { tuning } from "../../src/devices/tuning.ts";
import * as sw from "../../src/index.ts";
import { seededRandom } from "./draw.ts";
import { useGpu } from "./gpu.ts";
import { range } from "./reference/indexing.ts";
import { DTYPES } from "./values.ts";

export function describeContract(device) {
  const on = { device };
  const vector = (data, options) => sw.tensor(data, { ...options, ...on });
  const read = async (tensor) => (await tensor.download()).toArray();

  /** The error of a call, whether it comes at once or at the next wait. */
  async function errorOf(call) {
    try {
      await call();
      await sw.synchronize(device);
    } catch (error) {
      return error;
    }
    throw new Error("the call did not fail");
  }

  beforeAll(() => useGpu(device));
  afterEach(() => sw.synchronize(device));

  test.each(["exp", "log", "sqrt", "div"])("complex %s agrees with the CPU at the edges of its range", async (name) => {
    const parts = [0, -0, 1, -2.5, 709.9, 1e22, -1e308, 2e-323, Infinity, -Infinity, Number.NaN];
    const z = sw.tensor(
      parts.flatMap((re) => parts.map((im) => ({ re, im }))),
      { dtype: "complex128" },
    );
    const call = (x) => (name === "div" ? x.div(x.unsqueeze(1)) : x[name]());
    const [expected, actual] = [call(z), await call(z.to(device)).download()].map((x) => [...x.toTypedArray()]);
    const agrees = (part, i) => Object.is(part, expected[i]) || Math.abs(part / expected[i] - 1) < 2 ** -50;
    expect(actual.map((part, i) => (agrees(part, i) ? expected[i] : part))).toEqual(expected);
  });

  test("the logarithm of a subnormal is right", async () => {
    const [logarithm] = await read(vector([3 * 2 ** -149]).log());
    expect(logarithm).toBeCloseTo(Math.log(3 * 2 ** -149), 4);
  });

  test.each(["float32", "float64"])("no overflow gets past a zero in the gradient of a %s cumprod", async (dtype) => {
    const x = sw.full([5000], 10, { dtype, ...on }).set(":3", [2, 3, 0]);
    const [gradient] = sw.backward.cumprod(sw.ones([5000], { dtype, ...on }), x, 0);
    expect(await read(gradient)).toEqual([4, 2, Infinity, ...Array(4997).fill(0)]);
  });

  test.each([
    ["float32", 8, {}],
    ["float32", 5000, {}],
    ["bfloat16", 400, { reverse: true }],
    ["complex64", 8, {}],
  ])(
    "the gradient of a %s cumprod of %i is right where the product strays and comes back",
    async (dtype, length, course) => {
      // The product's exponent is one period of a sine, which reaches well past float32's range on both sides.
      const exponentAt = (i) => Math.round(160 * Math.sin((2 * Math.PI * i) / length));
      const factors = range(length).map((i) => (i % 3 ? 1 : -1) * 2 ** (exponentAt(i + 1) - exponentAt(i)));
      const sign = Math.sign(factors.reduce((product, factor) => product * factor));
      const grad = sw.zeros([length], { dtype, ...on }).set(course.reverse ? 0 : -1, 3);
      const [gradient] = sw.backward.cumprod(grad, vector(factors, { dtype }), 0, course);
      expect(await read(gradient.to("float32"))).toEqual(factors.map((factor) => (3 * sign) / factor));
    },
  );

  describe("moving", () => {
    test.each(DTYPES)("%s keeps every bit, there and back", async (dtype) => {
      const random = seededRandom(1);
      const x = sw.fromBytes(
        Uint8Array.from({ length: 16 * 60 }, () => 256 * random()),
        { dtype, shape: [6, -1] },
      );
      for (const view of [
        x,
        x.transpose(0, 1),
        x.get("::-1", "1::2"),
        x.get(2).expand([3, -1]),
        x.get("0:0"),
        x.get(1, 1),
      ]) {
        const moved = view.to(device);
        expect([moved.device, moved.shape]).toEqual([device, view.shape]);
        expect((await moved.download()).toBytes()).toEqual(view.toBytes());
      }
    });

    test("a dense tensor keeps its stride order, and a quantized one its scale", async () => {
      expect(sw.zeros([2, 3]).transpose(0, 1).to(device).strides).toEqual([1, 3]);
      const quantized = sw.tensor([0.5, 1]).quantize({ dtype: "qint8", scale: 0.5, zeroPoint: 1 });
      expect(await read(quantized.to(device).flip([0]))).toEqual([1, 0.5]);
    });

    test("a copy that takes several turns of the staging memory arrives whole", async () => {
      const data = Int32Array.from({ length: (3.3 * tuning.stagedBytes) / 4 }, (_, i) => i);
      const [first, second] = [vector([7]), vector(data)];
      expect(Buffer.compare((await second.download()).toBytes(), new Uint8Array(data.buffer))).toBe(0);
      expect(await read(first)).toEqual([7]);
    });

    test("indices, masks and 0-d values may be on the CPU", async () => {
      const x = vector([10, 20, 30]);
      expect(await read(x.get(sw.tensor([2n, 0n])))).toEqual([30, 10]);
      expect(await read(x.maskedFill(sw.tensor([true, false, true]), sw.tensor(5)))).toEqual([5, 20, 5]);
      expect(await read(sw.where(sw.tensor([true]).expand([3]), 1, x))).toEqual([1, 1, 1]);
      expect(await read(x.copy_(sw.tensor([1n, 2n, 3n])))).toEqual([1, 2, 3]);
    });

    test("other values on different devices are refused", async () => {
      const [here, there] = [sw.zeros([2]), sw.ones([2], on)];
      const calls = [
        () => there.indexAdd(0, [0, 1], here),
        () => here.indexAdd_(0, [0, 1], there),
        () => here.get(vector([0n])),
        () => there.cumsum(0, { out: here }),
        () => there.set(":", here),
        () => sw.where([true], here, there),
      ];
      for (const call of calls) expect(call).toThrow(/the tensors are on different devices/);
      expect([here.toArray(), await read(there)]).toEqual([
        [0, 0],
        [1, 1],
      ]);
      expect(() => there.borrow(() => 0)).toThrow(sw.UnsupportedError);
    });

    test("a tensor made from a scalar does not share that scalar with later calls", async () => {
      vector(3).fill_(4);
      expect(await read(sw.zeros([1], on).fill_(3))).toEqual([3]);
    });
  });

  describe("a bad index", () => {
    const index = Array.from({ length: 700 }, (_, i) => (i === 130 ? -6 : i > 130 && i % 3 === 0 ? 5 + i : i % 5));
    const CALLS = {
      get: (x) => x.get(index),
      gather: (x) => x.gather(0, index),
      set: (x) => x.set(index, 1),
      put_: (x) => x.put_(index, index),
      put: (x) => x.put(index, index, { accumulate: true }),
      indexReduce_: (x) => x.indexReduce_(0, index, index, "mean", { includeSelf: false }),
      "two indices": (x) => x.expand([5, 5]).get(index.with(130, 0), index),
      "a transposed index": (x) =>
        x.take(sw.tensor(index, { dtype: "int16", shape: [70, 10], device: x.device }).transpose(0, 1)),
      "a 64-bit index": (x) => x.take(BigInt64Array.of(0n, -(2n ** 62n) - 3n)),
      "an unsigned index": (x) => x.take(BigUint64Array.of(2n ** 64n - 1n)),
      "an empty result": (x) => x.view([5, 1]).get([9], "0:0"),
      "a short source": (x) => x.maskedScatter_([true], [1, 2]),
      "a wrong out": (x) => x.maskedSelect([true], { out: x.clone().get(":2") }),
    };

    test.each(Object.keys(CALLS))("gives the CPU's error, and changes nothing: %s", async (name) => {
      const x = vector([1, 2, 3, 4, 5]);
      const [expected, error] = [
        await errorOf(() => CALLS[name](sw.tensor([1, 2, 3, 4, 5]))),
        await errorOf(() => CALLS[name](x)),
      ];
      expect([error.name, error.message.replace(/; 1 later call was skipped$/, "")]).toEqual([
        expected.name,
        expected.message,
      ]);
      expect(await read(x.cumsum(0))).toEqual([1, 3, 6, 10, 15]);
    });

    test("makes later calls write nothing until it is reported, and leaves their results unreadable", async () => {
      const x = vector([1, 2, 3]);
      const earlier = x.cumsum(0);
      const failed = x.get(vector([7n]));
      const later = x.flip([0]);
      x.fill_(0);
      const error = await errorOf(() => read(earlier));
      expect(error).toBeInstanceOf(sw.IndexError);
      expect(error.message).toMatch(/^get: index 7 is out of bounds .*; 2 later calls were skipped$/);
      for (const lost of [failed, later]) {
        await expect(lost.download()).rejects.toThrow(
          /has no values, because the call that made it failed or was skipped/,
        );
        expect(() => lost.cumsum(0)).toThrow(sw.DeviceError);
      }
      expect([await read(earlier), await read(x), await read(x.flip([0]))]).toEqual([
        [1, 3, 6],
        [1, 2, 3],
        [3, 2, 1],
      ]);
    });
  });

  describe("memory", () => {
    test("dispose and scope give it back, temporaries included", async () => {
      const index = vector(range(600).map((i) => BigInt(i % 7)));
      const work = () =>
        sw
          .zeros([7], on)
          .indexReduce(0, index, sw.ones([600], on), "mean")
          .cumsum(0);
      sw.scope(() => void work());
      const { storages, bytes } = sw.memoryStats(device);
      const result = sw.scope(work);
      expect(sw.memoryStats(device)).toMatchObject({ storages: storages + 1, bytes: bytes + 28 });
      result.dispose();
      expect(sw.memoryStats(device)).toMatchObject({ storages, bytes });
      await expect(result.download()).rejects.toThrow(sw.DisposedError);
    });

    test("ever new scalars do not pile up", () => {
      const x = sw.zeros([1], on);
      const before = sw.memoryStats(device).storages;
      for (const i of range(3 * tuning.keptConstants)) x.fill_(i + 0.5);
      expect(sw.memoryStats(device).storages - before).toBeLessThanOrEqual(tuning.keptConstants);
    });

    test("a tensor larger than the card is refused at once", () => {
      expect(() => sw.zeros([2 ** 45], on)).toThrow(sw.OutOfMemoryError);
    });
  });

  test.each(["float32", "uint8", "int64"])("topk of long %s lines keeps equal values in order", async (dtype) => {
    await useGpu(device, { shortlistedKeys: 0 });
    const random = seededRandom(2);
    // The first line is all ties, which the keys that fill up its last block tie with too.
    const values = Float32Array.from({ length: 2 * 5003 }, (_, i) => (i < 5003 ? 0 : Math.floor(200 * random())));
    const x = sw.tensor(values, { shape: [2, -1] }).to(dtype);
    expect(await read(x.to(device).topk(40).indices)).toEqual(x.topk(40).indices.toArray());
  });

  test("deterministic: false still adds every value, and keeps one of the duplicates", async () => {
    const index = vector(range(900).map((i) => BigInt(i % 3)));
    const values = sw.arange(900, { dtype: "float32", ...on });
    sw.configure({ deterministic: false });
    const kernels = sw.showKernels(() => sw.zeros([3], on).indexAdd(0, index, values));
    const [sums, kept] = [sw.zeros([3], on).indexAdd(0, index, values), sw.zeros([3], on).indexCopy(0, index, values)];
    sw.configure({ deterministic: true });
    // WebGPU has no float atomics, and so keeps to its order.
    expect(kernels.some(({ name }) => name === "sort")).toBe(device === "webgpu");
    expect(await read(sums)).toEqual([134550, 134850, 135150]);
    expect((await read(kept)).map((value) => value % 3)).toEqual([0, 1, 2]);
  });
}
