// Every operator against the reference, on a real card or a software adapter.
import { beforeAll, describe, test } from "vitest";
import { CHECKS } from "../support/checks/index.ts";
import { forAllDraws } from "../support/draw.ts";
import { canOpen, GPU_SETTINGS, isSoftware, useGpu } from "../support/gpu.ts";

for (const device of ["cuda", "webgpu"]) {
  describe.runIf(await canOpen(device)).each(GPU_SETTINGS)(`${device}, $name`, ({ thresholds, runs }) => {
    // A software adapter takes long to compile each kernel.
    const share = isSoftware(device) ? 1 / 5 : 1;
    const settings = {
      runs: Math.ceil(share * runs),
      mostElements: thresholds.fullGrid ? 4000 : share * 200_000,
      device,
    };
    beforeAll(() => useGpu(device, thresholds));
    test.each(Object.keys(CHECKS))("%s", (name) => forAllDraws(settings, CHECKS[name]));
  });
}
