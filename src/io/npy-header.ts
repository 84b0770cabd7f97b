/** The header of a .npy file. It is a Python literal, of which only the forms that describe a plain array are read. */
import { DTYPE_NAMES, DTYPES, type DType } from "../core/dtype.ts";
import { DTypeError, describe, FormatError } from "../core/errors.ts";
import type { Shape } from "../core/shape.ts";
import { decodeText, encodeText, fieldsOf, section, shapeFromFile } from "./common.ts";

export interface Header {
  readonly dtype: DType;
  readonly shape: Shape;
  readonly isBigEndian: boolean;
  readonly isColumnMajor: boolean;
  /** Where the elements start. */
  readonly length: number;
}

const MAGIC = [0x93, ...encodeText("NUMPY")];
const ALIGNMENT = 64;
/** A plain array's header takes a few hundred. */
const MOST_HEADER_BYTES = 2 ** 20;

const KINDS = { bool: "b", signed: "i", unsigned: "u", float: "f", complex: "c", quantized: undefined };
const CODES = new Map(
  DTYPE_NAMES.filter((dtype) => KINDS[DTYPES[dtype].kind] && dtype !== "bfloat16" && dtype !== "complex32").map(
    (dtype) => [dtype, `${KINDS[DTYPES[dtype].kind]}${DTYPES[dtype].width}`],
  ),
);

const NOT_NUMBERS: Readonly<Record<string, string>> = {
  U: "a string dtype",
  S: "a string dtype",
  O: "pickled objects, which are never loaded",
  V: "raw bytes or a structured dtype",
  M: "dates",
  m: "durations",
};

function dtypeFor(descr: string): DType {
  const code = descr.replace(/^[<>|=]/, "");
  for (const [dtype, known] of CODES) if (known === code) return dtype;
  throw new FormatError(`the array holds ${NOT_NUMBERS[code[0]] ?? "an unsupported dtype"} (${describe(descr)})`);
}

/** Each key's value, as it is written. */
function fieldsIn(text: string): Map<string, string> {
  const entry = /\s*["'](\w+)["']\s*:\s*("[^"]*"|'[^']*'|\w+|\([^()]*\)|\[)\s*,?/gy;
  const body = /^\{(.*)\}$/s.exec(text.trim())?.[1].trimEnd() ?? "?";
  const fields = new Map<string, string>();
  let end = 0;
  for (const { 0: whole, 1: key, 2: value } of body.matchAll(entry)) {
    if (key === "descr" && value === "[")
      throw new FormatError("the array holds a structured dtype; save each field as an array");
    fields.set(key, value);
    end += whole.length;
  }
  if (end < body.length) throw new FormatError(`the header is not a plain dictionary: ${describe(text)}`);
  return fields;
}

export function readHeader(bytes: Uint8Array): Header {
  if (!MAGIC.every((byte, i) => byte === (bytes[i] ?? byte))) {
    const isZip = decodeText(bytes.subarray(0, 2)) === "PK";
    throw new FormatError(
      isZip ? "this is a zip archive; use readNpz()" : "this is not a .npy file: it does not start as one",
    );
  }
  const [major, minor] = section(bytes, MAGIC.length, 2, "the version");
  if (major < 1 || major > 3 || minor !== 0)
    throw new FormatError(`version ${major}.${minor} of the format is not known`);
  const start = major === 1 ? 10 : 12;
  const prefix = fieldsOf(section(bytes, 0, start, "the header's length"));
  const length = major === 1 ? prefix.getUint16(8, true) : prefix.getUint32(8, true);
  const text = section(bytes, start, length, "the header");
  if (length > MOST_HEADER_BYTES)
    throw new FormatError(`the header has ${length} bytes, and the limit is ${MOST_HEADER_BYTES}`);

  const fields = fieldsIn(decodeText(text));
  const fieldOf = (key: string, form: RegExp): string => {
    const value = form.exec(fields.get(key) ?? "")?.[1];
    if (value === undefined) throw new FormatError(`the header has no valid "${key}"`);
    return value;
  };
  const descr = fieldOf("descr", /^["'](.*)["']$/);
  const sizes = fieldOf("shape", /^\((.*)\)$/s)
    .split(",")
    .map((size) => size.trim());
  if (sizes.at(-1) === "") sizes.pop();
  return {
    dtype: dtypeFor(descr),
    // Python 2 wrote an L after long integers.
    shape: shapeFromFile(sizes.map((size) => Number(/^(\d+)L?$/.exec(size)?.[1]))),
    isBigEndian: descr[0] === ">",
    isColumnMajor: fieldOf("fortran_order", /^(True|False)$/) === "True",
    length: start + length,
  };
}

export function writeHeader(dtype: DType, shape: Shape): Uint8Array {
  if (!CODES.has(dtype))
    throw new DTypeError(`NumPy has no ${dtype}; convert it with to(), or use safetensors for bfloat16`);
  const descr = `${DTYPES[dtype].width === 1 ? "|" : "<"}${CODES.get(dtype)}`;
  const text = `{'descr': '${descr}', 'fortran_order': False, 'shape': (${shape.join(", ")}${shape.length === 1 ? "," : ""}), }`;
  const start = MAGIC.length + 4;
  const length = Math.ceil((start + text.length + 1) / ALIGNMENT) * ALIGNMENT - start;
  return Uint8Array.of(...MAGIC, 1, 0, length & 0xff, length >> 8, ...encodeText(`${text.padEnd(length - 1)}\n`));
}
