/** The order of sorting and searching: by value, with -0 equal to 0, and NaN after everything. */
import { DTYPES, type DType, widthOf } from "../core/dtype.ts";
import type { KernelBuilder } from "./builder.ts";
import type { Formula } from "./formulas.ts";
import { isFloatType, select, type Value } from "./ir.ts";

export const INFINITY_BITS: Partial<Record<DType, bigint>> = {
  float16: 0x1fn << 10n,
  bfloat16: 0xffn << 7n,
  float32: 0xffn << 23n,
  float64: 0x7ffn << 52n,
};

export const keyDTypeOf = (dtype: DType): "uint32" | "uint64" => (widthOf(dtype) === 8 ? "uint64" : "uint32");

/** From the bits of an element to an unsigned number of as many bits that sorts as it does. */
export function sortKey(dtype: DType, isDescending: boolean): Formula {
  const { kind, width } = DTYPES[dtype];
  const sign = 1n << BigInt(8 * width - 1);
  const greatest = 2n * sign - 1n;
  const keyOf = (bits: Value): Value => {
    if (kind === "bool") return bits.min(1);
    if (kind !== "float") return kind === "signed" ? bits.xor(sign) : bits;
    const size = bits.and(sign - 1n);
    const key = select(size.eq(bits), size, size.like(0).sub(size)).add(sign);
    return select(size.gt(INFINITY_BITS[dtype] as bigint), greatest, key);
  };
  return {
    name: `sortKey ${dtype} ${isDescending}`,
    apply([bits]) {
      const key = keyOf(bits.to(width === 8 ? "i64" : "i32"));
      return [isDescending ? key.xor(greatest) : key];
    },
  };
}

/** From the number of a block, and a place among blocks of that length, which is a power of two. */
export function positionInLine(block: number): Formula {
  return {
    name: `positionInLine ${block}`,
    apply: ([home], [place]) => [home.shl(Math.log2(block)).or(place.and(block - 1))],
  };
}

/** Whether `value` would be put after `element`: if that is less, or with `isRight`, if it is not greater. */
function goesAfter(value: Value, element: Value, isRight: boolean): Value {
  if (value.type === "bool") return goesAfter(value.to("u8"), element.to("u8"), isRight);
  if (!isFloatType(value.type)) return isRight ? element.le(value) : element.lt(value);
  return isRight ? element.le(value).or(value.isNaN()) : element.lt(value).or(value.isNaN().and(element.eq(element)));
}

/**
 * Where each value would be put in its sorted line of at least one element. The searches take the same number of
 * steps and have no branches, so their loads overlap.
 */
export function search(
  k: KernelBuilder,
  values: readonly Value[],
  length: Value,
  elementAt: (search: number, position: Value) => Value,
  isRight: boolean,
): Value[] {
  const places = k.variables(
    "place",
    values.map(({ lanes }) => length.like(0).splat(lanes)),
  );
  const advanced = (steps: Value): Value[] =>
    places.map((place, i) =>
      place.add(select(goesAfter(values[i], elementAt(i, place.add(steps.sub(1))), isRight), steps, 0)),
    );
  const left = k.variable("left", length);
  k.while(left.gt(1), () => {
    const half = k.let("half", left.shr(1));
    k.setAll([...places, left], [...advanced(half), left.sub(half)]);
  });
  return k.variables("place", advanced(length.like(1)));
}
