import { bitsOf, type DType } from "./dtype.ts";
import { formatList, ShapeError } from "./errors.ts";
import { contiguousStrides, numelOf, range, type Shape, type Strides, stridesInOrder } from "./shape.ts";

/**
 * A strided window on a storage, counted in elements. It never touches the storage, so the same restriding serves
 * real memory and the placeholders that plans are made from. Dimensions passed here are already in range.
 */
export class View<Storage> {
  constructor(
    readonly storage: Storage,
    readonly dtype: DType,
    readonly shape: Shape,
    readonly strides: Strides,
    readonly offset: number,
  ) {}

  get rank(): number {
    return this.shape.length;
  }

  get numel(): number {
    return numelOf(this.shape);
  }

  /** The offsets of the lowest and the highest element of a view that is not empty. */
  get span(): readonly [number, number] {
    let [low, high] = [this.offset, this.offset];
    this.strides.forEach((stride, dim) => {
      if (stride < 0) low += stride * (this.shape[dim] - 1);
      else high += stride * (this.shape[dim] - 1);
    });
    return [low, high];
  }

  /** The same elements, to be moved and not interpreted. */
  get bits(): View<Storage> {
    return this.retype(bitsOf(this.dtype));
  }

  /** Strides for a new tensor of this shape, in this view's order if it has no gaps, and row-major otherwise. */
  get denseStrides(): Strides {
    const order = range(this.rank).sort((a, b) => Math.abs(this.strides[b]) - Math.abs(this.strides[a]));
    const strides = stridesInOrder(this.shape, order);
    const isDense = this.shape.every((size, dim) => size === 1 || Math.abs(this.strides[dim]) === strides[dim]);
    return isDense && !this.isContiguous() ? strides : contiguousStrides(this.shape);
  }

  isContiguous(): boolean {
    for (let dim = this.rank - 1, expected = 1; dim >= 0; expected *= this.shape[dim--]) {
      if (this.shape[dim] !== 1 && this.strides[dim] !== expected) return this.numel === 0;
    }
    return true;
  }

  restride(shape: Shape, strides: Strides, offset: number = this.offset): View<Storage> {
    return new View(this.storage, this.dtype, shape, strides, offset);
  }

  /** `dtype` has the width of this view's own. */
  retype(dtype: DType): View<Storage> {
    return new View(this.storage, dtype, this.shape, this.strides, this.offset);
  }

  permute(dims: readonly number[]): View<Storage> {
    return this.restride(
      dims.map((dim) => this.shape[dim]),
      dims.map((dim) => this.strides[dim]),
    );
  }

  narrow(dim: number, start: number, length: number, step = 1): View<Storage> {
    const stride = this.strides[dim];
    const offset = length === 0 ? this.offset : this.offset + start * stride;
    return this.restride(this.shape.with(dim, length), this.strides.with(dim, stride * step || 0), offset);
  }

  /** The corner of this view that has the given shape. */
  crop(shape: Shape): View<Storage> {
    return this.restride(shape, this.strides);
  }

  reverse(dim: number): View<Storage> {
    return this.narrow(dim, this.shape[dim] - 1, this.shape[dim], -1);
  }

  select(dim: number, index: number): View<Storage> {
    const offset = this.offset + index * this.strides[dim];
    return this.restride(this.shape.toSpliced(dim, 1), this.strides.toSpliced(dim, 1), offset);
  }

  unsqueeze(dim: number): View<Storage> {
    const stride = dim < this.rank ? this.shape[dim] * this.strides[dim] || 0 : 1;
    return this.restride(this.shape.toSpliced(dim, 0, 1), this.strides.toSpliced(dim, 0, stride));
  }

  /** Operators along a dimension treat a 0-d tensor as a vector of one element. */
  atLeast1d(): View<Storage> {
    return this.rank === 0 ? this.unsqueeze(0) : this;
  }

  /** Broadcasts to `shape`. */
  expand(shape: Shape): View<Storage> {
    const added = shape.length - this.rank;
    if (added < 0 || this.shape.some((size, dim) => size !== 1 && size !== shape[added + dim])) {
      throw new ShapeError(`shape ${formatList(this.shape)} does not broadcast to ${formatList(shape)}`);
    }
    const strides = shape.map((size, dim) => (this.shape[dim - added] === size ? this.strides[dim - added] : 0));
    return this.restride(shape, strides);
  }

  /** Undoes broadcasting: each dimension that only repeats an element is cut to size 1. */
  unexpand(): View<Storage> {
    return this.crop(this.shape.map((size, dim) => (this.strides[dim] === 0 ? Math.min(size, 1) : size)));
  }

  /** The same elements in the same order under a shape of equal size, or undefined if that needs a copy. */
  reshape(shape: Shape): View<Storage> | undefined {
    const strides = contiguousStrides(shape);
    if (this.isContiguous()) return this.restride(shape, strides);
    // Inside out, each new dimension takes its share of a run of evenly spaced elements.
    let [dim, runLength, runStride] = [this.rank - 1, 1, 1];
    for (let next = shape.length - 1; next >= 0; next--) {
      while (runLength % shape[next] !== 0) {
        const [size, stride] = [this.shape[dim], this.strides[dim--]];
        if (runLength === 1) runStride = stride;
        else if (size !== 1 && stride !== runStride * runLength) return undefined;
        runLength *= size;
      }
      strides[next] = runStride;
      runStride *= shape[next];
      runLength /= shape[next];
    }
    return this.restride(shape, strides);
  }
}
