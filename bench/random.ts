import * as sw from "stridewise";
import { seededRandom } from "../examples/random.ts";

type Shape = readonly number[];

export const numelOf = (shape: Shape): number => shape.reduce((a, b) => a * b, 1);

/** Seeded inputs. */
export class Random {
  /** From 0 up to 1. */
  readonly next: () => number;
  readonly device: sw.DeviceName;

  constructor(seed: number, device: sw.DeviceName = "cpu") {
    this.device = device;
    this.next = seededRandom(seed);
  }

  below(limit: number): number {
    return Math.floor(this.next() * limit);
  }

  pick<Choice>(choices: readonly Choice[]): Choice {
    return choices[this.below(choices.length)];
  }

  floats(shape: Shape, low = -1, high = 1): sw.Tensor<"float32"> {
    const values = new Float32Array(numelOf(shape));
    for (let i = 0; i < values.length; i++) values[i] = low + (high - low) * this.next();
    return sw.tensor(values, { shape, device: this.device });
  }

  mask(shape: Shape, density: number): sw.Tensor<"bool"> {
    const bytes = new Uint8Array(numelOf(shape));
    for (let i = 0; i < bytes.length; i++) bytes[i] = this.next() < density ? 1 : 0;
    return sw.fromBytes(bytes, { dtype: "bool", shape, device: this.device });
  }

  /** Uniform, or if skewed, with place k drawn in proportion to about 1/k, as in Zipf's law. */
  index(shape: Shape, size: number, isSkewed = false): sw.Tensor<"int64"> {
    const values = new Int32Array(numelOf(shape));
    for (let i = 0; i < values.length; i++)
      values[i] = isSkewed ? Math.floor((size + 1) ** this.next()) - 1 : this.below(size);
    return sw.tensor(values, { shape, dtype: "int64", device: this.device });
  }

  /** Each run along the last dimension is a permutation. */
  permutations(shape: Shape): sw.Tensor<"int64"> {
    const length = shape[shape.length - 1];
    const values = new Int32Array(numelOf(shape));
    for (let i = 0; i < values.length; i++) {
      const place = i % length;
      const other = i - this.below(place + 1);
      values[i] = values[other];
      values[other] = place;
    }
    return sw.tensor(values, { shape, dtype: "int64", device: this.device });
  }
}
