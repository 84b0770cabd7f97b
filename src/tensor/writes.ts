/** What each operator that writes through indices asks for. Its out-of-place, in-place and gradient forms share this. */
import type { DType } from "../core/dtype.ts";
import { isScalar, type Scalar } from "../core/scalar.ts";
import type { Operand, Stored } from "../devices/device.ts";
import { REDUCTIONS } from "../ops/accumulate.ts";
import type { SourceKind, Write, Writer } from "../ops/indexing.ts";
import { choiceOf, flagOf, integerOf } from "./checks.ts";
import { fillValueOf, indexOf, outOf, resultOf, sourceOf, viewOf } from "./operands.ts";
import type { Tensor } from "./tensor.ts";

export interface AccumulateOption {
  /** Whether to add to what is there. Otherwise, of several values for one place, the last wins. */
  readonly accumulate?: boolean | undefined;
}

export interface AlphaOption {
  /** A factor for the source. */
  readonly alpha?: Scalar | undefined;
}

export interface IncludeSelfOption {
  /** Whether the element already there takes part (the default). Places that no value reaches keep it either way. */
  readonly includeSelf?: boolean | undefined;
}

export interface ScatterReduceOption {
  /** How to combine each value with what is there. Without it, the value overwrites. */
  readonly reduce?: "add" | "multiply" | undefined;
}

/** A writer's arguments, from the source to the addressing's own. */
export type Request = readonly [
  source: Stored,
  kind: SourceKind,
  write: Write,
  includeSelf: boolean,
  alpha: Stored | undefined,
];

export const overwriting = (input: Stored, source: unknown): Request => [
  sourceOf(input, source),
  "tensor",
  "copy",
  true,
  undefined,
];

export const filling = (input: Stored, value: unknown): Request => [
  fillValueOf(input, value),
  "scalar",
  "copy",
  true,
  undefined,
];

export function adding(input: Stored, source: unknown, { alpha }: AlphaOption = {}): Request {
  const factor = alpha === undefined || alpha === 1 ? undefined : fillValueOf(input, alpha);
  return [sourceOf(input, source), "tensor", "sum", true, factor];
}

export function putting(input: Stored, source: unknown, { accumulate }: AccumulateOption): Request {
  return flagOf(accumulate, "accumulate", false) ? adding(input, source) : overwriting(input, source);
}

export function reducing(input: Stored, source: unknown, reduce: unknown, { includeSelf }: IncludeSelfOption): Request {
  const write = choiceOf(reduce, "reduce", REDUCTIONS);
  return [sourceOf(input, source), "tensor", write, flagOf(includeSelf, "includeSelf", true), undefined];
}

export function scattering(input: Stored, source: unknown, { reduce }: ScatterReduceOption): Request {
  const [values, kind] = isScalar(source) ? filling(input, source) : overwriting(input, source);
  const write =
    reduce === undefined ? "copy" : choiceOf(reduce, "reduce", ["add", "multiply"]) === "add" ? "sum" : "prod";
  return [values, kind, write, true, undefined];
}

/** Runs a writer that takes a dimension and an index. To work in place, pass the tensor as `out`. */
export function writeAlong<D extends DType>(
  writer: Writer<[number, Operand]>,
  out: Tensor | undefined,
  tensor: Tensor,
  dim: unknown,
  index: unknown,
  [source, kind, write, includeSelf, alpha]: Request,
): Tensor<D> {
  const input = viewOf(tensor);
  return resultOf(
    out,
    writer(outOf(out), input, source, kind, write, includeSelf, alpha, integerOf(dim, "dim"), indexOf(input, index)),
  );
}
