// Every operator with all its tensors above 2 GiB, where an address read as signed is negative.
import { beforeAll, expect, test } from "vitest";
import { cpu } from "../../src/devices/cpu/device.ts";
import * as sw from "../../src/index.ts";
import { CHECKS } from "../support/checks/index.ts";
import { forAllDraws } from "../support/draw.ts";
import { TINY_THRESHOLDS, useEngine } from "../support/engine.ts";

beforeAll(async () => {
  await useEngine(2, TINY_THRESHOLDS);
  // Taken behind the heap's back, so that it is never evicted.
  const { arena } = cpu().runtime;
  arena.allocate(arena.capacity - 2 ** 26);
});

test("the tensors do lie near the top of memory", () => {
  expect(sw.zeros([1]).borrow(({ byteOffset }) => byteOffset)).toBeGreaterThan(2 ** 32 - 2 ** 27);
});

test.each(Object.keys(CHECKS))("%s", (name) => forAllDraws({ runs: 40, mostElements: 900 }, CHECKS[name]));
