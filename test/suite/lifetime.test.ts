// Owners, views, scopes and borrowing.
import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { tuning } from "../../src/devices/tuning.ts";
import * as sw from "../../src/index.ts";

let start;
beforeEach(() => {
  start = sw.memoryStats().storages;
});
afterEach(() => sw.configure({ heapBudget: tuning.heapBudget }));

const held = () => sw.memoryStats().storages - start;
const expectDisposed = (tensor) => expect(() => tensor.toArray()).toThrow(sw.DisposedError);

/** Makes garbage until the heap has moved out all that may be moved. */
function evictAll() {
  sw.configure({ heapBudget: 0 });
  for (let i = 0; i < 50; i++) sw.zeros([4096]);
}

describe("dispose", () => {
  test("an owner frees its storage however many views were made, and ends them", () => {
    const x = sw.ones([2, 2]);
    const views = [x.get(0), x.get(0).unsqueeze(0), x.transpose(0, 1)];
    x.dispose();
    x.dispose();
    expect(held()).toBe(0);
    for (const tensor of [x, ...views]) expectDisposed(tensor);
  });

  test("a view ends only itself", () => {
    const x = sw.ones([2, 2]);
    const row = x.get(0);
    const cell = row.get(0);
    row.dispose();
    expectDisposed(row);
    expect([cell.item(), x.get(0).toArray()]).toEqual([1, [1, 1]]);
  });

  test.each([(x) => x.reshape([4]), (x) => x.flatten(), (x) => x.get(":").contiguous(), (x) => x.to("float32")])(
    "%s gives an owner",
    (share) => {
      const x = sw.ones([2, 2]);
      const shared = share(x);
      x.dispose();
      x.dispose();
      expect([held(), shared.countNonzero().item()]).toEqual([1, 4]);
      shared.dispose();
      expect(held()).toBe(1);
    },
  );

  test("a disposed tensor is refused in every place that takes one", () => {
    const [x, dead, deadIndex, deadMask] = [sw.ones([1]), sw.ones([1]), sw.arange(1), sw.tensor([true])];
    for (const tensor of [dead, deadIndex, deadMask]) tensor.dispose();
    const calls = [
      () => dead.get(0),
      () => x.get(deadIndex),
      () => x.maskedSelect(deadMask),
      () => x.copy_(dead),
      () => x.put([0], dead),
      () => x.cumsum(0, { out: dead }),
      () => sw.where([true], x, dead),
      () => sw.tensor(dead),
      () => dead.borrow(() => 0),
      () => dead.keep(),
    ];
    for (const call of calls) expect(call).toThrow(sw.DisposedError);
  });

  test("the vectors of nonzero are owners each", () => {
    const [rows, columns] = sw.scope(() => sw.tensor([[0, 1]]).nonzero({ asTuple: true }));
    rows.dispose();
    expect(columns.toArray()).toEqual([1]);
    columns.dispose();
    expect(held()).toBe(0);
  });

  test("plain arguments leave nothing behind", () => {
    using x = sw.zeros([3], { dtype: "float16" });
    x.set([0, 1], [1, 2]).indexAdd_(0, Int8Array.of(0), [1], { alpha: 2 }).maskedFill_([false, false, true], 5);
    expect([x.toArray(), held()]).toEqual([[3, 2, 5], 1]);
  });
});

