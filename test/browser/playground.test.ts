// The playground of the built site.
import { afterAll, afterEach, beforeAll, beforeEach, expect, test } from "vitest";
import { launchChromium, serve } from "../../scripts/browser.ts";

let browser;
let site;
let page;
let errors;

beforeAll(async () => {
  [browser, site] = await Promise.all([launchChromium(), serve("site/.vitepress/dist")]);
}, 60_000);

beforeEach(async () => {
  [page, errors] = [await browser.newPage(), []];
  page.on("pageerror", (error) => errors.push(error));
  await page.goto(`${site.url}playground.html`);
  await page.waitForSelector(".result");
});

afterEach(async () => {
  await page.close();
  expect(errors).toEqual([]);
});

afterAll(async () => {
  await browser.close();
  site.close();
});

const textOf = async (selector) => (await page.locator(selector).allTextContents()).join(" ");
const type = (name, text) => page.fill(`[name=${name}]`, text);
const choose = (name) => page.getByRole("button", { name, exact: true }).click();

test("a subscript shows the chosen cells and the result, or the error", async () => {
  await type("subscript", "[True, False, False, True], ::-3, None");
  expect([await textOf(".chosen"), await textOf(".result .cell")]).toEqual(["2 5 20 23", "5 2 23 20"]);
  expect(await textOf(".call")).toBe('x.get([true, false, false, true], "::-3", null)');
  await type("subscript", "..., 9");
  expect(await textOf(".error")).toMatch(/^IndexError: get: index 9 is out of bounds/);
  expect(await page.locator(".source .cell").count()).toBe(24);
});

test("a scatter and a scan show where a cell came from", async () => {
  await choose("Scatter");
  expect(await textOf(".result .cell")).toBe("7 0 1 0 0 0 2 0 0 14");
  await page.locator(".result .cell").last().hover();
  expect(await textOf(".chosen")).toBe("5 9");
  await choose("Scan");
  expect(await textOf(".result .cell")).toBe("3 4 8 1 6 15 2 8 13 3 8 16");
  await page.selectOption("[name=scan]", "cummax");
  await page.locator(".result .cell").nth(8).focus();
  expect(await textOf(".chosen")).toBe("6");
});

test.each([
  '<img src=x onerror="window.ran=1">',
  "window.ran = 1",
  "[[[",
  "1 2",
  "constructor",
  "[:, ...]",
  "[".repeat(900),
  "9".repeat(99),
])("odd input %# stays text, and gets a message", async (text) => {
  for (const [tab, field] of [
    ["Subscript", "subscript"],
    ["Subscript", "shape"],
    ["Scatter", "into"],
    ["Scan", "dim"],
  ]) {
    await choose(tab);
    await type(field, text);
    expect(await textOf(".error")).toMatch(/Error: /);
  }
  expect([await page.locator(".playground img").count(), await page.evaluate(() => window.ran)]).toEqual([
    0,
    undefined,
  ]);
});

test("the button benchmarks this browser", async () => {
  await choose("Benchmark this browser");
  await page.waitForSelector("text=On 1 thread: the page is not cross-origin isolated");
  expect((await textOf(".playground td")).match(/\d+ µs \d+ µs [\d.]+x/g)).toHaveLength(5);
});

test("the reference has the methods", async () => {
  await page.goto(`${site.url}reference/stridewise/classes/Tensor.html`);
  expect(await textOf("h3")).toMatch(/cumsum\(\).*scatterReduce\(\)/s);
});
