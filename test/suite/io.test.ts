// The file formats: round trips, files that are wrong, and fuzzing. test/formats checks them against NumPy itself.
import { runInNewContext } from "node:vm";
import * as fc from "fast-check";
import { zipSync } from "fflate";
import { describe, expect, test } from "vitest";
import * as sw from "../../src/index.ts";
import * as io from "../../src/io/index.ts";
import { expectSame, forAllDraws } from "../support/draw.ts";
import { DTYPES } from "../support/values.ts";

const SEED = { seed: Number(process.env.STRIDEWISE_SEED ?? 1) };
const RUNS = Number(process.env.STRIDEWISE_RUNS ?? 1);
const NAMES = ["__proto__", "constructor", "a/b", "../up", "température", "x.npy", "", "7", '"\\', "\ufeff😀"];

const join = (...parts) => new Uint8Array(Buffer.concat(parts.map((part) => Buffer.from(part))));
const npy = (header, data = []) => join([0x93], "NUMPY", [1, 0, header.length & 255, header.length >> 8], header, data);
const described = (descr, shape, data) => npy(`{'descr': ${descr}, 'fortran_order': False, 'shape': ${shape}, }`, data);
const safetensors = (header, data = []) => {
  const text = Buffer.from(typeof header === "string" ? header : JSON.stringify(header));
  return join(new Uint8Array(BigUint64Array.of(BigInt(text.length)).buffer), text, data);
};
const entry = (dtype, shape, data_offsets) => ({ dtype, shape, data_offsets });
const small = io.writeNpy(sw.arange(100));

/** An archive of one entry, with a field of its directory changed. */
function archiveWith(field, value, level = 6) {
  const archive = Buffer.from(zipSync({ "x.npy": small }, { level }));
  archive.writeUInt32LE(value, archive.lastIndexOf("PK\x01\x02") + field);
  return archive;
}

describe("what is written reads back", () => {
  const FORMATS = {
    npz: [io.writeNpz, io.readNpz, /bfloat16|complex32/],
    "compressed npz": [(tensors) => io.writeNpz(tensors, { compressed: true }), io.readNpz, /bfloat16|complex32/],
    safetensors: [io.writeSafetensors, io.readSafetensors, /complex(32|128)/],
  };

  test.each(Object.keys(FORMATS))("%s", async (format) => {
    const [write, read, lacks] = FORMATS[format];
    await forAllDraws({ runs: 60, mostElements: 300 }, (draw) => {
      const names = draw.shuffled(NAMES).slice(0, draw.below(4));
      const expected = names.map(() =>
        draw.values(draw.pick(DTYPES.filter((dtype) => !lacks.test(dtype))), draw.shape()),
      );
      const given = names.map((name, i) => [name, draw.place(expected[i])]);
      // An odd offset, as in a pooled Buffer.
      const { tensors } = read(
        join([0], write(draw.chance(2) ? new Map(given) : Object.fromEntries(given))).subarray(1),
      );
      expect([...tensors.keys()].sort()).toEqual(names.toSorted());
      for (const [i, name] of names.entries()) expectSame(tensors.get(name), expected[i]);
    });
    for (const dtype of DTYPES.filter((dtype) => lacks.test(dtype)))
      expect(() => write({ x: sw.ones([1], { dtype }) })).toThrow(sw.DTypeError);
  });

  test("metadata is data", () => {
    const metadata = Object.fromEntries(NAMES.map((name) => [name, name]));
    expect(Object.entries(io.readSafetensors(io.writeSafetensors({}, { metadata })).metadata)).toEqual(
      Object.entries(metadata),
    );
  });

  test("a name that would not come back is refused", () => {
    const x = sw.ones([1]);
    for (const name of ["a\0b", "\ud800", "x".repeat(70_000), "__MACOSX/x"])
      expect(() => io.writeNpz({ [name]: x })).toThrow(sw.ArgumentError);
    expect(() => io.writeSafetensors({ __metadata__: x })).toThrow(sw.ArgumentError);
    expect(() => io.writeSafetensors({ x }, { metadata: { step: 7 } })).toThrow(sw.ArgumentError);
    expect(() => io.writeNpy(x.expand([2 ** 31]))).toThrow(sw.OutOfMemoryError);
  });
});

test("files as other programs write them", () => {
  expect(
    io.readNpy(npy('{"shape":(2L,\n1L),"fortran_order":True,"descr":">i2"}\n', [1, 0, 0, 2, 9])).toArray(),
  ).toEqual([[256], [2]]);
  const zipped = zipSync({
    "run/": new Uint8Array(),
    "run/x.npy": small,
    "__MACOSX/run/._x.npy": join("?"),
    "run/.DS_Store": join("?"),
  });
  expect([...io.readNpz(zipped).tensors.keys()]).toEqual(["run/x"]);
});

