import { bytesOf } from "../core/arrays.ts";
import { type DType, widthOf } from "../core/dtype.ts";
import { ArgumentError, DTypeError, describe, FormatError } from "../core/errors.ts";
import type { Shape } from "../core/shape.ts";
import type { Stored } from "../devices/device.ts";
import { call, deviceOf, optionsOf } from "../tensor/checks.ts";
import { uploadBytes } from "../tensor/upload.ts";
import {
  assemble,
  byteCountOf,
  concerning,
  decodeText,
  encodeText,
  entriesOf,
  fieldsOf,
  type NamedTensors,
  ownAll,
  type ReadOptions,
  requireText,
  section,
  shapeFromFile,
  type Tensors,
  viewsOf,
} from "./common.ts";

export interface WriteSafetensorsOptions {
  readonly metadata?: ReadonlyMap<string, string> | Readonly<Record<string, string>> | undefined;
}

const CODES = new Map<DType, string>([
  ["bool", "BOOL"],
  ["int8", "I8"],
  ["int16", "I16"],
  ["int32", "I32"],
  ["int64", "I64"],
  ["uint8", "U8"],
  ["uint16", "U16"],
  ["uint32", "U32"],
  ["uint64", "U64"],
  ["float16", "F16"],
  ["bfloat16", "BF16"],
  ["float32", "F32"],
  ["float64", "F64"],
  ["complex64", "C64"],
]);

const METADATA = "__metadata__";
const PREFIX_BYTES = 8;
/** The format's own limit. */
const MOST_HEADER_BYTES = 100_000_000;

interface Entry {
  readonly name: string;
  readonly dtype: DType;
  readonly shape: Shape;
  readonly start: number;
  readonly end: number;
}

const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

function splitFile(file: Uint8Array): { header: Record<string, unknown>; data: Uint8Array } {
  const length = Number(fieldsOf(section(file, 0, PREFIX_BYTES, "the header's length")).getBigUint64(0, true));
  if (decodeText(file.subarray(0, 23)) === "version https://git-lfs")
    throw new FormatError("this is a Git LFS pointer, and not the file that it stands for; run git lfs pull");
  if (length > MOST_HEADER_BYTES)
    throw new FormatError(`this is not a safetensors file: its header would have ${length} bytes`);
  const text = decodeText(section(file, PREFIX_BYTES, length, "the header"));
  try {
    const header: unknown = JSON.parse(text);
    if (isRecord(header)) return { header, data: file.subarray(PREFIX_BYTES + length) };
  } catch (cause) {
    throw new FormatError(`the header is not JSON: ${describe(text)}`, { cause });
  }
  throw new FormatError("the header is not a JSON object");
}

function entryOf(name: string, fields: unknown): Entry {
  if (!isRecord(fields)) throw new FormatError("the entry is not an object");
  const dtype = [...CODES.keys()].find((known) => CODES.get(known) === fields.dtype);
  if (dtype === undefined) throw new FormatError(`the tensor has an unsupported dtype (${describe(fields.dtype)})`);
  const [shape, offsets] = [shapeFromFile(fields.shape), fields.data_offsets];
  if (!Array.isArray(offsets) || offsets.length !== 2 || !offsets.every(Number.isSafeInteger))
    throw new FormatError("data_offsets is not two integers");
  const [[start, end], needed] = [offsets, byteCountOf({ dtype, shape })];
  if (end - start !== needed)
    throw new FormatError(`data_offsets spans ${end - start} bytes, but the shape needs ${needed}`);
  return { name, dtype, shape, start, end };
}

/** The format has no gaps and no overlaps, so the tensors never take more room than the file. */
function requireTiling(entries: readonly Entry[], length: number): void {
  let reached = 0;
  for (const { name, start, end } of entries.toSorted((a, b) => a.start - b.start || a.end - b.end)) {
    if (start !== reached)
      throw new FormatError(`${describe(name)} starts at byte ${start} of the data, expected ${reached}`);
    reached = end;
  }
  if (reached !== length)
    throw new FormatError(
      `the data is ${length < reached ? "shorter" : "longer"} than the header says: ${length} bytes, not ${reached}`,
    );
}

