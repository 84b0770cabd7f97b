// Inputs too large for the reference, made straight in typed arrays.
import * as sw from "../../src/index.ts";
import { numelOf } from "./reference/indexing.ts";

export function generated(Type, shape, next) {
  const data = new Type(numelOf(shape));
  for (let i = 0; i < data.length; i++) data[i] = next();
  return sw.tensor(data, { shape });
}

/** Small whole numbers, so that sums are exact however they are grouped. */
export function drawValues({ random }, shape, dtype, choices = [-2, -1, 0, 1, 2]) {
  return generated(Int8Array, shape, () => choices[Math.floor(random() * choices.length)]).to(dtype);
}
