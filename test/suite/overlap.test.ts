import * as fc from "fast-check";
import { expect, test } from "vitest";
import { widthOf } from "../../src/core/dtype.ts";
import { overlap, selfOverlap } from "../../src/core/overlap.ts";
import { View } from "../../src/core/view.ts";
import * as sw from "../../src/index.ts";
import { build, range } from "../support/reference/indexing.ts";

const views = fc
  .tuple(
    fc.constantFrom("uint8", "int16", "float32"),
    fc.array(fc.tuple(fc.nat(4), fc.integer({ min: -12, max: 12 })), { maxLength: 3 }),
    fc.nat(20),
  )
  .map(
    ([dtype, dims, offset]) =>
      new View(
        undefined,
        dtype,
        dims.map(([size]) => size),
        dims.map(([, stride]) => stride),
        offset,
      ),
  );

function bytesOf({ dtype, shape, strides, offset }, shift = 0) {
  const cells = build("", shape, (where) => where.reduce((cell, i, dim) => cell + i * strides[dim], offset)).data;
  return cells.flatMap((cell) => range(widthOf(dtype)).map((byte) => shift + cell * widthOf(dtype) + byte));
}

const answer = (found) => (found ? "yes" : "no");

test("two views overlap just if they share a byte", async () => {
  const property = fc.property(views, views, fc.nat(8), (a, b, shift) => {
    expect(overlap(a, b, shift)).toBe(answer(bytesOf(a).some((byte) => bytesOf(b, shift).includes(byte))));
  });
  await fc.assert(property, { seed: 1, numRuns: 3000 });
});

test("a view overlaps itself just if it names a byte twice", async () => {
  const property = fc.property(views, (view) => {
    expect(selfOverlap(view)).toBe(answer(new Set(bytesOf(view)).size < bytesOf(view).length));
  });
  await fc.assert(property, { seed: 1, numRuns: 3000 });
});

test("disjoint views of one storage just work, and the very same view may be input and output", () => {
  const x = sw.arange(8).view([2, 4]);
  x.get(":", "::2").cumsum(1, { out: x.get(":", "1::2") });
  expect(x.toArray()).toEqual([
    [0, 0, 2, 2],
    [4, 4, 6, 10],
  ]);
  expect(sw.where([true, false, true, false], x, -1, { out: x }).get(0).toArray()).toEqual([0, -1, 2, -1]);
  expect(
    x
      .cummin(1, { out: { values: x, indices: sw.zeros([2, 4], { dtype: "int64" }) } })
      .indices.get(0)
      .toArray(),
  ).toEqual([0, 1, 1, 3]);
});

test("a cached plan is not reused for views that overlap differently", () => {
  const x = sw.arange(8);
  x.get(":4").cumsum(0, { out: x.get("4:") });
  expect(() => x.get(":4").cumsum(0, { out: x.get("3:7") })).toThrow(sw.OverlapError);
});

test("when the test runs out of budget, the input is copied", () => {
  const x = sw.arange(2 ** 24, { dtype: "int32" });
  const shape = Array(17).fill(2);
  // Modulo 64, one view's elements lie from 0 to 17 and the other's from 32 to 49, but no search can see that.
  const destination = x.asStrided(
    shape,
    shape.map((_, dim) => 64 * 2 ** dim + 1),
    0,
  );
  const source = x.asStrided(
    shape,
    shape.map((_, dim) => 64 * (3000 + 37 * dim * dim) + 1),
    64 * 20_000 + 32,
  );
  const form = ({ strides, storageOffset }) => new View(undefined, "int32", shape, strides, storageOffset);
  expect(overlap(form(destination), form(source), 0)).toBe("undecided");
  const expected = source.cumsum(0, { dtype: "int32" }).toBytes();
  expect(Buffer.compare(source.cumsum(0, { out: destination }).toBytes(), expected)).toBe(0);
});
