// What is particular to WebGPU: its emulated arithmetic, its limits and failures, and that it cannot be waited for.
import { afterEach, beforeAll, describe, expect, test } from "vitest";
import { create, globals } from "webgpu";
import * as sw from "../../src/index.ts";
import { seededRandom } from "../support/draw.ts";
import { EXAMPLES, needsWebGpu, runExample } from "../support/examples.ts";
import { canOpen } from "../support/gpu.ts";
import { range } from "../support/reference/indexing.ts";
import { INTEGERS } from "../support/values.ts";

Object.assign(globalThis, globals);
const { STORAGE, COPY_SRC, COPY_DST } = GPUBufferUsage;

const on = { device: "webgpu" };
const there = (data, options) => sw.tensor(data, { ...options, ...on });
const numbers = async (tensor) => (await (await tensor).download()).toArray();

/** Random bits, with exponents that are often extreme or close together, and digits that often end early. */
function hardFloats(dtype, seed) {
  const random = seededRandom(seed);
  const pick = (choices) => choices[Math.floor(random() * choices.length)];
  const [fraction, bias] = dtype === "float32" ? [23n, 127] : [52n, 1023];
  const bits = range(30_000).map(() => {
    const near = pick([
      0,
      0,
      bias,
      bias,
      bias,
      bias + 31,
      bias + 62,
      bias - 135,
      2 * bias + 1,
      Math.floor(2 * bias * random()),
    ]);
    const exponent = Math.min(Math.max(near + pick([0, 0, 0, 1, -1, -2, -24, -53]), 0), 2 * bias + 1);
    const digits = BigInt.asUintN(
      Number(fraction),
      (BigInt(Math.floor(random() * 2 ** 26)) << 26n) | BigInt(Math.floor(random() * 2 ** 26)),
    );
    const kept = BigInt.asUintN(Number(fraction), pick([digits, digits, digits << (fraction / 2n + 2n), 0n, 1n, -1n]));
    return (BigInt(exponent + pick([0, 2 * bias + 2])) << fraction) | kept;
  });
  return sw.tensor(bits, { dtype: dtype === "float32" ? "uint32" : "uint64" }).view(dtype);
}

async function expectSameBits(compute, ...inputs) {
  const [expected, actual] = [
    compute(...inputs),
    await compute(...inputs.map((input) => input.to("webgpu"))).download(),
  ].map((result) => result.toTypedArray());
  const wrong = expected.findIndex((value, i) => !Object.is(value, actual[i]));
  expect(
    wrong < 0 ? "none" : [inputs.map((input) => input.toTypedArray()[wrong]), expected[wrong], actual[wrong]],
  ).toBe("none");
}

async function loseDevice() {
  (await sw.init("webgpu")).destroy();
  await sw.synchronize("webgpu").catch(() => undefined);
}

