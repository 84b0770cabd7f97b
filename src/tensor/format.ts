/** Prints tensors as PyTorch does. */
import { DTYPES, type DType, isInexact } from "../core/dtype.ts";
import type { Nested } from "../core/nested.ts";
import type { Complex, Scalar } from "../core/scalar.ts";
import type { Stored } from "../devices/device.ts";
import { downloadNested } from "./download.ts";
import type { Handle } from "./lifetime.ts";
import { realViewOf } from "./operands.ts";

const PREFIX = "tensor(";
const LINE_WIDTH = 80;
const DECIMALS = 4;
/** A tensor with more elements than this shows only a few at each end of each dimension. */
const MOST_ELEMENTS = 1000;
const EDGE = 3;
/** With many short dimensions even the edges are too many, and only the first few rows are shown. */
const MOST_SHOWN = 2 ** 16;

const GAP = Symbol("...");
type Shown = Scalar | typeof GAP | readonly Shown[];

function edgesOf(view: Stored, read: (part: Stored) => Nested<Scalar>, budget: { left: number }): Shown {
  const [size] = view.shape;
  const places = size > 2 * EDGE ? [0, 1, 2, undefined, size - 3, size - 2, size - 1] : [...Array(size).keys()];
  const shown: Shown[] = [];
  for (const place of places) {
    if (budget.left <= 0) return [...shown, GAP];
    if (place === undefined) shown.push(GAP);
    else if (view.rank > 1) shown.push(edgesOf(view.select(0, place), read, budget));
    else shown.push(read(view.select(0, place)));
  }
  if (view.rank === 1) budget.left -= places.length;
  return shown;
}

/** One style for all the floats of a tensor: whole numbers, fixed point, or exponents where sizes differ widely. */
function floatStyle(values: readonly number[]): { format: (value: number) => string; width: number } {
  const sizes = values.map(Math.abs).filter((size) => size !== 0 && Number.isFinite(size));
  const [least, greatest] = [
    sizes.reduce((a, b) => Math.min(a, b), Infinity),
    sizes.reduce((a, b) => Math.max(a, b), 0),
  ];
  const areWhole = sizes.every(Number.isInteger);
  const isSpread = greatest / least > 1000 || greatest > 1e8 || least < 1e-4;
  const format = (value: number): string => {
    if (!Number.isFinite(value)) return Number.isNaN(value) ? "nan" : value > 0 ? "inf" : "-inf";
    const sign = value < 0 || Object.is(value, -0) ? "-" : "";
    const size = Math.abs(value);
    if (isSpread)
      return (
        sign + size.toExponential(DECIMALS).replace(/e([+-])(\d)$/, (_, direction, digit) => `e${direction}0${digit}`)
      );
    // Python rounds ties to even and `toFixed` up. A tie at four decimals is an odd multiple of 2^-5.
    const isTieToRoundDown = (size * 32) % 2 === 1 && Math.floor(size * 10 ** DECIMALS) % 2 === 0;
    return sign + (areWhole ? `${size}.` : (isTieToRoundDown ? size - 1e-6 : size).toFixed(DECIMALS));
  };
  const lengths = values.filter((value) => value !== 0 && Number.isFinite(value)).map((value) => format(value).length);
  return { format, width: lengths.reduce((a, b) => Math.max(a, b), 1) };
}

function styleFor(values: readonly Scalar[], dtype: DType): { format: (value: Scalar) => string; width: number } {
  if (DTYPES[dtype].kind === "complex") {
    const [re, im] = (["re", "im"] as const).map((part) => floatStyle(values.map((value) => (value as Complex)[part])));
    const format = (value: Scalar): string => {
      const imaginary = im.format((value as Complex).im);
      return `${re.format((value as Complex).re).padStart(re.width)}${imaginary.startsWith("-") ? "" : "+"}${imaginary}j`;
    };
    return { format, width: re.width + im.width + 1 };
  }
  const plain = (value: Scalar): string => (typeof value === "boolean" ? (value ? "True" : "False") : String(value));
  const { format, width } = isInexact(dtype)
    ? floatStyle(values as number[])
    : { format: plain, width: values.reduce<number>((most, value) => Math.max(most, plain(value).length), 1) };
  return { format: (value) => format(value as number).padStart(width), width };
}

function layOut(shown: Shown, rank: number, indent: number, style: ReturnType<typeof styleFor>): string {
  if (!Array.isArray(shown)) return shown === GAP ? (rank === 0 ? " ..." : "...") : style.format(shown as Scalar);
  const entries = shown.map((entry) => layOut(entry, rank - 1, indent + 1, style));
  const margin = " ".repeat(indent + 1);
  if (rank > 1) return `[${entries.join(`,${"\n".repeat(rank - 1)}${margin}`)}]`;
  const perLine = Math.max(1, Math.floor((LINE_WIDTH - indent) / (style.width + 2)));
  const lines = Array.from({ length: Math.ceil(entries.length / perLine) }, (_, i) =>
    entries.slice(i * perLine, (i + 1) * perLine),
  );
  return `[${lines.map((line) => line.join(", ")).join(`,\n${margin}`)}]`;
}

function bodyOf(handle: Handle): string {
  const { view, quantization } = handle;
  if (view.numel === 0) return "[]";
  const read = (part: Stored): Nested<Scalar> => downloadNested(realViewOf({ liveView: part, quantization }), true);
  const shown = view.numel > MOST_ELEMENTS ? edgesOf(view, read, { left: MOST_SHOWN }) : read(view);
  const values = ([shown] as unknown[]).flat(Infinity).filter((value) => value !== GAP) as Scalar[];
  return layOut(shown, view.rank, PREFIX.length, styleFor(values, quantization ? "float32" : view.dtype));
}

export function formatTensor(handle: Handle): string {
  const { view, quantization, isAlive } = handle;
  const { dtype, shape, numel } = view;
  const { device } = view.storage;
  const suffixes = device.isGpu ? [`device='${device.name}'`] : [];
  const isShown = isAlive && device.canWait;
  if (!isShown || (numel === 0 && shape.length > 1))
    suffixes.push(`size=(${shape.join(", ")}${shape.length === 1 ? "," : ""})`);
  const impliedDTypes = numel > 0 && isShown ? ["float32", "int64", "bool", "complex64"] : ["float32"];
  if (!impliedDTypes.includes(dtype)) suffixes.push(`dtype=${dtype}`);
  if (quantization) suffixes.push(`scale=${quantization.scale}`, `zeroPoint=${quantization.zeroPoint}`);

  let text = PREFIX + (isShown ? bodyOf(handle) : isAlive ? "<await download() for the values>" : "<disposed>");
  for (const suffix of suffixes) {
    const fits = text.length - text.lastIndexOf("\n") + suffix.length + 3 <= LINE_WIDTH;
    text += fits ? `, ${suffix}` : `,\n${" ".repeat(PREFIX.length)}${suffix}`;
  }
  return `${text})`;
}
