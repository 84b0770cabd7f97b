/** Chooses each sequence's next token from a language model's logits, by top-p sampling with a repetition penalty. */
import * as sw from "stridewise";
import { seededRandom } from "./random.ts";

export const [BATCH, VOCABULARY] = [8, 151_936];
export const [TOP_P, PENALTY, TEMPERATURE] = [0.9, 1.3, 0.8];

/** `history` has each sequence's tokens so far, and `draws` a random number from 0 to 1 for each. */
export function sampleTopP(logits: Float32Array, history: Int32Array, draws: Float32Array): BigInt64Array {
  return sw.scope(() => {
    const scores = sw.tensor(logits, { shape: [draws.length, -1] });
    const used = sw.tensor(history, { shape: [draws.length, -1] });
    const repeats = scores.gather(1, used);
    scores.scatter_(1, used, sw.where(repeats.lt(0), repeats.mul(PENALTY), repeats.div(PENALTY)));

    const { values, indices } = scores.div_(TEMPERATURE).sort({ descending: true });
    const totals = values.softmax(1).cumsum_(1);
    const lastKept = sw.searchsorted(totals, sw.full([draws.length, 1], TOP_P));
    const targets = totals.gather(1, lastKept).mul_(sw.tensor(draws, { shape: [-1, 1] }));
    return indices.gather(1, sw.searchsorted(totals, targets)).toTypedArray();
  });
}

/** Made-up logits, of which a few stand out as a model's do. */
export function makeStep(): Parameters<typeof sampleTopP> {
  const random = seededRandom(1);
  const logits = Float32Array.from({ length: BATCH * VOCABULARY }, () => -2 * Math.log(1 - random()) - 6);
  const history = Int32Array.from({ length: BATCH * 256 }, () => VOCABULARY * random());
  return [logits, history, Float32Array.from({ length: BATCH }, random)];
}

export function show(): void {
  console.log(`Top-p sampling from made-up logits of shape [${BATCH}, ${VOCABULARY}]`);
  console.log(`  next tokens: ${sampleTopP(...makeStep()).join(", ")}`);
}
