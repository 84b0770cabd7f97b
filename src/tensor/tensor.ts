import type { DType } from "../core/dtype.ts";
import { ArgumentError } from "../core/errors.ts";
import type { DeviceName, Stored } from "../devices/device.ts";
import { call } from "./checks.ts";
import { Handle, type Quantization } from "./lifetime.ts";
import type { ArithmeticMethods } from "./methods/arithmetic.ts";
import type { ComparisonMethods } from "./methods/comparisons.ts";
import type { CopyMethods } from "./methods/copies.ts";
import type { GatherMethods } from "./methods/gathers.ts";
import type { MaskMethods } from "./methods/masks.ts";
import type { ReadMethods } from "./methods/reads.ts";
import type { ReductionMethods } from "./methods/reductions.ts";
import type { ScanMethods } from "./methods/scans.ts";
import type { ScatterMethods } from "./methods/scatters.ts";
import type { SliceMethods } from "./methods/slices.ts";
import type { SortingMethods } from "./methods/sorting.ts";
import type { SubscriptMethods } from "./methods/subscripts.ts";
import type { ViewMethods } from "./methods/views.ts";

// The operators live in one file per family, and methods/install.ts adds them to the class.
export interface Tensor<D extends DType = DType>
  extends ReadMethods<D>,
    ViewMethods<D>,
    CopyMethods<D>,
    SubscriptMethods<D>,
    GatherMethods<D>,
    ScatterMethods<D>,
    SliceMethods<D>,
    MaskMethods<D>,
    ScanMethods<D>,
    ArithmeticMethods<D>,
    ComparisonMethods<D>,
    ReductionMethods<D>,
    SortingMethods<D> {}

/**
 * A strided array of one dtype. Make one with {@link tensor}.
 *
 * A method whose name ends in `_` works in place and returns the same tensor.
 */
// biome-ignore lint/suspicious/noUnsafeDeclarationMerging: the interface above has methods only, and all are installed
export class Tensor<D extends DType = DType> {
  readonly #handle: Handle;

  /** @internal */
  constructor(handle: Handle) {
    if (!(handle instanceof Handle))
      throw new ArgumentError("Tensor: make tensors with tensor(), zeros() and the like");
    this.#handle = handle;
  }

  /** @internal */
  static handleOf(value: unknown): Handle | undefined {
    return typeof value === "object" && value !== null && #handle in value ? value.#handle : undefined;
  }

  /**
   * The type of the elements.
   *
   * @example
   * sw.tensor([1n, 2n]).dtype; // => "int64"
   */
  get dtype(): D {
    return this.#handle.view.dtype as D;
  }

  /**
   * The size of each dimension.
   *
   * @example
   * sw.zeros([2, 3]).shape; // => [2, 3]
   */
  get shape(): readonly number[] {
    return this.#handle.view.shape.slice();
  }

  /**
   * How many elements apart the neighbours along each dimension are stored.
   *
   * @example
   * sw.zeros([2, 3]).get("::-1").strides; // => [-3, 1]
   */
  get strides(): readonly number[] {
    return this.#handle.view.strides.slice();
  }

  /**
   * Where in the storage the first element lies, in elements.
   *
   * @example
   * sw.zeros([2, 3]).get(1).storageOffset; // => 3
   */
  get storageOffset(): number {
    return this.#handle.view.offset;
  }

  /**
   * The number of dimensions.
   *
   * @example
   * sw.zeros([2, 3]).ndim; // => 2
   */
  get ndim(): number {
    return this.#handle.view.rank;
  }

  /**
   * The number of elements.
   *
   * @example
   * sw.zeros([2, 3]).numel; // => 6
   */
  get numel(): number {
    return this.#handle.view.numel;
  }

  /**
   * Where the elements are stored.
   *
   * @example
   * sw.zeros([2]).device; // => "cpu"
   */
  get device(): DeviceName {
    return this.#handle.view.storage.device.name;
  }

  /**
   * The scale and zero point of a quantized tensor, and otherwise undefined.
   *
   * @example
   * sw.tensor([1]).quantize({ dtype: "qint8", scale: 0.5, zeroPoint: 3 }).quantization; // => { scale: 0.5, zeroPoint: 3 }
   */
  get quantization(): Quantization | undefined {
    return this.#handle.quantization;
  }

  /**
   * Whether the elements are stored in row-major order with no gaps.
   *
   * @example
   * sw.zeros([2, 3]).transpose(0, 1).isContiguous(); // => false
   */
  isContiguous(): boolean {
    return this.#handle.view.isContiguous();
  }

  /**
   * Hands the memory back now, which makes the next result faster. It is never required.
   *
   * Disposing a result ends it and all its views; disposing a view ends only that view. A second call does nothing.
   *
   * @example
   * const x = sw.tensor([1, 2]);
   * const first = x.get(0);
   * x.dispose();
   * first.item(); // throws DisposedError
   */
  dispose(): void {
    this.#handle.dispose();
  }

  /**
   * Disposes the tensor at the end of the block that declares it with `using`.
   *
   * @example
   * using sums = sw.tensor([1, 2]).cumsum(0);
   * sums; // => [1, 3]
   */
  [Symbol.dispose](): void {
    this.#handle.dispose();
  }

  /**
   * Exempts the tensor, and the one that it views, from every enclosing {@link scope}.
   *
   * @example
   * let cached;
   * sw.scope(() => {
   *   cached = sw.ones([2]).keep();
   * });
   * cached; // => [1, 1]
   */
  keep(): this {
    const handle = this.#handle;
    call("keep", () => handle.liveView);
    handle.moveTo(undefined);
    handle.owner?.moveTo(undefined);
    return this;
  }
}

/** A tensor that owns, alone or with others, the storage behind `view`. */
export function own<D extends DType>(view: Stored, quantization?: Quantization): Tensor<D> {
  return new Tensor(new Handle(view, quantization, undefined));
}

/** A tensor that borrows the storage behind `handle`. */
export function borrowFrom<D extends DType>(handle: Handle, view: Stored): Tensor<D> {
  return new Tensor(new Handle(view, handle.quantization, handle.owner ?? handle));
}
