// NumPy and safetensors read what we write, and we read what they make of it. PYTHON names an interpreter with both.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import * as sw from "../../src/index.ts";
import * as io from "../../src/io/index.ts";
import { DTYPES } from "../support/values.ts";

const contentsOf = (tensors) =>
  Object.fromEntries([...tensors].map(([name, tensor]) => [name, [tensor.dtype, tensor.shape, tensor.toArray()]]));

test.runIf(process.env.PYTHON)("every dtype and shape survives a trip through Python", () => {
  const [ours, theirs] = [0, 1].map(() => mkdtempSync(join(tmpdir(), "stridewise-formats-")));
  onTestFinished(() => {
    for (const folder of [ours, theirs]) rmSync(folder, { recursive: true });
  });
  const values = sw.arange(24).view([2, 3, 4]).permute([2, 0, 1]);
  const tensors = new Map([
    ...DTYPES.filter((dtype) => !/bfloat16|complex32/.test(dtype)).map((dtype) => [
      dtype,
      values.mul(/complex/.test(dtype) ? { re: 1, im: -2 } : 1).to(dtype),
    ]),
    ["scalar", sw.tensor(2.5)],
    ["vide à côté", sw.zeros([0, 3])],
  ]);
  const weights = new Map([...tensors].filter(([name]) => name !== "complex128"));
  const metadata = { note: "déjà vu" };
  for (const [name, tensor] of tensors) writeFileSync(join(ours, `${name}.npy`), io.writeNpy(tensor));
  for (const compressed of [false, true])
    writeFileSync(join(ours, `${compressed}.npz`), io.writeNpz(tensors, { compressed }));
  writeFileSync(join(ours, "all.safetensors"), io.writeSafetensors(weights, { metadata }));

  execFileSync(process.env.PYTHON, ["test/formats/exchange.py", ours, theirs]);

  const files = readdirSync(theirs);
  expect(files).toHaveLength(3 * tensors.size + 8 + 1);
  for (const file of files) {
    const [bytes, name] = [readFileSync(join(theirs, file)), file.split(".")[1]];
    if (file.endsWith(".npy")) expect(contentsOf([[name, io.readNpy(bytes)]])[name]).toEqual(contentsOf(tensors)[name]);
    else if (file.endsWith(".npz")) expect(contentsOf(io.readNpz(bytes).tensors)).toEqual(contentsOf(tensors));
    else {
      const read = io.readSafetensors(bytes);
      expect([contentsOf(read.tensors), read.metadata]).toEqual([contentsOf(weights), metadata]);
    }
  }
});
