/** @module stridewise */
export type { IntegerArray, TypedArray } from "./core/arrays.ts";
export type { ComplexDType, DType, FloatDType, IntegerDType, QuantizedDType } from "./core/dtype.ts";
export {
  ArgumentError,
  DeviceError,
  DisposedError,
  DTypeError,
  FormatError,
  IndexError,
  OutOfMemoryError,
  OverlapError,
  ShapeError,
  StridewiseError,
  UnsupportedError,
} from "./core/errors.ts";
export type { Nested } from "./core/nested.ts";
export type { Complex, Scalar } from "./core/scalar.ts";
export type { Slice } from "./core/slice.ts";
export type { DeviceName } from "./devices/device.ts";
export type { Reduction } from "./ops/accumulate.ts";
export * as backward from "./tensor/backward/index.ts";
export * from "./tensor/buffers.ts";
export type { ExclusiveScanOptions, ScanOptions } from "./tensor/course.ts";
export * from "./tensor/create.ts";
export { type Combination, defineScan, type ScanDefinition, type TupleCombination } from "./tensor/define-scan.ts";
export * from "./tensor/devices.ts";
export type { Expression, ExpressionLike } from "./tensor/expression.ts";
export * from "./tensor/join.ts";
export type { Quantization } from "./tensor/lifetime.ts";
export type { Bounds } from "./tensor/methods/arithmetic.ts";
export { Tensor } from "./tensor/methods/install.ts";
export { where } from "./tensor/methods/masks.ts";
export type { ReadOptions } from "./tensor/methods/reads.ts";
export type { KeepdimOption, ReduceOptions, SegmentOptions } from "./tensor/methods/reductions.ts";
export type { SearchOptions, SortOptions, TopkOptions } from "./tensor/methods/sorting.ts";
export { searchsorted } from "./tensor/methods/sorting.ts";
export type { FlattenOptions } from "./tensor/methods/views.ts";
export type { OnnxTensor, StridedArray } from "./tensor/neighbours.ts";
export { scope } from "./tensor/scope.ts";
export * from "./tensor/settings.ts";
export type { SparseGradient } from "./tensor/sparse.ts";
export type * from "./tensor/types.ts";
export type { AccumulateOption, AlphaOption, IncludeSelfOption, ScatterReduceOption } from "./tensor/writes.ts";
