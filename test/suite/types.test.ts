// What a TypeScript user sees of the built package.
import { spawnSync } from "node:child_process";
import { mkdirSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { emptyProject } from "../support/project.ts";

const PROGRAM = `
import * as sw from "stridewise";
const is = <D extends sw.DType>(_dtype: D, _tensor: sw.Tensor<NoInfer<D>>) => {};

const x = sw.tensor(new Float32Array(24), { shape: [2, 3, 4] });
is("float32", x.get(0, "1:", [3, 0]).cumsum(0));
is("float32", sw.tensor([[1, 2]]));
is("float32", sw.tensor([]));
is("bool", sw.tensor([true]));
is("int16", sw.tensor(new Int16Array(1)));
is("float16", sw.tensor([1], { dtype: "float16" }));
is("float16", sw.tensor(new Float16Array(1)));
is("int64", sw.full([1], 1n));
is("int64", x.nonzero());
is("int64", x.to("uint8").cumsum(0));
is("float64", x.cumsum(0, { dtype: "float64" }));
is("int64", x.cummax(0).indices);
is("float32", sw.where([true], x, 0));
is("float32", sw.backward.gather(x, x, 0, sw.arange(1))[0]);
is("float32", x.mul(0.5).add(x).sub([1, 2]).clamp({ min: 0 }).softmax(0).sum());
is("int64", sw.arange(3).mul(2).add(1n));
is("float32", sw.arange(3).div(2));
is("float32", sw.arange(3).add(x));
is("bool", x.gt(0).any());
is("float32", x.to("complex64").abs());
is("float32", sw.cat([x, x]));
is("float32", sw.where([true], x, x).linearScan(0, 0.9));
is("int16", sw.tensor({ data: new Int16Array(1), shape: [1], stride: [1], offset: 0 }));
x.get(x.argsort().sub(1));
x.scan(0, sw.defineScan({ identity: 0, combine: (a, b) => a.add(b) }));
sw.defineScan({ identity: [0, 0], lift: (v) => [v, 1], combine: (a, b) => [a[0].add(b[0]), b[1]], finish: ([v]) => v });
// @ts-expect-error a fraction makes a float of an index
x.get(sw.arange(3).mul(0.5));
const bigints: BigInt64Array = sw.arange(2).toTypedArray();
const flag: boolean = sw.tensor(true).item();
const anyTensor: sw.Tensor = x.set("...", [true, false, false, true], 7);
using sums = x.cumsum(1);

// @ts-expect-error a float tensor is no index
x.indexSelect(0, x);
// @ts-expect-error nor is it a subscript
x.get(x);
// @ts-expect-error nor a mask
x.maskedSelect(x);
// @ts-expect-error a source has the destination's dtype
x.indexAdd(0, [0], x.to("float64"));
// @ts-expect-error the dtype is tracked
is("float64", x);
// @ts-expect-error options are known
x.cumsum(0, { dtpye: "float64" });
`;

test("types carry the dtype", () => {
  const project = emptyProject();
  onTestFinished(project.remove);
  mkdirSync(join(project.folder, "node_modules"));
  symlinkSync(resolve("."), join(project.folder, "node_modules/stridewise"), "junction");
  project.write("user.ts", PROGRAM);
  // An older target than ours, so that the package must bring the libraries that its types need.
  const options = ["--strict", "--noEmit", "--target", "es2022", "--module", "nodenext", "user.ts"];
  const tsc = resolve("node_modules/@typescript/native/bin/tsc");
  const { stdout, status } = spawnSync(process.execPath, [tsc, ...options], { cwd: project.folder, encoding: "utf8" });
  expect({ stdout, status }).toEqual({ stdout: "", status: 0 });
});
