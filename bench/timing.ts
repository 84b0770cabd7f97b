import * as sw from "stridewise";

export const BATCHES = 7;
export const BATCH_SECONDS = 0.005;

/** Long enough for V8 to optimise both the JavaScript and the kernel. */
const WARM_UP_SECONDS = 0.06;

export const now = (): number => performance.now() / 1000;

export function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
}

export function geometricMean(values: readonly number[]): number {
  return Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length);
}

/** Workers start with the first large call, and take some tens of milliseconds to join in. */
export async function startWorkers(threads: number | "auto"): Promise<void> {
  sw.configure({ threads });
  sw.zeros([2 ** 20]).dispose();
  while (sw.info().workersStarted < sw.info().threads - 1) await new Promise((resolve) => setTimeout(resolve, 10));
}

let finish = (): unknown => undefined;

/** Makes every batch end by waiting for a GPU. */
export async function timeOn(device: sw.DeviceName): Promise<void> {
  await sw.init(device);
  const marker = sw.zeros([], { device });
  finish = () => marker.item();
}

function timeBatch(call: () => void, calls: number): number {
  const start = now();
  for (let i = 0; i < calls; i++) call();
  finish();
  return now() - start;
}

/** The median of several batches, after a warm-up. */
export function secondsPerCall(
  call: () => void,
  batchSeconds = BATCH_SECONDS,
  warmUpSeconds = WARM_UP_SECONDS,
): number {
  let calls = 1;
  const warmUntil = now() + warmUpSeconds;
  for (let isFull = false; !isFull || now() < warmUntil;) {
    isFull = timeBatch(call, calls) >= batchSeconds;
    if (!isFull) calls *= 2;
  }
  return median(Array.from({ length: BATCHES }, () => timeBatch(call, calls) / calls));
}

export function formatMicroseconds(seconds: number): string {
  return Number((seconds * 1e6).toPrecision(3)).toLocaleString("en", { maximumFractionDigits: 2 });
}

export const formatRatio = (ratio: number): string => `${ratio.toFixed(2)}x`;
