import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Allocator } from "../../src/devices/cpu/memory/allocator.ts";

const [FIRST, SIZE] = [1024, 2 ** 16];

test("blocks never overlap, a request fails only if no gap fits it, and freed blocks merge again", async () => {
  const steps = fc.array(fc.tuple(fc.boolean(), fc.nat(20_000)), { minLength: 50, maxLength: 200 });
  const property = fc.property(steps, (actions) => {
    const allocator = new Allocator(FIRST);
    allocator.extend(SIZE / 2);
    allocator.extend(SIZE / 2);
    const live = [];
    for (const [frees, number] of actions) {
      const sorted = live.toSorted((a, b) => a.address - b.address);
      const ends = [FIRST, ...sorted.map(({ address, size }) => address + 64 * size)];
      const gaps = ends.map((end, i) => (sorted[i]?.address ?? FIRST + SIZE) - end);
      expect(Math.min(...gaps)).toBeGreaterThanOrEqual(0);
      if (frees && live.length > 0) allocator.release(live.splice(number % live.length, 1)[0]);
      else {
        const block = allocator.allocate(number);
        expect(block !== undefined).toBe(Math.max(...gaps) >= Math.max(number, 1));
        if (block) live.push(block);
      }
    }
    for (const block of live) allocator.release(block);
    expect(allocator.allocate(SIZE)?.address).toBe(FIRST);
  });
  await fc.assert(property, { seed: 1 });
});
