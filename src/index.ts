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
export * from "./tensor/create.ts";
export type { Quantization } from "./tensor/lifetime.ts";
export { Tensor } from "./tensor/methods/install.ts";
export { where } from "./tensor/methods/masks.ts";
export { scope } from "./tensor/scope.ts";
export * from "./tensor/settings.ts";
export type { SparseGradient } from "./tensor/sparse.ts";
export type * from "./tensor/types.ts";
