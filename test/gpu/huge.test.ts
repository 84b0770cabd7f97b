// Offsets that need 64 bits, on a card with the memory for them.
import { describe, expect, test } from "vitest";
import * as sw from "../../src/index.ts";
import { canOpen } from "../support/gpu.ts";
import { range } from "../support/reference/indexing.ts";

const hasCard = await canOpen("cuda");
const on = { device: "cuda" };
const inScope =
  (body) =>
  (...args) =>
    sw.scope(() => void body(...args));

describe.runIf(hasCard && sw.memoryStats("cuda").heapLimit > 70 * 2 ** 30)("past 2^32 elements", () => {
  const LENGTH = 2 ** 32 + 2 ** 20 + 1;
  const PLACES = [0, 2 ** 31 - 1, 2 ** 31, 2 ** 32 - 1, 2 ** 32, LENGTH - 1];
  const bytes = { dtype: "uint8", ...on };

  test(
    "scans",
    inScope(() => {
      const x = sw.ones([LENGTH], bytes);
      sw.scope(() => expect(x.cumsum(0).get(PLACES).toArray()).toEqual(PLACES.map((place) => place + 1)));
      sw.scope(() =>
        expect(
          x
            .set(2 ** 32, 2)
            .cummax(0)
            .indices.get(PLACES)
            .toArray(),
        ).toEqual(PLACES.with(-1, 2 ** 32)),
      );
      const pairs = sw.ones([70_000, 2, 32_768], bytes).cumsum_(1);
      expect([0, 1].map((row) => pairs.get(":", row).contiguous().get([0, -1], -1).toArray())).toEqual([
        [1, 1],
        [2, 2],
      ]);
    }),
  );

  test(
    "indices and masks",
    inScope(() => {
      const x = sw.zeros([LENGTH], bytes).put_(PLACES, [1, 2, 3, 4, 5, 6]);
      expect(x.nonzero().flatten().toArray()).toEqual(PLACES);
      expect(
        x
          .flip([0])
          .maskedSelect(x.flip([0]).to("bool"))
          .toArray(),
      ).toEqual([6, 5, 4, 3, 2, 1]);
      const many = range(100).flatMap(() => PLACES);
      expect(
        x
          .put_(
            many,
            many.map(() => 1),
            { accumulate: true },
          )
          .get(PLACES)
          .toArray(),
      ).toEqual([101, 102, 103, 104, 105, 106]);
      expect(x.fill_(1).countNonzero().item()).toBe(LENGTH);
      expect(() => x.get([LENGTH]).toArray()).toThrow(sw.IndexError);
    }),
  );

  test("a full card gives an error that names the remedy, and works again afterwards", () => {
    const fill = () => {
      for (;;) sw.zeros([2 ** 30], on);
    };
    expect(() => sw.scope(fill)).toThrow(/dispose\(\) or scope\(\)/);
    sw.scope(() =>
      expect(
        sw
          .ones([2 ** 33], on)
          .get(-1)
          .item(),
      ).toBe(1),
    );
  });
});