/**
 * The tensors in a safetensors file, by name, and its metadata.
 *
 * @example
 * const file = io.writeSafetensors({ bias: sw.ones([2], { dtype: "bfloat16" }) }, { metadata: { step: "7" } });
 * const { tensors, metadata } = io.readSafetensors(file);
 * tensors.get("bias"); // => [1, 1]
 * metadata; // => { step: "7" }
 */
export function readSafetensors(bytes: ArrayBufferView | ArrayBufferLike, options?: ReadOptions): NamedTensors {
  return call("readSafetensors", () => {
    const device = deviceOf(optionsOf(options, ["device"]).device);
    const { header, data } = splitFile(bytesOf(bytes));
    const metadata = header[METADATA] ?? {};
    if (!isRecord(metadata) || !Object.values(metadata).every((value) => typeof value === "string"))
      throw new FormatError("the metadata is not an object of strings");
    const entries = Object.entries(header)
      .filter(([name]) => name !== METADATA)
      .map(([name, fields]) => concerning(name, () => entryOf(name, fields)));
    requireTiling(entries, data.length);
    const views = entries.map(
      ({ name, dtype, shape, start, end }) =>
        [name, uploadBytes(device, data.subarray(start, end), dtype, shape)] as const,
    );
    return { tensors: ownAll(views), metadata: metadata as Record<string, string> };
  });
}

function codeOf({ dtype }: Stored): string {
  const code = CODES.get(dtype);
  if (code === undefined) throw new DTypeError(`safetensors has no ${dtype}; convert it with to()`);
  return code;
}

/**
 * The bytes of a safetensors file, from a Map or an object of tensors. The format has no complex32, complex128 or
 * quantized dtypes.
 *
 * @example
 * io.writeSafetensors(new Map([["x", sw.zeros([2])]])).length; // => 72
 */
export function writeSafetensors(tensors: Tensors, options?: WriteSafetensorsOptions): Uint8Array {
  return call("writeSafetensors", () => {
    const { metadata = {} } = optionsOf(options, ["metadata"]);
    const notes = entriesOf(metadata, "metadata").map(([key, value]) => [
      key,
      requireText(value, `the metadata ${describe(key)}`),
    ]);
    const views = viewsOf(tensors);
    if (views.some(([name]) => name === METADATA))
      throw new ArgumentError(`the format keeps the name "${METADATA}" for itself`);

    // With the widest first, every tensor is aligned for readers that map the file.
    const laidOut = views.toSorted(([, a], [, b]) => widthOf(b.dtype) - widthOf(a.dtype));
    const ends = new Map<string, number>();
    let reached = 0;
    for (const [name, view] of laidOut) {
      reached += byteCountOf(view);
      ends.set(name, reached);
    }
    const entries = views.map(([name, view]) => {
      const end = ends.get(name) as number;
      return [
        name,
        {
          dtype: concerning(name, () => codeOf(view)),
          shape: view.shape,
          data_offsets: [end - byteCountOf(view), end],
        },
      ];
    });
    const text = encodeText(
      JSON.stringify(
        Object.fromEntries(notes.length > 0 ? [[METADATA, Object.fromEntries(notes)], ...entries] : entries),
      ),
    );
    const length = Math.ceil(text.length / PREFIX_BYTES) * PREFIX_BYTES;
    if (length > MOST_HEADER_BYTES)
      throw new ArgumentError(`the header would have ${length} bytes, and the limit is ${MOST_HEADER_BYTES}`);

    const header = new Uint8Array(PREFIX_BYTES + length).fill(" ".charCodeAt(0));
    fieldsOf(header).setBigUint64(0, BigInt(length), true);
    header.set(text, PREFIX_BYTES);
    return assemble(
      header,
      laidOut.map(([, view]) => view),
    );
  });
}
