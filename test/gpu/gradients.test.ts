// Every gradient in float32 against the CPU's, which finite differences check.
import { beforeAll, describe, test } from "vitest";
import * as sw from "../../src/index.ts";
import { expectSame, forAllDraws } from "../support/draw.ts";
import { canOpen, isSoftware, useGpu } from "../support/gpu.ts";
import { CALLS, forward, Variable } from "../support/gradient-calls.ts";
import { build } from "../support/reference/indexing.ts";

function movedTo(device, arg) {
  if (arg instanceof sw.Tensor) return arg.to(device);
  return Array.isArray(arg) ? arg.map((entry) => movedTo(device, entry)) : arg;
}

for (const device of ["cuda", "webgpu"]) {
  describe.runIf(await canOpen(device))(device, () => {
    beforeAll(() => useGpu(device));
    test.each(Object.keys(CALLS))("%s", (name) =>
      forAllDraws({ runs: isSoftware(device) ? 4 : 12, mostElements: 300, device }, (draw) => {
        draw.device = "cpu";
        const near1 = (shape) => draw.place(build("float32", shape, () => 0.9 + draw.random() / 5));
        const args = CALLS[name](draw, false).map((arg) => (arg instanceof Variable ? near1(arg.shape) : arg));
        const all = [near1(forward(name, args).shape), ...args];
        const actual = sw.backward[name](...movedTo(device, all));
        for (const [i, expected] of sw.backward[name](...all).entries())
          if (expected)
            expectSame(
              actual[i],
              { dtype: "float32", shape: expected.shape, data: [...expected.toTypedArray()] },
              2e-5,
            );
      }),
    );
  });
}
