/** WebGPU's scans beside a plain copy, and its operators beside those of jax-js and TensorFlow.js. */
import * as sw from "stridewise";
import { agrees } from "./compare.ts";
import { copyOf, SCANS, TINY } from "./gpu-table.ts";
import { Random } from "./random.ts";
import { BATCHES, formatMicroseconds, formatRatio, geometricMean, median, now } from "./timing.ts";
import { INSTALL_HINT, loadPeers, type Operation, type Peer } from "./webgpu-peers.ts";
import { timedCall, type Workload } from "./workload.ts";

/** Long enough that the wait at a batch's end is lost in it. */
const BATCH_SECONDS = 0.05;
/** A card that has been idle, as it is while inputs are made, takes about this long to reach its full clock. */
const WAKING_SECONDS = 1.5;

/** The median of several batches. `batch` makes so many calls, and waits for the card. */
async function secondsPerCall(batch: (calls: number) => Promise<unknown>): Promise<number> {
  const time = async (calls: number): Promise<number> => {
    const start = now();
    await batch(calls);
    return now() - start;
  };
  await batch(1);
  let calls = 1;
  for (const end = now() + WAKING_SECONDS; ; calls *= 2) {
    let seconds = await time(calls);
    while (seconds >= BATCH_SECONDS && now() < end) seconds = await time(calls);
    if (seconds >= BATCH_SECONDS) break;
  }
  const times: number[] = [];
  while (times.length < BATCHES && !(times[0] > 0.3)) times.push((await time(calls)) / calls);
  return median(times);
}

function repeating(call: () => void): (calls: number) => Promise<unknown> {
  return (calls) => {
    for (let i = 0; i < calls; i++) call();
    return sw.synchronize("webgpu");
  };
}

async function timeAlone(
  build: (random: Random) => Omit<Workload, "name">,
): Promise<{ seconds: number; bytes: number | undefined }> {
  const workload = { name: "", ...sw.scope(() => build(new Random(1, "webgpu"))) };
  const seconds = await secondsPerCall(repeating(sw.scope(() => timedCall(workload, workload.run(), true))));
  for (const input of Object.values(workload.inputs)) (input as sw.Tensor).dispose();
  return { seconds, bytes: workload.bytes };
}

async function runBandwidth(only: RegExp): Promise<void> {
  const tables = Object.entries({ ...SCANS, ...TINY }).filter(([name]) => only.test(name));
  if (tables.length === 0) return;
  const copy = await timeAlone(copyOf);
  const bandwidth = (copy.bytes as number) / copy.seconds;
  console.log(`Copy bandwidth: ${(bandwidth / 1e12).toFixed(2)} TB/s, read and written`);
  for (const [name, build] of tables) {
    const { seconds, bytes } = await timeAlone(build);
    const share = bytes ? ` (${Math.round((100 * bytes) / seconds / bandwidth)}% of copy bandwidth)` : "";
    console.log(`${formatMicroseconds(seconds).padStart(9)} µs  ${name}${share}`);
  }
}

interface Inputs {
  readonly x: sw.Tensor<"float32">;
  readonly v: sw.Tensor<"float32">;
  readonly i: sw.Tensor<"int32">;
  readonly m: sw.Tensor<"bool">;
}

const OURS: Readonly<Record<Operation, (inputs: Inputs, dim: number) => sw.Tensor>> = {
  cumsum: ({ x }, dim) => x.cumsum(dim),
  cumprod: ({ x }, dim) => x.cumprod(dim),
  indexSelect: ({ x, i }, dim) => x.indexSelect(dim, i),
  gather: ({ x, i }, dim) => x.gather(dim, i),
  indexAdd: ({ x, i }) => sw.zeros(x.shape, { device: x.device }).indexAdd_(0, i, x),
  where: ({ x, m, v }) => sw.where(m, x, v),
  flip: ({ x }, dim) => x.flip(dim),
  sum: ({ x }, dim) => x.sum({ dim }),
  argmax: ({ x }, dim) => x.argmax({ dim }),
  softmax: ({ x }, dim) => x.softmax(dim),
  topk: ({ x }) => sw.scope(() => x.topk(50).values),
};

