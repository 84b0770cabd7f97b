/** A transformer's key-value cache during beam search. Each step reorders the beams and writes one more slot. */
import * as sw from "stridewise";

export class BeamCache {
  /** [beams, heads, slots, features] */
  readonly entries: sw.Tensor<"float32">;
  length = 0;

  constructor(shape: readonly number[]) {
    this.entries = sw.zeros(shape);
  }

  /** Each beam carries on from its parent. `newest` is [beams, heads, features]. */
  advance(parents: Int32Array, newest: Float32Array): void {
    sw.scope(() => {
      const filled = this.entries.get(":", ":", sw.slice(0, this.length));
      const moved = [...parents.keys()].filter((beam) => parents[beam] !== beam);
      filled.set(moved, filled.get(moved.map((beam) => parents[beam])));
      const slot = this.entries.get(":", ":", this.length);
      slot.copy_(sw.tensor(newest, { shape: slot.shape }));
    });
    this.length++;
  }

  /** What every beam holds at one position. */
  read(position: number): Float32Array {
    return this.entries.get(":", ":", position).toTypedArray();
  }
}

export function show(): void {
  const cache = new BeamCache([3, 1, 4, 1]);
  cache.advance(Int32Array.of(0, 1, 2), Float32Array.of(10, 20, 30));
  cache.advance(Int32Array.of(1, 1, 0), Float32Array.of(11, 21, 31));
  cache.advance(Int32Array.of(2, 0, 0), Float32Array.of(12, 22, 32));
  console.log("A key-value cache of three beams, after three steps");
  console.log(`  ${JSON.stringify(cache.entries.squeeze().toArray())}`);
}