describe("scope", () => {
  test("keeps what is returned, what lies behind it, and what is marked", () => {
    let [dropped, droppedView, kept] = [];
    const outside = sw.ones([2]);
    const result = sw.scope(() => {
      [dropped, droppedView, kept] = [sw.ones([1]), outside.get(0), sw.ones([2]).get(0).keep()];
      const nested = { list: [sw.arange(3).get(1)], map: new Map([["a", sw.ones([1])]]), outside };
      return Object.assign(nested, { cycle: nested });
    });
    expectDisposed(dropped);
    expectDisposed(droppedView);
    expect([result.list[0].item(), result.map.get("a").item(), kept.item(), held()]).toEqual([1, 1, 1, 4]);
  });

  test("hands what it returns to the scope around it", () => {
    let inner;
    sw.scope(() => {
      inner = sw.scope(() => sw.ones([1]));
      expect(inner.item()).toBe(1);
    });
    expectDisposed(inner);
    inner.dispose();
    expect(held()).toBe(0);
  });

  test("frees on a throw, and counts an early dispose once", () => {
    const x = sw.ones([2]);
    const fail = () => {
      x.flatten().dispose();
      x.flatten().cumsum(0);
      throw new RangeError("mine");
    };
    expect(() => sw.scope(fail)).toThrow(new RangeError("mine"));
    expect([x.toArray(), held()]).toEqual([[1, 1], 1]);
  });

  test("refuses an async function without running it, and a promise", () => {
    expect(() => sw.scope(async () => sw.ones([1]).keep())).toThrow(sw.ArgumentError);
    expect(() => sw.scope(() => Promise.resolve(sw.ones([1])))).toThrow(sw.ArgumentError);
    expect(held()).toBe(0);
  });

  test("ends even the tensors that were moved out of the heap", () => {
    let dropped;
    const returned = sw.scope(() => {
      dropped = sw.ones([8]);
      const values = sw.arange(8);
      evictAll();
      return values;
    });
    expectDisposed(dropped);
    expect(returned.get(-1).item()).toBe(7);
  });
});

describe("borrow", () => {
  test("the memory stays put while the heap grows and evicts", () => {
    const x = sw.arange(4, { dtype: "int32" });
    x.get("1:").borrow((elements) => {
      evictAll();
      sw.zeros([2 ** 24]).dispose();
      elements[0] += x.get(3).item();
    });
    expect(x.toArray()).toEqual([0, 4, 2, 3]);
  });

  test("disposing inside it takes effect at its end", () => {
    const x = sw.ones([4]);
    x.borrow((elements) => {
      x.dispose();
      using other = sw.zeros([4]);
      expect([...elements]).toEqual([1, 1, 1, 1]);
      elements.fill(9);
      expect(other.toArray()).toEqual([0, 0, 0, 0]);
    });
    expect(held()).toBe(0);
  });

  test("a throw passes through, and releases the memory", () => {
    const x = sw.ones([4]);
    expect(() => x.borrow(() => JSON.parse("{"))).toThrow(SyntaxError);
    x.dispose();
    expect(held()).toBe(0);
  });

  test("refuses gaps and async callbacks", () => {
    expect(() =>
      sw
        .ones([4])
        .get("::2")
        .borrow(() => 0),
    ).toThrow(sw.ShapeError);
    expect(() => sw.ones([4]).borrow(async () => 0)).toThrow(sw.ArgumentError);
  });
});

describe("eviction", () => {
  test("keeps values and aliasing, through writes in place", () => {
    const x = sw.arange(6).view([2, 3]);
    const [column, shared] = [x.get(":", 1), x.flatten()];
    const { returns } = sw.memoryStats();
    evictAll();
    column.cumsum_(0);
    evictAll();
    expect(shared.toArray()).toEqual([0, 1, 2, 3, 5, 5]);
    expect(sw.memoryStats().returns - returns).toBeGreaterThan(0);
  });

  test("stops once the heap has learnt a working set larger than its budget", () => {
    sw.configure({ heapBudget: 2 ** 16 });
    const step = () => sw.scope(() => void Array.from({ length: 30 }, () => sw.ones([4096])).map((x) => x.cumsum_(0)));
    for (let i = 0; i < 5; i++) step();
    const { evictions } = sw.memoryStats();
    for (let i = 0; i < 5; i++) step();
    expect(sw.memoryStats().evictions).toBe(evictions);
  });

  test("stops for a scope whose intermediate results are never read again", () => {
    sw.configure({ heapBudget: 2 ** 16 });
    const step = () => sw.scope(() => void Array.from({ length: 30 }, () => sw.ones([4096])));
    for (let i = 0; i < 5; i++) step();
    const { evictions } = sw.memoryStats();
    step();
    expect(sw.memoryStats().evictions).toBe(evictions);
  });

  test("bounds the number of tiny storages, not only their bytes", () => {
    sw.configure({ heapBudget: 2 ** 17 });
    for (let i = 0; i < 20_000; i++) sw.tensor(i);
    expect(sw.memoryStats().storages).toBeLessThan(2000);
  });
});
