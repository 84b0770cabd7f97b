import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import { expect, test } from "vitest";

const LAYERS = ["index.ts", "io", "tensor", "grad", "ops", "devices", "kernel", "core"];

const depthOf = (path) => LAYERS.indexOf(path.split(sep)[0]);

const imports = readdirSync("src", { recursive: true })
  .filter((file) => file.endsWith(".ts"))
  .flatMap((file) =>
    [...readFileSync(join("src", file), "utf8").matchAll(/ from "(\.[^"]+)"/g)].map(([, path]) => [
      file,
      join(dirname(file), path),
    ]),
  );

test("imports point one way", () => {
  expect(imports.length).toBeGreaterThan(100);
  expect(imports.filter(([from, to]) => depthOf(from) < 0 || depthOf(to) < depthOf(from))).toEqual([]);
});

test("operators and gradients know no particular device", () => {
  expect(imports.filter(([from, to]) => /^(ops|grad)/.test(from) && /cpu|gpu|cuda/.test(to))).toEqual([]);
});
