// Indices that pick the same columns in every row, against the same call on whole rows of a row-major copy.
import { beforeAll, describe, expect, test } from "vitest";
import * as sw from "../../src/index.ts";
import { expectSameBytes, seededRandom } from "../support/draw.ts";
import { TINY_THRESHOLDS, useEngine } from "../support/engine.ts";
import { drawValues, generated } from "../support/generated.ts";

const LAYOUTS = [
  { name: "a few columns", shape: [301, 5], picks: 3, isTransposed: false },
  { name: "a few columns, transposed", shape: [301, 5], picks: 7, isTransposed: true },
  { name: "many columns, transposed", shape: [71, 30], picks: 45, isTransposed: true },
  { name: "planes, transposed", shape: [37, 3, 12], picks: 19, isTransposed: true },
];

const CALLS = {
  indexSelect: (x, dim, index) => x.indexSelect(dim, index),
  indexCopy_: (x, dim, index, source) => x.indexCopy_(dim, index, source),
  indexAdd_: (x, dim, index, source) => x.indexAdd_(dim, index, source, { alpha: 2 }),
};

const swapEnds = (x) => x.transpose(0, -1);

describe.each([
  { setting: "default thresholds", thresholds: {} },
  { setting: "tiny thresholds", thresholds: TINY_THRESHOLDS },
])("$setting", ({ thresholds }) => {
  beforeAll(() => useEngine(2, thresholds));

  describe.each(LAYOUTS)("$name", ({ shape, picks, isTransposed }) => {
    const random = seededRandom(1);
    const drawTable = (dtype) =>
      isTransposed ? swapEnds(drawValues({ random }, shape.toReversed(), dtype)) : drawValues({ random }, shape, dtype);
    const index = generated(Int32Array, [picks], () => random() * shape.at(-1));

    test.each(Object.keys(CALLS))("%s", (name) => {
      for (const dtype of ["int8", "float16", "float32", "int64", "complex128"]) {
        const [x, source] = [drawTable(dtype), drawValues({ random }, shape.with(-1, picks), dtype)];
        const [rows, sourceRows] = [x, source].map((table) => swapEnds(table).contiguous().clone());
        const expected = swapEnds(CALLS[name](rows, 0, index, sourceRows));
        const kernels = sw.showKernels(() => expectSameBytes(CALLS[name](x, -1, index, source), expected));
        expect(kernels.map((kernel) => kernel.name)).toContain("bands");
      }
    });

    test("a subscript counts from the end, and refuses an index past it", () => {
      const x = drawTable("float32");
      expectSameBytes(x.get("...", index.sub(shape.at(-1))), x.get("...", index));
      expect(() => x.get("...", index.clone().set(-1, shape.at(-1)))).toThrow(sw.IndexError);
    });
  });
});
