// The packed package in Chromium, by way of each bundler with no settings.
import { copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { gzipSync } from "node:zlib";
import * as esbuild from "esbuild";
import * as vite from "vite";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import webpack from "webpack";
import { ISOLATED, launchChromium, serve } from "../../scripts/browser.ts";
import { emptyProject } from "../support/project.ts";

const ANSWERS = { sums: [2 ** 20 * (2 ** 21 - 1)], picked: [2 ** 21 - 2, 2 ** 21 - 1] };
const THREADED = { ...ANSWERS, threads: 2, workersStarted: 1 };
const ON_WEBGPU = [199_990_000, [0, 1], [0, 9, 2], [299], "IndexError", "DeviceError"];
const STRICT = "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'";

const project = emptyProject();
const inProject = (...names) => join(project.folder, ...names);
const pageFor = (script) =>
  `<!doctype html><link rel="icon" href="data:,"><script type="module" src="${script}"></script>`;
let browser;

beforeAll(async () => {
  project.install(project.pack());
  copyFileSync("test/browser/app.js", inProject("app.js"));
  project.write("index.html", pageFor("./app.js"));
  await esbuild.build({
    entryPoints: [inProject("app.js")],
    bundle: true,
    splitting: true,
    format: "esm",
    outdir: inProject("esbuild"),
  });
  project.write("esbuild/index.html", pageFor("app.js"));
  copyFileSync(inProject("node_modules/stridewise/dist/browser/worker.js"), inProject("esbuild/worker.js"));
  browser = await launchChromium();
}, 120_000);

afterAll(async () => {
  await browser.close();
  project.remove();
});

async function open(url) {
  const page = await browser.newPage();
  onTestFinished(() => page.close());
  await page.goto(url);
  // Playwright's own ways to wait evaluate text, which a strict CSP forbids.
  await expect.poll(() => page.evaluate(() => "app" in globalThis).catch(() => false), { timeout: 30_000 }).toBe(true);
  return page;
}

async function openFolder(folder, headers) {
  const site = await serve(inProject(folder), headers);
  onTestFinished(site.close);
  return open(site.url);
}

const onCpu = (page, settings = { threads: 2 }) => page.evaluate((given) => app.onCpu(given), settings);

const BUNDLERS = {
  esbuild: () => openFolder("esbuild", ISOLATED),
  async webpack() {
    const stats = await promisify(webpack)({
      mode: "production",
      performance: false,
      context: project.folder,
      entry: "./app.js",
      output: { path: inProject("webpack") },
    });
    expect([...stats.compilation.errors, ...stats.compilation.warnings]).toEqual([]);
    project.write("webpack/index.html", pageFor("main.js").replace('type="module"', ""));
    return openFolder("webpack", ISOLATED);
  },
  async "vite build"() {
    await vite.build({ root: project.folder, logLevel: "error" });
    return openFolder("dist", ISOLATED);
  },
  async "vite dev"() {
    const server = await vite.createServer({
      root: project.folder,
      logLevel: "error",
      server: { host: "127.0.0.1", headers: ISOLATED },
    });
    onTestFinished(() => server.close());
    return open((await server.listen()).resolvedUrls.local[0]);
  },
};

test.each(Object.keys(BUNDLERS))("under %s, threads and WebGPU work", async (name) => {
  const page = await BUNDLERS[name]();
  expect(await onCpu(page)).toMatchObject(THREADED);
  expect(await page.evaluate(() => app.onWebGpu())).toEqual(ON_WEBGPU);
});

test("a page that is not isolated runs on one thread, and says why", async () => {
  const result = await onCpu(await openFolder("esbuild"));
  expect(result).toMatchObject({
    ...ANSWERS,
    threads: 1,
    threadLimit: expect.stringMatching(/not cross-origin isolated/),
  });
});

test.each([
  [ISOLATED, 2],
  [{}, 1],
])("it runs in a worker too (%#)", async (headers, threads) => {
  const page = await openFolder("esbuild", headers);
  const inWorker = () =>
    new Promise((resolve) => {
      const worker = new Worker("app.js", { type: "module" });
      worker.onmessage = ({ data }) => resolve(data);
      worker.postMessage("go");
    });
  expect(await page.evaluate(inWorker)).toMatchObject({ ...ANSWERS, threads });
});

test.each([
  [STRICT, {}, { ...ANSWERS, threads: 1, threadLimit: expect.stringMatching(/worker-src blob:/) }],
  [`${STRICT}; worker-src blob:`, {}, THREADED],
  [STRICT, { workerUrl: "worker.js" }, THREADED],
  [
    STRICT,
    { workerUrl: "absent.js" },
    { ...ANSWERS, threads: 1, threadLimit: expect.stringMatching(/absent.js did not load/) },
  ],
])("under the CSP %s, with %j", async (policy, settings, expected) => {
  const page = await openFolder("esbuild", { ...ISOLATED, "Content-Security-Policy": policy });
  expect(await onCpu(page, { threads: 2, ...settings })).toMatchObject(expected);
});

test("a CSP that forbids WebAssembly gets an error that names the remedy", async () => {
  const page = await openFolder("esbuild", { "Content-Security-Policy": "script-src 'self'" });
  // From a timer, since the browser relaxes the policy for code that a debugger runs.
  const message = await page.evaluate(
    () => new Promise((resolve) => setTimeout(() => app.onCpu().then(resolve, (error) => resolve(error.message)))),
  );
  expect(message).toMatch(/^arange: WebAssembly refused a kernel; .*'wasm-unsafe-eval'/);
});

test("the CPU's part is under 100 kB gzipped, and holds no GPU code", async () => {
  project.write("all.js", 'export * from "stridewise";');
  const { metafile } = await esbuild.build({
    absWorkingDir: project.folder,
    entryPoints: ["all.js"],
    bundle: true,
    splitting: true,
    minify: true,
    format: "esm",
    outdir: "all",
    metafile: true,
  });
  const loaded = new Set(["all/all.js"]);
  for (const file of loaded)
    for (const { path, kind } of metafile.outputs[file].imports) if (kind === "import-statement") loaded.add(path);
  const texts = [...loaded].map((file) => readFileSync(inProject(file), "utf8"));
  expect(texts.reduce((bytes, text) => bytes + gzipSync(text).length, 0)).toBeLessThan(100_000);
  expect(texts.join()).not.toMatch(/workgroupBarrier|applyRuns/);
  expect(Object.keys(metafile.outputs).length).toBeGreaterThan(loaded.size);
});
