/** What makes an index valid, and where it points. Sizes are unsigned values as wide as the index is compared in. */
import type { KernelBuilder } from "./builder.ts";
import { integerType, isSignedType, select, sizeOf, type Value } from "./ir.ts";

/** The index as an unsigned number of `size`'s type. Negative ones come out larger than any size. */
function widen(index: Value, size: Value): Value {
  return index.to(integerType(sizeOf(size.type), isSignedType(index.type))).bitcast(size.type);
}

/** The place that an index names if it does not count from the end. Any other comes out as `size` or more. */
export function plainPlace(index: Value, size: Value): Value {
  return widen(index, size);
}

/** The place that an index names, negative ones counting from the end. A bad one comes out as `size` or more. */
export function wrappedPlace(index: Value, size: Value): Value {
  const wide = widen(index, size);
  if (!isSignedType(index.type)) return wide;
  const bytes = sizeOf(size.type);
  const signBits = wide.bitcast(integerType(bytes, true)).shr(8 * bytes - 1);
  return wide.add(signBits.bitcast(size.type).and(size));
}

/**
 * A value whose top bit is set just if the index is bad, for a `size` whose own top bit is clear. These can be
 * gathered with `or`, which is cheaper than comparing lane by lane.
 */
export function faultBits(index: Value, size: Value): Value {
  const wide = widen(index, size);
  return (isSignedType(index.type) ? wide.add(size) : wide).or(size.sub(1).sub(wide));
}

/** A size. For a uint32, `(2^32 - 1) / size` as a uint64 lets a multiplication stand in for the much slower division. */
export interface Divisor {
  readonly size: Value;
  readonly reciprocal: Value | undefined;
}

export function divisorOf(k: KernelBuilder, size: Value): Divisor {
  return {
    size,
    reciprocal: k.let(
      "reciprocal",
      size
        .like(2 ** 32 - 1)
        .div(size.max(1))
        .to("u64"),
    ),
  };
}

/** Splits a row-major position into coordinates, given every size but the outermost. */
export function unravel(position: Value, innerSizes: readonly Divisor[]): Value[] {
  const coordinates: Value[] = [];
  let rest = position;
  for (const { size, reciprocal } of innerSizes.toReversed()) {
    // The estimate is the quotient or one less.
    const estimate = reciprocal ? rest.to("u64").mul(reciprocal).shr(32).to("u32") : rest.div(size);
    const excess = rest.sub(estimate.mul(size));
    const isShort = excess.ge(size);
    coordinates.unshift(select(isShort, excess.sub(size), excess));
    rest = estimate.add(isShort.to(rest.type));
  }
  return [rest, ...coordinates];
}
