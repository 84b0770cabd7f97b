// Every operator against the reference, with thresholds so low that small tensors take every tiled and threaded path.
import { beforeAll, test } from "vitest";
import { CHECKS } from "../support/checks/index.ts";
import { forAllDraws } from "../support/draw.ts";
import { TINY_THRESHOLDS, useEngine } from "../support/engine.ts";

beforeAll(() => useEngine(2, TINY_THRESHOLDS));

test.each(Object.keys(CHECKS))("%s", (name) => forAllDraws({ runs: 120, mostElements: 900 }, CHECKS[name]));
