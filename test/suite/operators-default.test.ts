// Every operator against the reference under the default thresholds, with sizes on both sides of them.
import { beforeAll, describe, test } from "vitest";
import { CHECKS } from "../support/checks/index.ts";
import { forAllDraws } from "../support/draw.ts";
import { useEngine } from "../support/engine.ts";

beforeAll(() => useEngine(2));

describe.each([
  { runs: 60, mostElements: 200 },
  { runs: 6, mostElements: 70_000 },
])("up to $mostElements elements", (settings) => {
  test.each(Object.keys(CHECKS))("%s", (name) => forAllDraws(settings, CHECKS[name]));
});
