/** What rounding takes from float32 arithmetic, itself as a float32. A value with its residue has about 34 good bits. */
import { add, type Element } from "./element.ts";
import { select, type Value } from "./ir.ts";

/** The upper twelve bits and the rest. Any two such halves multiply exactly, with or without a fused instruction. */
function halvesOf(x: Value): [Value, Value] {
  const upper = x.bitcast("u32").and(0xfffff000).bitcast("f32");
  return [upper, x.sub(upper)];
}

function residueOfProduct(a: Value, b: Value): Value {
  const [[upperA, lowerA], [upperB, lowerB]] = [a, b].map(halvesOf);
  return lowerA.multiplyAdd(b, upperA.multiplyAdd(lowerB, upperA.multiplyAdd(upperB, a.mul(b).neg())));
}

function residueOfSum(a: Value, b: Value): Value {
  const sum = a.add(b);
  const shareOfB = sum.sub(a);
  return a.sub(sum.sub(shareOfB)).add(b.sub(shareOfB));
}

function residueOfTwoProducts(a: Value, b: Value, c: Value, d: Value): Value {
  return residueOfSum(a.mul(b), c.mul(d)).add(residueOfProduct(a, b)).add(residueOfProduct(c, d));
}

/** The exact product less `multiply(a, b)`. */
export function residueOfMultiply(a: Element, b: Element): Element {
  if (a.length === 1) return [residueOfProduct(a[0], b[0])];
  return [residueOfTwoProducts(a[0], b[0], a[1].neg(), b[1]), residueOfTwoProducts(a[0], b[1], a[1], b[0])];
}

/** Moves into the parts as much of their residues as they can hold. Infinities and the sign of a zero are kept. */
export function absorb(parts: Element, residues: Element): [parts: Element, residues: Element] {
  const counts = (residue: Value): Value => residue.bitcast("u32").shl(1).sub(1).lt(0xfeffffff);
  const sums = add(parts, residues).map((sum, i) => select(counts(residues[i]), sum, parts[i]));
  return [sums, residues.map((residue, i) => residue.sub(sums[i].sub(parts[i])))];
}
