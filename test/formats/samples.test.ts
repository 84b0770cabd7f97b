// STRIDEWISE_SAMPLES names a folder of files, whose expected.json says what each holds or why it cannot be read.
import { readFileSync } from "node:fs";
import { extname, join } from "node:path";
import { expect, test } from "vitest";
import * as io from "../../src/io/index.ts";

const folder = process.env.STRIDEWISE_SAMPLES;

const summaryOf = (tensor) => ({
  dtype: tensor.dtype,
  shape: tensor.shape,
  data: Buffer.from(tensor.toBytes()).toString("base64"),
});

function read(file) {
  const bytes = readFileSync(join(folder, file));
  if (extname(file) === ".npy") return summaryOf(io.readNpy(bytes));
  const { tensors, metadata } = (extname(file) === ".npz" ? io.readNpz : io.readSafetensors)(bytes);
  return { tensors: Object.fromEntries([...tensors].map(([name, tensor]) => [name, summaryOf(tensor)])), metadata };
}

test.runIf(folder)("every sample reads as expected", () => {
  const samples = Object.entries(JSON.parse(readFileSync(join(folder, "expected.json"), "utf8")));
  expect(samples.length).toBeGreaterThan(0);
  for (const [file, expected] of samples) {
    if (expected.error)
      expect(() => read(file), file).toThrow(
        expect.objectContaining({ name: "FormatError", message: expect.stringContaining(expected.error) }),
      );
    else expect(read(file), file).toEqual(expected.tensors ? { metadata: {}, ...expected } : expected);
  }
});
