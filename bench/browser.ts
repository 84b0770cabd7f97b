/** The standard table in Chromium, on a page that may use threads, beside the same in Node. */
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { ISOLATED, launchChromium, serve } from "../scripts/browser.ts";
import { timeOne } from "./own-times.ts";
import { TABLE } from "./table.ts";
import { formatMicroseconds, formatRatio, geometricMean } from "./timing.ts";

export async function runInBrowser(powers: readonly number[], only: RegExp): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), "stridewise-bench-"));
  const entryPoints = [fileURLToPath(new URL("own-times.ts", import.meta.url))];
  await build({ entryPoints, bundle: true, globalName: "bench", outfile: join(folder, "bench.js") });
  writeFileSync(join(folder, "index.html"), '<!doctype html><script src="bench.js"></script>');
  const [site, browser] = [await serve(folder, ISOLATED), await launchChromium()];
  try {
    const page = await browser.newPage();
    await page.goto(site.url);
    for (const power of powers) {
      console.log(
        `\n2^${power} elements: Chromium ${browser.version()}, Node, and the first as a multiple of the second`,
      );
      const ratios: number[] = [];
      for (const name of Object.keys(TABLE).filter((each) => only.test(each))) {
        const inPage = await page.evaluate<number>(`bench.timeOne(${JSON.stringify(name)}, ${power})`);
        const inNode = await timeOne(name, power);
        ratios.push(inPage / inNode);
        console.log(
          `${[inPage, inNode].map((seconds) => `${formatMicroseconds(seconds).padStart(9)} µs`).join(" ")} ${formatRatio(inPage / inNode).padStart(7)}  ${name}`,
        );
      }
      console.log(
        `2^${power}: geometric mean ${formatRatio(geometricMean(ratios))}, worst ${formatRatio(Math.max(...ratios))}`,
      );
    }
  } finally {
    await browser.close();
    site.close();
    rmSync(folder, { recursive: true });
  }
}
