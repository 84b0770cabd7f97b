/** Calls whose result's size depends on a mask, for a device that cannot be waited for. */
import type { Stored } from "../devices/device.ts";
import { clone } from "../ops/copies.ts";
import { countNonzero } from "../ops/reductions.ts";
import { call, callAsync } from "./checks.ts";

export interface Counting<Result> {
  readonly masks: readonly Stored[];
  /** All that `finish` reads. It is handed copies, since the program goes on meanwhile. */
  readonly operands: readonly Stored[];
  finish(counts: readonly number[], operands: readonly Stored[]): Result;
}

async function countOf(mask: Stored): Promise<number> {
  const { storage } = countNonzero(undefined, mask, [], false, undefined);
  return Number(new BigInt64Array((await (storage as Required<typeof storage>).fetch(0, 8)).buffer)[0]);
}

/** `begin` runs at once. It returns the result if it needs no count. */
export function afterCounting<Result>(
  name: string,
  begin: () => Counting<Result> | { result: Result },
): Promise<Result> {
  const held: Stored[] = [];
  const hold = (operand: Stored): void => {
    const copy = clone(operand.unexpand(), operand.dtype).expand(operand.shape);
    copy.storage.owners++;
    held.push(copy);
  };
  return callAsync(name, async () => {
    try {
      const [counting, pending] = call(name, () => {
        const begun = begin();
        if ("result" in begun) return [begun, []];
        for (const operand of begun.operands) hold(operand);
        return [begun, begun.masks.map(countOf)];
      });
      if ("result" in counting) return counting.result;
      const counts = await Promise.all(pending);
      return call(name, () => counting.finish(counts, held));
    } finally {
      for (const { storage } of held) if (--storage.owners === 0) storage.free();
    }
  });
}
