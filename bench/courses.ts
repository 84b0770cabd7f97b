/** What `reverse`, `exclusive` and `restart` cost beside the plain scan. */
import * as sw from "stridewise";
import { Random } from "./random.ts";
import { formatMicroseconds, formatRatio, geometricMean, secondsPerCall } from "./timing.ts";

const SCANS = [
  ["cumsum", "float32"],
  ["cumsum", "int64"],
  ["cumprod", "float32"],
  ["logcumsumexp", "float32"],
  ["cummax", "float32"],
] as const;
const LAYOUTS = [
  [[2 ** 20], 0],
  [[1000, 1000], 1],
  [[1000, 1000], 0],
  [[2 ** 12], 0],
] as const;
const SEGMENT_LENGTH = 100;

export function runCourses(device: sw.DeviceName): void {
  const random = new Random(1, device);
  const ratios: Record<string, number[]> = { reverse: [], exclusive: [], restart: [] };
  console.log(
    `\nThe plain scan's time, and each option's as a multiple of it. Segments average ${SEGMENT_LENGTH} elements.`,
  );
  for (const [name, dtype] of SCANS) {
    for (const [shape, dim] of LAYOUTS) {
      sw.scope(() => {
        const x: sw.Tensor = random.floats(shape, 0.999, 1.001).to(dtype);
        const time = (options: sw.ExclusiveScanOptions): number =>
          secondsPerCall(() => sw.scope(() => void x[name](dim, options)));
        const courses = {
          reverse: true,
          ...(name !== "cummax" && { exclusive: true }),
          restart: random.mask(shape, 1 / SEGMENT_LENGTH),
        };
        const plain = time({});
        const columns = Object.entries(courses).map(([option, value]) => {
          const ratio = time({ [option]: value }) / plain;
          ratios[option].push(ratio);
          return `${option} ${formatRatio(ratio)}`;
        });
        console.log(
          `${formatMicroseconds(plain).padStart(9)} µs  ${columns.join("  ").padEnd(46)} ${name} ${dtype} [${shape}] dim ${dim}`,
        );
      });
    }
  }
  for (const [option, all] of Object.entries(ratios))
    console.log(`${option}: geometric mean ${formatRatio(geometricMean(all))}, worst ${formatRatio(Math.max(...all))}`);
}
