/**
 * NumPy's files and safetensors, from and to bytes.
 *
 * @module stridewise/io
 */
export type { NamedTensors, ReadOptions, Tensors } from "./common.ts";
export { readNpy, writeNpy } from "./npy.ts";
export { type ReadNpzOptions, readNpz, type WriteNpzOptions, writeNpz } from "./npz.ts";
export { readSafetensors, type WriteSafetensorsOptions, writeSafetensors } from "./safetensors.ts";
