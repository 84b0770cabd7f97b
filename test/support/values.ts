// Elements for the reference: bigints for integers, numbers for floats, booleans, and {re, im}.

export const INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"];
export const FLOATS = ["float16", "bfloat16", "float32", "float64"];
export const COMPLEXES = ["complex32", "complex64", "complex128"];
export const REALS = ["bool", ...INTEGERS, ...FLOATS];
export const DTYPES = [...REALS, ...COMPLEXES];

const PARTS = { complex32: "float16", complex64: "float32", complex128: "float64" };

export const widthOf = (dtype) => (dtype === "bool" ? 1 : Number(dtype.match(/\d+/)[0]) / 8);

function roundToBfloat16(value) {
  const single = Math.fround(value);
  if (!Number.isFinite(single) || single === 0) return single;
  const spacing = 2 ** (Math.max(Math.floor(Math.log2(Math.abs(single))), -126) - 7);
  const steps = Math.abs(single) / spacing;
  const nearest = steps % 1 === 0.5 ? 2 * Math.round(steps / 2) : Math.round(steps);
  return Math.fround(Math.sign(single) * nearest * spacing);
}

const ROUND = {
  float16: (value) => Math.f16round(Math.fround(value)),
  bfloat16: roundToBfloat16,
  float32: Math.fround,
  float64: (value) => value,
};

export const isNonzero = (value) =>
  typeof value === "object" ? value.re !== 0 || value.im !== 0 : Number(value) !== 0;

export function cast(value, dtype) {
  if (dtype === "bool") return isNonzero(value);
  const { re, im } = typeof value === "object" ? value : { re: value, im: 0 };
  if (dtype in PARTS) return { re: cast(re, PARTS[dtype]), im: cast(im, PARTS[dtype]) };
  if (dtype in ROUND) return ROUND[dtype](Number(re));
  const whole = typeof re === "bigint" ? re : BigInt(Math.trunc(Number(re)));
  return (dtype[0] === "u" ? BigInt.asUintN : BigInt.asIntN)(8 * widthOf(dtype), whole);
}

export function add(a, b) {
  if (typeof a === "object") return { re: a.re + b.re, im: a.im + b.im };
  return typeof a === "boolean" ? a || b : a + b;
}

export function multiply(a, b) {
  if (typeof a === "object") return { re: a.re * b.re - a.im * b.im, im: a.re * b.im + a.im * b.re };
  if (typeof a === "bigint") return BigInt.asIntN(64, a * b);
  return typeof a === "boolean" ? a && b : a * b;
}

const accessorOf = (dtype) => {
  const name = dtype === "bool" ? "Uint8" : dtype[0].toUpperCase() + dtype.slice(1);
  return /int64/.test(dtype) ? `Big${name}` : name;
};

function writerFor(dtype) {
  if (dtype in PARTS) {
    const [write, half] = [writerFor(PARTS[dtype]), widthOf(dtype) / 2];
    return (view, at, { re, im }) => [write(view, at, re), write(view, at + half, im)];
  }
  if (dtype === "float16") return (view, at, value) => view.setFloat16(at, value, true);
  if (dtype === "bfloat16") {
    return (view, at, value) => view.setUint16(at, new Uint16Array(Float32Array.of(value).buffer)[1], true);
  }
  const [method, convert] = [`set${accessorOf(dtype)}`, /int64/.test(dtype) ? BigInt : Number];
  return (view, at, value) => view[method](at, convert(value), true);
}

function readerFor(dtype) {
  if (dtype in PARTS) {
    const [read, half] = [readerFor(PARTS[dtype]), widthOf(dtype) / 2];
    return (view, at) => ({ re: read(view, at), im: read(view, at + half) });
  }
  if (dtype === "float16") return (view, at) => view.getFloat16(at, true);
  if (dtype === "bfloat16")
    return (view, at) => new Float32Array(Uint16Array.of(0, view.getUint16(at, true)).buffer)[0];
  const [method, convert] = [`get${accessorOf(dtype)}`, dtype === "bool" ? Boolean : dtype in ROUND ? Number : BigInt];
  return (view, at) => convert(view[method](at, true));
}

export function encode(values, dtype) {
  const [width, write] = [widthOf(dtype), writerFor(dtype)];
  const view = new DataView(new ArrayBuffer(values.length * width));
  for (const [i, value] of values.entries()) write(view, i * width, value);
  return new Uint8Array(view.buffer);
}

export function decode(bytes, dtype) {
  const [width, read] = [widthOf(dtype), readerFor(dtype)];
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  return Array.from({ length: bytes.length / width }, (_, i) => read(view, i * width));
}

/** Equal to the bit, NaN aside, or else within `tolerance` of each other. */
export function isSame(actual, expected, tolerance = 0) {
  if (typeof expected === "object") {
    return isSame(actual.re, expected.re, tolerance) && isSame(actual.im, expected.im, tolerance);
  }
  if (Object.is(actual, expected)) return true;
  return (
    tolerance > 0 && Number.isFinite(expected) && Math.abs(actual - expected) <= tolerance * (1 + Math.abs(expected))
  );
}