/** The operator, its input's shape given the side of a square, and the dimension. */
const CASES: readonly (readonly [Operation, (side: number) => number[], number])[] = [
  ["cumsum", (side) => [side * side], 0],
  ["cumsum", (side) => [side, side], 1],
  ["cumsum", (side) => [side, side], 0],
  ["cumprod", (side) => [side, side], 1],
  ["indexSelect", (side) => [side * side], 0],
  ["indexSelect", (side) => [(side * side) / 64, 64], 0],
  ["gather", (side) => [side, side], 1],
  ["indexAdd", (side) => [(side * side) / 64, 64], 0],
  ["where", (side) => [side, side], 0],
  ["flip", (side) => [side, side], 1],
  ["sum", (side) => [side, side], 1],
  ["argmax", (side) => [side, side], 1],
  ["softmax", (side) => [side, side], 1],
  ["topk", (side) => [8, (side * side) / 8], 1],
];

function inputsFor(operation: Operation, shape: readonly number[], dim: number): Partial<Inputs> {
  const random = new Random(1);
  const x = operation === "cumprod" ? random.floats(shape, 0.99, 1.01) : random.floats(shape);
  if (operation === "where") return { x, v: random.floats(shape), m: random.mask(shape, 0.5) };
  if (!/index|gather/.test(operation)) return { x };
  return { x, i: random.index(operation === "gather" ? shape : [shape[dim]], shape[dim]).to("int32") };
}

const mapValues = <Made>(inputs: Partial<Inputs>, make: (input: sw.Tensor) => Made): Record<string, Made> =>
  Object.fromEntries(Object.entries(inputs).map(([name, input]) => [name, make(input)]));

/** The peer's time, or why it has none. */
async function timePeer(
  peer: Peer,
  operation: Operation,
  inputs: Partial<Inputs>,
  dim: number,
  expected: sw.Tensor,
): Promise<number | string> {
  const call = peer.calls[operation];
  if (call === undefined) return "lacks it";
  const theirs = mapValues(inputs, peer.from);
  try {
    const answer = sw.tensor(await peer.read(call(theirs, dim)), { dtype: expected.dtype });
    if (!agrees(answer, expected.toBytes())) return "wrong";
    return await secondsPerCall((calls) => {
      for (let i = 1; i < calls; i++) call(theirs, dim).dispose();
      return peer.finish(call(theirs, dim));
    });
  } catch {
    return "fails";
  } finally {
    for (const input of Object.values(theirs)) input.dispose();
  }
}

async function runPeers(peers: readonly Peer[], power: number, only: RegExp): Promise<void> {
  console.log(
    `\n2^${power} elements: stridewise, ${peers.map(({ name }) => name).join(", ")}, and the ratio to the faster of those`,
  );
  const ratios: number[] = [];
  for (const [operation, shapeFor, dim] of CASES) {
    const shape = shapeFor(2 ** (power / 2));
    const name = `${operation} [${shape.join(", ")}] dim ${dim}`;
    if (!only.test(name)) continue;
    const inputs = inputsFor(operation, shape, dim);
    const [expected, ours] = [OURS[operation](inputs as Inputs, dim), mapValues(inputs, (input) => input.to("webgpu"))];
    const call = (): sw.Tensor => OURS[operation](ours as unknown as Inputs, dim);
    if (!agrees(await call().download(), expected.toBytes()))
      throw new Error(`${name}: the answer differs from the CPU's`);
    const times: (number | string)[] = [await secondsPerCall(repeating(() => call().dispose()))];
    for (const peer of peers) times.push(await timePeer(peer, operation, inputs, dim, expected));
    for (const input of Object.values(ours)) input.dispose();

    const [seconds, ...theirs] = times.filter((time) => typeof time === "number");
    if (theirs.length > 0) ratios.push(Math.min(...theirs) / seconds);
    const columns = times.map((time) =>
      (typeof time === "number" ? `${formatMicroseconds(time)} µs` : time).padStart(12),
    );
    console.log(
      `${columns.join(" ")} ${(theirs.length > 0 ? formatRatio(Math.min(...theirs) / seconds) : "").padStart(8)}  ${name}`,
    );
  }
  if (ratios.length > 0)
    console.log(
      `2^${power}: geometric mean ${formatRatio(geometricMean(ratios))}, worst ${formatRatio(Math.min(...ratios))}`,
    );
}

export async function runWebGpu(
  powers: readonly number[] | undefined,
  only: RegExp,
  withPeers: boolean,
): Promise<void> {
  if (!withPeers) return runBandwidth(only);
  const peers = await loadPeers().catch((error: Error) => console.log(`${INSTALL_HINT}\n(${error.message})`));
  for (const power of peers ? (powers ?? [16, 20, 24]) : []) await runPeers(peers as Peer[], power, only);
}