describe.runIf(await canOpen("webgpu"))("WebGPU", () => {
  afterEach(() => sw.init("webgpu"));

  test.each(EXAMPLES.filter(needsWebGpu))("the example of $name", runExample);

  describe("emulated arithmetic gives the CPU's bits", () => {
    const EXACT = ["div", "sqrt", "neg", "abs", "lt", "le", "eq", "isnan", "maximum"];
    test.each([
      ...["add", "sub", "mul", ...EXACT].map((name) => ["float64", name]),
      ...EXACT.map((name) => ["float32", name]),
    ])("%s %s", (dtype, name) =>
      expectSameBits(
        (a, b) => (a[name].length === 1 ? a[name]() : a[name](b)),
        hardFloats(dtype, 1),
        hardFloats(dtype, 2),
      ),
    );

    test.each(["float32", "float64"])("casts from and to %s", async (dtype) => {
      const x = hardFloats(dtype, 3);
      for (const other of [...INTEGERS, "bool", "float16", "bfloat16", "float32", "float64"])
        await expectSameBits((a) => a.to(other), x);
      for (const other of INTEGERS) await expectSameBits((a) => a.to(dtype), x.view(other));
    });
  });

  describe("without waiting", () => {
    test("reads and sizes that would need it say what to call", () => {
      const x = there([1, 2]);
      for (const call of [() => x.get(0).item(), () => x.toArray(), () => x.toBytes(), () => x.to("cpu")])
        expect(call).toThrow(/await download\(\)/);
      for (const call of [() => x.nonzero(), () => x.get([true, false]), () => x.maskedSelect([true])])
        expect(call).toThrow(/nonzeroAsync/);
      expect(String(x)).toBe("tensor(<await download() for the values>, device='webgpu', size=(2,))");
    });

    test("a call that waits sees its operands as they were when it was made", async () => {
      // A new device has no garbage from other tests, which could be collected while this one counts.
      await loseDevice();
      await sw.init("webgpu");
      const before = sw.memoryStats("webgpu").storages;
      const results = sw.scope(() => {
        const [x, mask, index] = [
          there([
            [1, 2],
            [3, 4],
          ]),
          there([false, true]),
          there([0n]),
        ];
        const pending = [x.getAsync(mask, index), x.maskedSelectAsync(mask), mask.nonzeroAsync(), x.download()];
        for (const operand of [x, mask, index]) operand.copy_(operand.flip([0]));
        return pending;
      });
      expect(await Promise.all(results.map(numbers))).toEqual([
        [3],
        [2, 4],
        [[1]],
        [
          [1, 2],
          [3, 4],
        ],
      ]);
      for (const result of results) (await result).dispose();
      expect(sw.memoryStats("webgpu").storages).toBe(before);
    });

    test.each([
      [
        [[true, false, true]],
        [
          [7, 8, 9],
          [4, 5, 6],
        ],
      ],
      [[[true, false, true]], [7, 8, 9]],
      [[[false, false, false]], [7, 8, 9]],
      [
        [
          [true, false, true],
          [2, 0],
        ],
        [7, 8],
      ],
      [
        [
          [false, true, false],
          [2, 0],
        ],
        7,
      ],
      [
        [
          [true, false, true],
          [[2], [0]],
        ],
        [[7], [8]],
      ],
      [
        [
          [true, false, true],
          [false, true, true],
        ],
        7,
      ],
      [
        [
          [false, true, false],
          [false, true, true],
        ],
        7,
      ],
      [
        [
          [false, false, false],
          [false, true, false],
        ],
        7,
      ],
      [[[true, true, true]], [[7], [8]]],
      [[[true, false, false]], [[7], [8]]],
      [
        [
          [true, true, true],
          [2, 0],
        ],
        7,
      ],
      [
        [
          [true, true, true],
          [false, true, true],
        ],
        7,
      ],
    ])("writing through the masks %j with %j does what the CPU does", async (indices, values) => {
      for (const write of [
        (x) => x.set(...indices, values),
        (x) => x.indexPut_(indices, values, { accumulate: true }),
      ]) {
        const [expected, actual] = await Promise.all(
          ["cpu", "webgpu"].map(async (device) => {
            const x = sw.ones([3, 3], { device, dtype: "float16" });
            const isRefused = await (async () => write(x) && sw.synchronize(device))().then(
              () => false,
              (error) => error instanceof sw.StridewiseError || error,
            );
            return [isRefused, await numbers(x)];
          }),
        );
        expect(actual).toEqual(expected);
      }
    });

    test("a value that does not fit is refused by the device", async () => {
      const x = there(Uint8Array.of(1));
      expect(await numbers(x.fill_(there(255.5)))).toEqual([255]);
      for (const value of [256, -1n, Number.NaN, { re: 1, im: 1 }])
        await expect(x.fill_(there(value)).download()).rejects.toThrow(sw.DTypeError);
      expect(await numbers(x)).toEqual([255]);
    });

    test("two reads that meet one fault both report it", async () => {
      const x = there([1, 2]);
      const earlier = x.download();
      x.set(there([5n]), 0);
      const outcomes = await Promise.allSettled([earlier, x.download(), sw.synchronize("webgpu")]);
      expect(outcomes.map(({ reason }) => reason?.name)).toEqual([undefined, "IndexError", "IndexError"]);
      expect(await numbers(x.add(1))).toEqual([2, 3]);
    });
  });

  describe("on the program's own device, with the least limits", () => {
    const gpu = create([]);
    let device;
    async function useOwnDevice() {
      await loseDevice();
      device = await (await gpu.requestAdapter()).requestDevice();
      expect(await sw.init("webgpu", { device })).toBe(device);
    }
    beforeAll(useOwnDevice);

    test("sorts and scans fit its workgroup memory", async () => {
      const x = sw.tensor(Float32Array.from({ length: 20_000 }, seededRandom(1)));
      await expectSameBits((a) => a.argsort(), x);
      await expectSameBits((a) => a.view([-1, 40]).cummax(0).indices, x);
    });

    test("more tensors than it can bind, and more groups than fit a row", async () => {
      const indices = range(12).map((dim) => there([BigInt(dim % 2), 1n]));
      const x = sw.arange(2 ** 12, on).view(indices.map(() => 2));
      expect(await numbers(x.get(...indices))).toEqual([0b010101010101, 0b111111111111]);
      const rows = sw.ones([1, 3], { dtype: "uint8", ...on }).expand([2 ** 24 + 300, 3]);
      expect(await numbers(rows.logicalNot().logicalNot().countNonzero())).toBe(rows.numel);
      expect(
        await numbers(
          sw
            .ones([1], { dtype: "complex64", ...on })
            .expand([2 ** 24 + 300, 1])
            .any({ dim: 1 })
            .countNonzero(),
        ),
      ).toBe(2 ** 24 + 300);
    });

    test("a tensor past its limit is refused at once", () => {
      expect(() => sw.zeros([2 ** 25 + 1], on)).toThrow(
        /^zeros: needs 128 MiB, but a tensor on this WebGPU device.* at most 128 MiB$/,
      );
      expect(() => sw.zeros([2 ** 14 + 1], { dtype: "complex64", ...on }).logcumsumexp(0)).toThrow(sw.UnsupportedError);
    });

    test("buffers pass both ways without a copy, and in order", async () => {
      const buffer = device.createBuffer({ size: 16, usage: STORAGE | COPY_SRC | COPY_DST });
      device.queue.writeBuffer(buffer, 0, Int32Array.of(1, 2, 3, 4));
      const x = sw.fromGPUBuffer(buffer, { dtype: "int32", shape: [2, 2] });
      const sums = x.cumsum(1, { dtype: "int32" });
      device.queue.writeBuffer(buffer, 0, Int32Array.of(9));
      expect([await numbers(x), await numbers(sums)]).toEqual([
        [
          [9, 2],
          [3, 4],
        ],
        [
          [1, 3],
          [3, 7],
        ],
      ]);
      expect(sw.toGPUBuffer(x.get(1))).toEqual({ buffer, offset: 8, size: 8 });
      expect(() => x.add_(sw.fromGPUBuffer(buffer, { dtype: "int32" }).get("1:3"))).toThrow(sw.OverlapError);

      const handed = sw.scope(() => sw.toGPUBuffer(sums.add(1)).buffer);
      sw.zeros([4], on);
      expect(await numbers(sw.fromGPUBuffer(handed, { dtype: "int32", shape: [4] }))).toEqual([2, 4, 4, 8]);
      expect(() => sw.fromGPUBuffer(buffer, { dtype: "int32", shape: [5] })).toThrow(sw.IndexError);
      expect(() => sw.fromGPUBuffer(device.createBuffer({ size: 4, usage: COPY_SRC }), { dtype: "int32" })).toThrow(
        /STORAGE/,
      );
    });

    test("a failed validation is an error and never zeros, and init starts afresh", async () => {
      const buffer = device.createBuffer({ size: 16, usage: STORAGE | COPY_SRC });
      const [x, other] = [sw.fromGPUBuffer(buffer, { dtype: "float32" }), sw.ones([2], on)];
      buffer.destroy();
      await expect(x.add(1).download()).rejects.toThrow(/^download: WebGPU refused some work \(.*destroyed/s);
      expect(() => other.add(1)).toThrow(sw.DeviceError);
      await sw.init("webgpu");
      expect(await numbers(sw.ones([2], on).add(1))).toEqual([2, 2]);
    });

    test("so is a lost device", async () => {
      await useOwnDevice();
      const x = sw.ones([2], on);
      device.destroy();
      await expect(x.download()).rejects.toThrow(/lost/);
    });
  });
});
