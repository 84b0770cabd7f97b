import type * as sw from "stridewise";
import type { Random } from "../random.ts";

type Index = sw.Tensor<"int64" | "int32">;
type Shape = readonly number[];

/** One draw of everything that operators have in common. */
export class Draw {
  readonly random: Random;
  readonly shape: Shape;
  readonly dim: number;
  readonly notes: string[] = [];

  constructor(random: Random) {
    this.random = random;
    const numel = 2 ** ((random.device === "cpu" ? 10 : 13) + 12 * random.next());
    const rank = random.pick([1, 2, 2, 2, 3, 3, 4]);
    const inner = rank === 1 ? undefined : random.pick([1, 2, 3, 7, 64, undefined, undefined]);
    const weights = Array.from({ length: inner === undefined ? rank : rank - 1 }, () => 0.2 + random.next());
    const total = weights.reduce((a, b) => a + b);
    const sizes = weights.map((weight) => Math.round((numel / (inner ?? 1)) ** (weight / total)) | 1);
    this.shape = inner === undefined ? sizes : [...sizes, inner];
    this.dim = random.below(rank);
  }

  get size(): number {
    return this.shape[this.dim];
  }

  /** Makes a tensor of `shape` that is contiguous, transposed or stepped. */
  laidOut<D extends sw.DType>(name: string, shape: Shape, make: (shape: Shape) => sw.Tensor<D>): sw.Tensor<D> {
    const last = shape.length - 1;
    const layout = this.random.pick(
      name === "x" ? ["", "", "", "transposed", "stepped"] : ["", "", "", "", "", "", "transposed", "stepped"],
    );
    if (layout === "" || (layout === "transposed" && last === 0)) return make(shape);
    this.notes.push(`${name} ${layout}`);
    if (layout === "stepped") return make(shape.with(last, 2 * shape[last])).get("...", "::2");
    return make(shape.with(0, shape[last]).with(last, shape[0])).transpose(0, last);
  }

  values(name: string, dtype: sw.DType, shape: Shape = this.shape, isFactor = false): sw.Tensor {
    const isFloat = /float|complex/.test(dtype);
    const [low, high] = isFloat ? (isFactor ? [0.999, 1.001] : [-1, 1]) : [0, 100];
    return this.laidOut(
      name,
      shape,
      (full) =>
        (dtype === "bool" ? this.random.mask(full, 0.5) : this.random.floats(full, low, high).to(dtype)) as sw.Tensor,
    );
  }

  input(dtypes: readonly sw.DType[], isFactor = false): sw.Tensor {
    const dtype = this.random.pick(dtypes);
    this.notes.push(`${dtype} [${this.shape}] dim ${this.dim}`);
    return this.values("x", dtype, this.shape, isFactor);
  }

  index(shape: Shape, size: number): Index {
    const isSkewed = this.random.next() < 0.3;
    if (isSkewed) this.notes.push("skewed");
    return this.random.index(shape, size, isSkewed);
  }

  /** A list of slices along `dim`. */
  list(): Index {
    return this.index([Math.ceil(this.size * this.random.pick([0.25, 1, 1, 2]))], this.size);
  }

  /** An index for `gather` or `scatter`: one for each element, or one for each slice, expanded. */
  elementIndex(): Index {
    const { shape, dim, size } = this;
    if (shape.length === 1 || this.random.next() < 0.6)
      return this.laidOut("index", shape, (full) => this.index(full, size));
    this.notes.push("index expanded");
    return this.index(
      shape.map((length, other) => (other === dim ? length : 1)),
      size,
    ).expand(shape);
  }

  mask(shape: Shape = this.shape, mayBroadcast = true): sw.Tensor<"bool"> {
    const density = this.random.pick([0.01, 0.1, 0.5, 0.9]);
    const broadcasts = mayBroadcast && shape.length > 1 && this.random.next() < 0.3;
    this.notes.push(`${100 * density}%${broadcasts ? " broadcast" : ""}`);
    return this.laidOut("mask", broadcasts ? shape.with(this.dim, 1) : shape, (full) =>
      this.random.mask(full, density),
    );
  }

  /** Python's subscript for indexing `dim` by `name`, and our items for the same. */
  subscript(name: string): { text: string; before: string[] } {
    const before = new Array<string>(this.dim).fill(":");
    return { text: `x[${[...before, name].join(", ")}]`, before };
  }
}
