// The package as npm delivers it, in Node.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { emptyProject, run } from "../support/project.ts";

const PROGRAM = `
  import * as sw from "stridewise";
  import { readNpz, writeNpz } from "stridewise/io";
  const x = sw.ones([2 ** 20]);
  while (sw.info().workersStarted < sw.info().threads - 1) await new Promise((resolve) => setTimeout(resolve, 5));
  const last = readNpz(writeNpz({ sums: x.cumsum(0) })).tensors.get("sums").get(-1).item();
  console.log(last, await sw.init("webgpu").catch((error) => error.message));`;

function newProject() {
  const project = emptyProject();
  onTestFinished(project.remove);
  return project;
}

test.each([
  ["npm pack", (project) => project.pack()],
  ["a git URL", () => `git+${pathToFileURL(process.cwd())}`],
])("installed from %s, it runs", (_, sourceFor) => {
  const project = newProject();
  project.install(sourceFor(project));
  project.write("main.js", PROGRAM);
  expect(run(process.execPath, ["main.js"], project.folder)).toMatch(/^1048576 init: .* run npm install webgpu\n$/);
  expect(existsSync(join(project.folder, "node_modules/stridewise/src"))).toBe(false);
});

test("publint and arethetypeswrong find nothing", () => {
  const archive = newProject().pack();
  expect(run("npx", ["publint", "--strict", archive])).toMatch(/All good/);
  // The worker's script is a file to serve, and not a module to import.
  expect(run("npx", ["attw", archive, "--profile", "esm-only", "--exclude-entrypoints", "worker.js"])).toMatch(
    /bundler.*🟢/,
  );
});
