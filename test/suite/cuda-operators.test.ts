// Every operator against the reference, on a simulated card. test/gpu has the same on a real one.
import { beforeAll, describe, test, vi } from "vitest";
import { CHECKS } from "../support/checks/index.ts";
import { forAllDraws } from "../support/draw.ts";
import { GPU_SETTINGS, useGpu } from "../support/gpu.ts";

vi.mock("koffi", () => import("../support/card/driver.ts"));

describe.each(GPU_SETTINGS)("$name", ({ thresholds, runs }) => {
  beforeAll(() => useGpu("cuda", thresholds));
  test.each(Object.keys(CHECKS))("%s", (name) =>
    forAllDraws({ runs, mostElements: 1500, device: "cuda" }, CHECKS[name]),
  );
});
