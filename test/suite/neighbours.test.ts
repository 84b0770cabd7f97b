// To and from the real packages.
import { readFileSync } from "node:fs";
import { tableFromIPC } from "@uwdata/flechette";
import ndarray from "ndarray";
import * as ort from "onnxruntime-common";
import { describe, expect, test } from "vitest";
import * as sw from "../../src/index.ts";
import { range } from "../support/reference/indexing.ts";
import { REALS } from "../support/values.ts";

describe("onnxruntime", () => {
  test.each(REALS.filter((dtype) => dtype !== "bfloat16"))("%s goes there and back", (dtype) => {
    for (const x of [
      sw.arange(6).view([2, 3]).to(dtype).transpose(0, 1),
      sw.ones([], { dtype }),
      sw.ones([0, 2], { dtype }),
    ]) {
      const theirs = x.toOnnx(ort.Tensor);
      expect([theirs instanceof ort.Tensor, theirs.type, theirs.dims]).toEqual([true, dtype, x.shape]);
      const back = sw.tensor(theirs);
      expect([back.dtype, back.shape, back.toArray()]).toEqual([dtype, x.shape, x.toArray()]);
    }
  });

  test("each side gets a copy, with the values that the other meant", () => {
    const theirs = new ort.Tensor("float16", Uint16Array.of(0x3c00, 0xc100), [2]);
    const x = sw.tensor(theirs, { dtype: "float64", shape: [1, 2] });
    theirs.data.fill(0);
    expect(x.toArray()).toEqual([[1, -2.5]]);
    expect(sw.fromBytes(Uint8Array.of(0, 9), { dtype: "bool" }).toOnnx(ort.Tensor).data).toEqual(Uint8Array.of(0, 1));
  });

  test("a wrapper that forwards its fields, as transformers.js's tensor does, is one too", () => {
    const inner = new ort.Tensor("int64", BigInt64Array.of(7n, 8n), [2, 1]);
    expect(sw.tensor(new Proxy({}, { get: (_, name) => inner[name] })).toArray()).toEqual([[7], [8]]);
  });

  test("what cannot be read is refused, with the reason", () => {
    const disposed = new ort.Tensor("float32", [1], [1]);
    disposed.dispose();
    expect(() => sw.tensor(disposed)).toThrow(/^tensor: the tensor's location is "none"/);
    expect(() => sw.tensor(ort.Tensor.fromGpuBuffer({}, { dataType: "float32", dims: [1] }))).toThrow(
      /first await its getData/,
    );
    expect(() => sw.tensor(new ort.Tensor("string", ["a"], [1]))).toThrow(/has type "string"/);
    expect(() => sw.tensor({ type: "int32", data: new Float32Array(1), dims: [1] })).toThrow(sw.DTypeError);
    expect(() => sw.tensor({ type: "int32", data: new Int32Array(1), dims: [2] })).toThrow(sw.ShapeError);
    expect(() => sw.ones([1], { dtype: "bfloat16" }).toOnnx(ort.Tensor)).toThrow(sw.DTypeError);
  });
});

describe("scijs", () => {
  const entriesOf = (array) =>
    array.dimension === 0 ? array.get() : range(array.shape[0]).map((i) => entriesOf(array.pick(i)));

  test.each([Int16Array, Array])("every view of an %o reads as scijs reads it", (ArrayClass) => {
    const whole = ndarray(ArrayClass.from(range(24)), [2, 3, 4]);
    for (const view of [
      whole,
      whole.transpose(2, 0, 1),
      whole.step(-1, 2, -3),
      whole.lo(1, 1, 1).hi(1, 2, 2),
      whole.pick(null, 2),
      whole.pick(1, 1, 1),
      whole.hi(0, 2, 2),
    ]) {
      const x = sw.tensor(view);
      expect([x.shape, x.toArray(), x.isContiguous()]).toEqual([[...view.shape], entriesOf(view), true]);
      expect(entriesOf(x.toNdarray(ndarray))).toEqual(entriesOf(view));
    }
  });

  test("one that reaches outside its data, or hides it, is refused", () => {
    expect(() => sw.tensor(ndarray(new Float32Array(3), [2, 2]))).toThrow(/reaches element 3 of 3/);
    expect(() => sw.tensor(ndarray({ get: () => 0, set() {}, length: 1 }))).toThrow(sw.ArgumentError);
  });
});

test("an Arrow column's typed array goes straight in", () => {
  const table = tableFromIPC(readFileSync("node_modules/vega-datasets/data/flights-200k.arrow"));
  const [delays, times] = ["delay", "time"].map((name) => table.getChild(name).toArray());
  const x = sw.tensor(delays);
  expect([x.dtype, sw.tensor(times).dtype, x.numel]).toEqual(["int16", "float32", table.numRows]);
  expect(x.sum().item()).toBe(delays.reduce((a, b) => a + b, 0));
  expect(x.maskedSelect(sw.tensor(times).ge(23)).toTypedArray()).toEqual(delays.filter((_, i) => times[i] >= 23));
});
