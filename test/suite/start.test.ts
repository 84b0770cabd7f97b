import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";

test("the main job gives the known answers, and the same as plain loops", () => {
  const output = execFileSync(process.execPath, ["--import", "tsx", "examples/start.ts"], { encoding: "utf8" });
  expect(output.match(/same answer/g)).toHaveLength(2);
  // The low of the financial crisis, against the record close of October 2007.
  expect(output).toMatch(/2009-03-09 +676\.53 +1565\.15 +2007-10-09/);
  expect(output).toMatch(/among 200000/);
});
