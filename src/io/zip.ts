/** Reads a zip archive. fflate inflates, but its own reader neither checks a CRC nor bounds what it unpacks. */
import CRC32 from "crc-32";
import { Inflate } from "fflate";
import { FormatError } from "../core/errors.ts";
import { decodeText, fieldsOf, section } from "./common.ts";

export interface ZipEntry {
  readonly name: string;
  readonly size: number;
  /** Its bytes, checked. */
  unpack(): Uint8Array;
}

const RECORDS = {
  local: { signature: 0x04034b50, length: 30, name: "an entry's header" },
  central: { signature: 0x02014b50, length: 46, name: "the directory" },
  end: { signature: 0x06054b50, length: 22, name: "the directory's end" },
  end64: { signature: 0x06064b50, length: 56, name: "the directory's 64-bit end" },
  locator: { signature: 0x07064b50, length: 20, name: "the directory's locator" },
};

const [STORED, DEFLATED] = [0, 8];
const ENCRYPTED = 1;
const MOST_COMMENT_BYTES = 0xffff;
/** A field with this value is found in the extra block that has this tag. */
const [ELSEWHERE, ZIP64_TAG] = [0xffffffff, 1];
/** Deflate takes at least two bits to repeat 258 bytes. */
const MOST_RATIO = 1032;
/** Input is inflated this much at a time, so an entry that outgrows its stated size is caught within 32 MiB. */
const INFLATED_BYTES = 2 ** 15;

const wideAt = (fields: DataView, at: number): number => Number(fields.getBigUint64(at, true));

function recordAt(bytes: Uint8Array, at: number, { signature, length, name }: typeof RECORDS.end): DataView {
  const record = fieldsOf(section(bytes, at, length, name));
  if (record.getUint32(0, true) !== signature)
    throw new FormatError(`the archive is damaged: ${name} is not at byte ${at}`);
  return record;
}

function findDirectory(bytes: Uint8Array): { start: number; length: number; count: number } {
  const fields = fieldsOf(bytes);
  const last = bytes.length - RECORDS.end.length;
  for (let at = last; at >= Math.max(last - MOST_COMMENT_BYTES, 0); at--) {
    if (fields.getUint32(at, true) !== RECORDS.end.signature) continue;
    const locator = at - RECORDS.locator.length;
    if (locator < 0 || fields.getUint32(locator, true) !== RECORDS.locator.signature)
      return {
        start: fields.getUint32(at + 16, true),
        length: fields.getUint32(at + 12, true),
        count: fields.getUint16(at + 10, true),
      };
    const end = recordAt(bytes, wideAt(fields, locator + 8), RECORDS.end64);
    return { start: wideAt(end, 48), length: wideAt(end, 40), count: wideAt(end, 32) };
  }
  if (decodeText(bytes.subarray(1, 6)) === "NUMPY") throw new FormatError("this is a .npy file; use readNpy()");
  throw new FormatError("the file is cut short, or is not a zip archive: it does not end with a directory");
}

/** The fields, with each that is too large for 32 bits taken from the extra blocks. */
function widened(narrow: readonly number[], extra: DataView): number[] {
  let at = 0;
  while (at + 4 <= extra.byteLength && extra.getUint16(at, true) !== ZIP64_TAG) at += 4 + extra.getUint16(at + 2, true);
  at += 4;
  return narrow.map((value) => {
    if (value !== ELSEWHERE) return value;
    at += 8;
    if (at > extra.byteLength) throw new FormatError("the archive is damaged: a 64-bit size is missing");
    return wideAt(extra, at - 8);
  });
}

function inflate(packed: Uint8Array, size: number): Uint8Array {
  const wrongSize = (): FormatError =>
    new FormatError(`the entry does not unpack to the ${size} bytes that the directory says`);
  if (size > MOST_RATIO * packed.length) throw wrongSize();
  const unpacked = new Uint8Array(size);
  let length = 0;
  const stream = new Inflate((piece) => {
    if (length + piece.length > size) throw wrongSize();
    unpacked.set(piece, length);
    length += piece.length;
  });
  try {
    for (let at = 0; at < packed.length; at += INFLATED_BYTES)
      stream.push(packed.subarray(at, at + INFLATED_BYTES), at + INFLATED_BYTES >= packed.length);
  } catch (cause) {
    throw cause instanceof FormatError
      ? cause
      : new FormatError(`the compressed data is damaged (${(cause as Error).message})`, { cause });
  }
  if (length < size) throw wrongSize();
  return unpacked;
}

function entryOf(bytes: Uint8Array, record: DataView, name: string, extra: DataView): ZipEntry {
  const [flags, method] = [record.getUint16(8, true), record.getUint16(10, true)];
  const [size, packedSize, start] = widened(
    [24, 20, 42].map((at) => record.getUint32(at, true)),
    extra,
  );
  return {
    name,
    size: Math.max(size, packedSize),
    unpack() {
      if (flags & ENCRYPTED) throw new FormatError("the entry is encrypted");
      if (method !== STORED && method !== DEFLATED)
        throw new FormatError(`the entry is compressed by method ${method}, and only deflate is read`);
      const local = recordAt(bytes, start, RECORDS.local);
      // No CRC covers a name, but it is stored twice.
      const [nameStart, nameLength] = [start + local.byteLength, local.getUint16(26, true)];
      if (decodeText(section(bytes, nameStart, nameLength, "the entry's name")) !== name)
        throw new FormatError("the entry is damaged: its two names differ");
      const packed = section(bytes, nameStart + nameLength + local.getUint16(28, true), packedSize, "the entry");
      const unpacked = method === STORED ? packed : inflate(packed, size);
      if (CRC32.buf(unpacked) !== record.getInt32(16, true))
        throw new FormatError("the entry is damaged: its CRC-32 is wrong");
      return unpacked;
    },
  };
}

export function entriesOfZip(bytes: Uint8Array): ZipEntry[] {
  const { start, length, count } = findDirectory(bytes);
  const entries: ZipEntry[] = [];
  for (let at = start; at < start + length;) {
    const record = recordAt(bytes, at, RECORDS.central);
    at += record.byteLength;
    const [name, extra] = [28, 30, 32].map((field) => {
      const part = section(bytes, at, record.getUint16(field, true), RECORDS.central.name);
      at += part.length;
      return part;
    });
    entries.push(entryOf(bytes, record, decodeText(name), fieldsOf(extra)));
  }
  if (entries.length !== count)
    throw new FormatError(`the archive is damaged: it lists ${entries.length} of ${count} entries`);
  return entries;
}
