/** Neighbouring elements as they travel: in as few loads and stores as their bytes allow. */
import { type DType, widthOf } from "../../../core/dtype.ts";
import { range } from "../../../core/shape.ts";
import { partCount, storedType } from "../../../kernel/element.ts";
import { type GridBuilder, read } from "../../../kernel/grid.ts";
import { integerType, type Memory, pack, sizeOf, type Type, type Value } from "../../../kernel/ir.ts";
import { VECTOR_BYTES } from "../runtime.ts";

/** An element's parts as they are stored, not yet decoded. */
export type Parts = readonly Value[];

export function chunksOf<Item>(items: readonly Item[], length: number): Item[][] {
  return range(Math.ceil(items.length / length)).map((i) => items.slice(i * length, (i + 1) * length));
}

/** The type and lanes of one access to `count` elements. Parts narrower than a word travel packed into words. */
function accessFor(dtype: DType, count: number): { type: Type; lanes: number; bytes: number } {
  const [stored, bytes] = [storedType(dtype), Math.min(count * widthOf(dtype), VECTOR_BYTES)];
  const type = sizeOf(stored) >= Math.min(bytes, 4) ? stored : integerType(Math.min(bytes, 4), false);
  return { type, lanes: bytes / sizeOf(type), bytes };
}

/** The loads of `count` elements, a power of two, from an offset that is aligned to their bytes or to a vector. */
export function loadsOf(memory: Memory, dtype: DType, offset: Value, count: number): Value[] {
  const { type, lanes, bytes } = accessFor(dtype, count);
  return range((count * widthOf(dtype)) / bytes).map((i) => read(memory, type, offset.add(i * bytes), lanes));
}

/** Where each narrow part came from, so that a word which is only moved is never taken apart. */
const origins = new WeakMap<Value, { readonly word: Value; readonly place: number }>();

function split(word: Value, type: Type): Value[] {
  if (word.type === type) return [word];
  return range(sizeOf(word.type) / sizeOf(type)).map((place) => {
    const part = word.shr(8 * sizeOf(type) * place).to(type);
    origins.set(part, { word, place });
    return part;
  });
}

function join(parts: readonly Value[], type: Type): Value {
  if (parts.length === 1) return parts[0];
  const { word } = origins.get(parts[0]) ?? {};
  const isIntact = parts.every((part, place) => origins.get(part)?.word === word && origins.get(part)?.place === place);
  if (word?.type === type && isIntact) return word;
  const bytes = sizeOf(parts[0].type);
  return parts
    .map((part, place) =>
      part
        .bitcast(integerType(bytes, false))
        .to(type)
        .shl(8 * bytes * place),
    )
    .reduce((a, b) => a.or(b));
}

export function unpack(dtype: DType, loaded: readonly Value[]): Parts[] {
  const words = loaded.flatMap((vector) => range(vector.lanes).map((lane) => vector.lane(lane)));
  return chunksOf(
    words.flatMap((word) => split(word, storedType(dtype))),
    partCount(dtype),
  );
}

/** The reverse of `loadsOf` and `unpack`. */
export function storeElements(
  k: GridBuilder,
  memory: Memory,
  dtype: DType,
  offset: Value,
  elements: readonly Parts[],
): void {
  const { type, lanes, bytes } = accessFor(dtype, elements.length);
  const words = chunksOf(elements.flat(), sizeOf(type) / sizeOf(storedType(dtype))).map((parts) => join(parts, type));
  for (const [i, vector] of chunksOf(words, lanes).entries()) k.write(memory, offset.add(i * bytes), pack(vector));
}
