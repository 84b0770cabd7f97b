// NVIDIA's assembler checks the PTX of every family of kernels. It needs no card.
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { card } from "../support/card/driver.ts";
import { CHECKS } from "../support/checks/index.ts";
import { forAllDraws } from "../support/draw.ts";
import { GPU_SETTINGS, useGpu } from "../support/gpu.ts";

vi.mock("koffi", () => import("../support/card/driver.ts"));

const FAMILIES =
  "applyRuns check claim compact count countDigits gather listPlaces map scan scanLines scatter search sort".split(" ");
const hasAssembler = spawnSync("ptxas", ["--version"]).status === 0;

test.runIf(hasAssembler)("ptxas accepts every kernel", async () => {
  for (const { thresholds } of GPU_SETTINGS) {
    await useGpu("cuda", thresholds);
    for (const check of Object.values(CHECKS))
      await forAllDraws({ runs: 4, mostElements: 1500, device: "cuda" }, check);
  }
  expect([...new Set(card.modules.map((text) => /\.entry (\w+)/.exec(text)[1]))].sort()).toEqual(FAMILIES);

  const folder = mkdtempSync(join(tmpdir(), "stridewise-ptx-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const text of card.modules) {
    writeFileSync(join(folder, "kernel.ptx"), text);
    const { status, stderr } = spawnSync("ptxas", ["-arch=sm_90", "-O1", "kernel.ptx"], {
      cwd: folder,
      encoding: "utf8",
    });
    expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
  }
});
