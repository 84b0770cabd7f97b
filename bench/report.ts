/** The suites that compare with PyTorch and NumPy. */
import * as sw from "stridewise";
import { type Comparison, compare, ratioOf } from "./compare.ts";
import { JOBS } from "./jobs.ts";
import type { PythonPeers } from "./python.ts";
import { Random } from "./random.ts";
import { drawWorkload, type Group } from "./sweep/index.ts";
import { sizesFor, TABLE } from "./table.ts";
import { formatMicroseconds, formatRatio, geometricMean } from "./timing.ts";
import type { Workload } from "./workload.ts";

export interface Suite {
  readonly device: sw.DeviceName;
  readonly peers: PythonPeers | undefined;
  /** Only workloads whose name matches. */
  readonly only: RegExp;
  readonly disposes: boolean;
  /** Of a plain copy, in bytes a second, for workloads that say how much they must move. */
  readonly bandwidth?: number;
}

function printRow(comparison: Comparison, bandwidth?: number): void {
  const { name, seconds, peer, copySeconds, bytes } = comparison;
  const against = peer
    ? `${formatMicroseconds(peer.seconds).padStart(9)} µs ${peer.name.padEnd(13)} ${formatRatio(ratioOf(comparison)).padStart(7)}`
    : "";
  const copy = copySeconds === undefined ? "" : ` (plain copy: ${formatMicroseconds(copySeconds)} µs)`;
  const share = bytes && bandwidth ? ` (${Math.round((100 * bytes) / seconds / bandwidth)}% of copy bandwidth)` : "";
  console.log(`${formatMicroseconds(seconds).padStart(9)} µs ${against}  ${name}${copy}${share}`);
}

export function printSummary(title: string, comparisons: readonly Comparison[]): void {
  const ratios = comparisons.map(ratioOf);
  if (ratios.length === 0 || ratios.some(Number.isNaN)) return;
  console.log(
    `${title}: geometric mean ${formatRatio(geometricMean(ratios))}, worst ${formatRatio(Math.min(...ratios))}`,
  );
}

/** Builds a workload, and compares it if its name is wanted. */
export async function attempt(
  build: () => Workload,
  { only, peers, disposes, bandwidth }: Suite,
): Promise<Comparison[]> {
  const workload = sw.scope(build);
  const outcome = only.test(workload.name) ? await compare(workload, peers, disposes) : undefined;
  for (const input of Object.values(workload.inputs)) if (input instanceof sw.Tensor) input.dispose();
  if (typeof outcome === "string")
    console.log(`left out, because PyTorch cannot run it (${outcome}): ${workload.name}`);
  if (typeof outcome !== "object") return [];
  printRow(outcome, bandwidth);
  return [outcome];
}

/** Returns the comparisons for each power of two. */
export async function runTable(powers: readonly number[], suite: Suite): Promise<Map<number, Comparison[]>> {
  const results = new Map<number, Comparison[]>();
  for (const power of powers) {
    console.log(`\n2^${power} elements: stridewise${suite.peers ? ", the fastest peer, and their ratio" : ""}`);
    const comparisons: Comparison[] = [];
    for (const [name, build] of Object.entries(TABLE).filter(([name]) => suite.only.test(name))) {
      comparisons.push(...(await attempt(() => ({ name, ...build(sizesFor(power), new Random(power)) }), suite)));
    }
    results.set(power, comparisons);
  }
  console.log();
  for (const [power, comparisons] of results) printSummary(`2^${power}`, comparisons);
  return results;
}

export async function runJobs(suite: Suite): Promise<void> {
  const comparisons: Comparison[] = [];
  for (const build of JOBS) comparisons.push(...(await attempt(() => ({ ...build(), warmUpSeconds: 1.5 }), suite)));
  printSummary("jobs", comparisons);
}

const WORST_SHOWN = 15;

export async function runSweep(group: Group, seed: number, count: number, suite: Suite): Promise<void> {
  const comparisons: Comparison[] = [];
  for (let i = 0; i < count; i++) {
    comparisons.push(...(await attempt(() => drawWorkload(new Random(seed * 10_007 + i, suite.device), group), suite)));
  }
  if (!suite.peers) return;
  console.log("\nThe worst:");
  for (const comparison of comparisons.toSorted((a, b) => ratioOf(a) - ratioOf(b)).slice(0, WORST_SHOWN))
    printRow(comparison);
  console.log();
  printSummary(`${group}, seed ${seed}, ${comparisons.length} workloads`, comparisons);
}