test.each([
  ["readNpy", /not a .npy file/, join("<!doctype html>")],
  ["readNpy", /use readNpz/, io.writeNpz({})],
  ["readNpy", /cut short/, small.subarray(0, 50)],
  ["readNpy", /version 4.0/, small.with(6, 4)],
  ["readNpy", /shorter than the header says: 0 bytes of 8000000000000/, described("'<f8'", "(1000000, 1000000)")],
  ["readNpy", /past 2\^53/, described("'<f8'", "(0, 1000000000, 1000000000)")],
  ["readNpy", /not a list of sizes/, described("'<f8'", "(-1,)")],
  ["readNpy", /33 dimensions/, described("'|u1'", `(${"1,".repeat(33)})`, [0])],
  ["readNpy", /string dtype/, described("'<U3'", "()")],
  ["readNpy", /pickled objects/, described("'|O'", "()")],
  ["readNpy", /structured dtype/, described("[('a', '<f4')]", "()")],
  ["readNpy", /unsupported dtype \("<f16"\)/, described("'<f16'", "()")],
  ["readNpy", /not a plain dictionary/, described("process.exit(1)", "()")],
  ["readNpy", /no valid "descr"/, npy("{}")],
  ["readNpz", /use readNpy/, small],
  ["readNpz", /cut short/, io.writeNpz({ x: sw.arange(9) }).subarray(0, 200)],
  ["readNpz", /"x": the entry is damaged: its CRC-32 is wrong/, archiveWith(16, 1)],
  ["readNpz", /CRC-32 is wrong/, archiveWith(16, 1, 0)],
  ["readNpz", /unpacks to 2 GiB, past the limit of 1 GiB/, archiveWith(24, 2 ** 31)],
  ["readNpz", /does not unpack to the 536870912 bytes/, archiveWith(24, 2 ** 29)],
  ["readNpz", /does not unpack to the 10 bytes/, archiveWith(24, 10)],
  ["readNpz", /encrypted/, archiveWith(8, 1)],
  ["readNpz", /method 12/, archiveWith(8, 12 << 16)],
  ["readNpz", /two arrays have this name/, zipSync({ x: small, "x.npy": small })],
  ["readNpz", /"data.pkl": this is not a .npy file/, zipSync({ a: small, "data.pkl": join("?") })],
  ["readSafetensors", /Git LFS pointer/, join("version https://git-lfs.github.com/spec/v1")],
  ["readSafetensors", /not a safetensors file/, small],
  ["readSafetensors", /not JSON/, safetensors("{")],
  [
    "readSafetensors",
    /"x": the tensor has an unsupported dtype \("F8_E4M3"\)/,
    safetensors({ x: entry("F8_E4M3", [1], [0, 1]) }, [0]),
  ],
  ["readSafetensors", /the shape needs 8/, safetensors({ x: entry("F32", [2], [0, 4]) }, [0, 0, 0, 0])],
  ["readSafetensors", /shorter than the header says/, safetensors({ x: entry("U8", [1e12], [0, 1e12]) })],
  [
    "readSafetensors",
    /"y" starts at byte 0 of the data, expected 1/,
    safetensors({ x: entry("U8", [1], [0, 1]), y: entry("U8", [1], [0, 1]) }, [0]),
  ],
  ["readSafetensors", /metadata is not an object of strings/, safetensors({ __metadata__: { a: 1 } })],
])("%s refuses: %s", (reader, message, bytes) => {
  const before = sw.memoryStats();
  expect(() => io[reader](bytes)).toThrow(sw.FormatError);
  expect(() => io[reader](bytes)).toThrow(message);
  expect(sw.memoryStats()).toEqual(before);
});

test("maxBytes moves the limit", () => {
  const archive = io.writeNpz({ x: sw.zeros([1000]) }, { compressed: true });
  expect(() => io.readNpz(archive, { maxBytes: 4127 })).toThrow(sw.FormatError);
  expect(io.readNpz(archive, { maxBytes: 4128 }).tensors.size).toBe(1);
});

describe("a damaged file is read or gets a FormatError, and leaks nothing", () => {
  const tensors = { a: sw.arange(6).view([2, 3]), b: sw.ones([4], { dtype: "float16" }) };
  const contentsOf = (read) => [...read.tensors].map(([name, tensor]) => [name, tensor.toArray()]);
  const edit = fc.tuple(
    fc.noBias(fc.nat(9999)),
    fc.oneof(fc.nat(255), fc.constantFrom(...join("09(),'-{}[]:e\xff"))),
    fc.constantFrom(1, 1, 1, 4, -1, 0),
  );

  test.each([
    ["readNpy", io.writeNpy(tensors.a)],
    ["readNpz", io.writeNpz(tensors)],
    ["readNpz", io.writeNpz(tensors, { compressed: true })],
    ["readSafetensors", io.writeSafetensors(tensors, { metadata: { k: "v" } })],
  ])("%s %#", async (reader, file) => {
    for (let length = 0; length < file.length; length++)
      expect(() => io[reader](file.subarray(0, length))).toThrow(sw.FormatError);
    const property = fc.property(fc.array(edit, { minLength: 1, maxLength: 3 }), (edits) => {
      const bytes = [...file];
      for (const [at, byte, count] of edits)
        bytes.splice(at % bytes.length, Math.abs(count), ...Array(count < 0 ? 0 : count || 1).fill(byte));
      const before = sw.memoryStats().storages;
      try {
        sw.scope(() => {
          const read = io[reader](Uint8Array.from(bytes));
          // An archive has checksums, so it never reads as something else.
          if (reader === "readNpz") expect(contentsOf(read)).toEqual(contentsOf(io.readNpz(file)));
        });
      } catch (error) {
        if (!(error instanceof sw.FormatError)) throw error;
      }
      expect(sw.memoryStats().storages).toBe(before);
    });
    await fc.assert(property, { ...SEED, numRuns: 4000 * RUNS });
  });
});

test.each(["Npz", "Safetensors"])("write%s never takes a collection that it cannot list for an empty one", (format) => {
  const [x, write, read] = [sw.ones([2]), io[`write${format}`], io[`read${format}`]];
  for (const given of [Promise.resolve({ x }), new Set([x]), new Map([["x", x]]).entries(), [x], x])
    expect(() => write(given)).toThrow(/tensors must be a Map or an object/);
  const foreign = runInNewContext("new Map()").set("x", x);
  expect(read(write(foreign)).tensors.get("x").toArray()).toEqual([1, 1]);
});
