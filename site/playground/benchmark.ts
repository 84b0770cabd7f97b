/** A few operators beside the loops that one would write instead, in the visitor's own browser. */
import * as sw from "stridewise";

export interface Timing {
  readonly name: string;
  readonly microseconds: number;
  readonly loopMicroseconds: number;
}

const LENGTH = 2 ** 20;
const BINS = 1024;
/** A page's clock may tick only every tenth of a millisecond, so calls are timed in batches. */
const BATCH_MILLISECONDS = 25;
const BATCHES = 7;

const pause = (): Promise<void> => new Promise((resolve) => setTimeout(resolve));

async function microsecondsOf(call: () => unknown): Promise<number> {
  const times: number[] = [];
  while (times.length < BATCHES) {
    await pause();
    const start = performance.now();
    let calls = 0;
    for (; performance.now() - start < BATCH_MILLISECONDS; calls++) call();
    times.push((1000 * (performance.now() - start)) / calls);
  }
  return times.sort((a, b) => a - b)[BATCHES >> 1];
}

export async function* benchmark(): AsyncGenerator<Timing> {
  const values = Float32Array.from({ length: LENGTH }, Math.random);
  const places = Int32Array.from(values, () => LENGTH * Math.random());
  const [bins, flags] = [places.map((place) => place % BINS), Uint8Array.from(places, (place) => place % 2)];
  const tensors = [sw.tensor(values), sw.tensor(places), sw.tensor(bins), sw.tensor(flags, { dtype: "bool" })] as const;
  const [x, index, bin, mask] = tensors;
  const [out, positions] = [new Float32Array(LENGTH), new Int32Array(LENGTH)];

  const races: Record<string, [() => unknown, () => unknown]> = {
    cumsum: [
      () => x.cumsum(0),
      () => {
        for (let i = 0, total = 0; i < LENGTH; i++) {
          total += values[i];
          out[i] = total;
        }
      },
    ],
    cummax: [
      () => x.cummax(0),
      () => {
        for (let i = 0, best = 0; i < LENGTH; i++) {
          if (values[i] >= values[best]) best = i;
          out[i] = values[best];
          positions[i] = best;
        }
      },
    ],
    "x.get(index)": [
      () => x.get(index),
      () => {
        for (let i = 0; i < LENGTH; i++) out[i] = values[places[i]];
      },
    ],
    "x.get(mask)": [
      () => x.get(mask),
      () => {
        for (let i = 0, count = 0; i < LENGTH; i++) if (flags[i]) out[count++] = values[i];
      },
    ],
    "indexAdd, 1024 bins": [
      () => sw.zeros([BINS]).indexAdd_(0, bin, x),
      () => {
        out.fill(0, 0, BINS);
        for (let i = 0; i < LENGTH; i++) out[bins[i]] += values[i];
      },
    ],
  };
  for (const [name, [ours, loop]] of Object.entries(races))
    yield {
      name,
      microseconds: await microsecondsOf(() => sw.scope(() => void ours())),
      loopMicroseconds: await microsecondsOf(loop),
    };
  for (const tensor of tensors) tensor.dispose();
}
