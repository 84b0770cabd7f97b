/** Runs one workload on every side, checks the answers against each other, and times them. */
import * as sw from "stridewise";
import { MOST_CHECKED, type PythonPeers, SAMPLE_STEP } from "./python.ts";
import { secondsPerCall } from "./timing.ts";
import { type Answer, timedCall, type Workload } from "./workload.ts";

export interface Comparison {
  readonly name: string;
  readonly seconds: number;
  /** The fastest peer, if any ran. */
  readonly peer?: { readonly name: string; readonly seconds: number } | undefined;
  /** A plain copy of the result's bytes, for workloads that are no more than that. */
  readonly copySeconds?: number | undefined;
  readonly bytes?: number | undefined;
}

/** Relative to the largest value. The peers round float16 and bfloat16 at every step, and NumPy float32 too. */
const TOLERANCES: Partial<Record<sw.DType, number>> = {
  float16: 2e-2,
  bfloat16: 1e-1,
  float32: 2e-3,
  complex64: 2e-3,
  float64: 1e-9,
  complex128: 1e-9,
};

/** A long softmax is all subnormal in float16, where two roundings of one value can be this far apart. */
const FLOAT16_STEP = 2 ** -24;

const partsOf = (answer: Answer): readonly (sw.Tensor | sw.TypedArray)[] =>
  Array.isArray(answer) ? answer : [answer as sw.Tensor];

export function agrees(ours: sw.Tensor, bytes: Uint8Array): boolean {
  if (Buffer.compare(ours.toBytes(), bytes) === 0) return true;
  const tolerance = TOLERANCES[ours.dtype];
  if (tolerance === undefined || bytes.length !== ours.toBytes().length) return false;
  const [actual, expected] = [ours, sw.fromBytes(bytes, { dtype: ours.dtype })].map(
    (tensor) => tensor.toTypedArray() as Float64Array,
  );
  const largest = expected.reduce(
    (most, value) => (Number.isFinite(value) ? Math.max(most, Math.abs(value)) : most),
    0,
  );
  const allowed = Math.max(tolerance * largest, ours.dtype === "float16" ? FLOAT16_STEP : 0);
  return expected.every((value, i) => Object.is(value, actual[i]) || Math.abs(value - actual[i]) <= allowed);
}

function requireAgreement(name: string, answer: Answer, peer: string, bytes: Uint8Array): void {
  let start = 0;
  const allAgree = partsOf(answer).every((part) => {
    const whole = part instanceof sw.Tensor ? part : sw.tensor(part);
    const ours = (whole.numel > MOST_CHECKED ? whole.flatten().get(sw.slice(0, null, SAMPLE_STEP)) : whole).to("cpu");
    const { length } = ours.toBytes();
    start += length;
    return agrees(ours, bytes.subarray(start - length, start));
  });
  if (!allAgree || start !== bytes.length) throw new Error(`${name}: the answer differs from ${peer}'s`);
}

/** A loop that never disposes pays for eviction and collection only once the heap has filled. */
function fillHeap(call: () => void): void {
  const { evictions, storages } = sw.memoryStats();
  call();
  if (sw.memoryStats().storages === storages && sw.memoryStats().evictions === evictions) return;
  for (let bytes = 0; bytes < 2 ** 29; bytes += 2 ** 10 + sw.memoryStats().bytes / sw.memoryStats().storages) call();
}

function timeCopy({ run }: Workload): number {
  const original = sw.scope(() => (run() as sw.Tensor).clone());
  const seconds = secondsPerCall(() => original.clone().dispose());
  original.dispose();
  return seconds;
}

/** Returns PyTorch's message if it cannot run the workload. */
export async function compare(
  workload: Workload,
  peers: PythonPeers | undefined,
  disposes = true,
): Promise<Comparison | string> {
  const { name } = workload;
  const theirs = await peers?.measure(workload);
  if (typeof theirs === "string") return theirs;
  const call = sw.scope(() => {
    const answer = workload.run();
    for (const [peer, bytes] of Object.entries(theirs?.answers ?? {})) requireAgreement(name, answer, peer, bytes);
    return timedCall(workload, answer, disposes);
  });
  if (!disposes) fillHeap(call);
  const seconds = secondsPerCall(call, disposes ? undefined : 0.04, workload.warmUpSeconds);
  const copySeconds = workload.isCopy && disposes ? timeCopy(workload) : undefined;
  const [fastest] = Object.entries(theirs?.times ?? {}).sort(([, a], [, b]) => a - b);
  return {
    name,
    seconds,
    peer: fastest && { name: fastest[0], seconds: fastest[1] },
    copySeconds,
    bytes: workload.bytes,
  };
}

export const ratioOf = ({ seconds, peer }: Comparison): number => (peer?.seconds ?? Number.NaN) / seconds;
