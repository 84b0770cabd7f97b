// The examples in doc comments, the README and the manual are run against the built package.
// In them, `value; // => expected` and `call; // throws SomeError` are checked.

import { readdirSync, readFileSync } from "node:fs";
import { stripTypeScriptTypes } from "node:module";
import { join } from "node:path";
import ndarray from "ndarray";
import * as ort from "onnxruntime-common";
import * as sw from "stridewise";
import * as io from "stridewise/io";
import { expect } from "vitest";

const filesIn = (folder, ending) =>
  readdirSync(folder, { recursive: true })
    .filter((name) => name.endsWith(ending))
    .map((name) => join(folder, name));

const AsyncFunction = (async () => {}).constructor;

export const comments = filesIn("src", ".ts").flatMap((file) =>
  [
    ...readFileSync(file, "utf8").matchAll(
      /@example\n([\s\S]*?)\n *\*\/\n *(?:export function |get |async )?([\w.[\]]+)/g,
    ),
  ].map(([, text, name]) => ({
    name: file.includes("backward") ? `backward.${name}` : name,
    code: text.replace(/^ *\* ?/gm, ""),
  })),
);

const blocks = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", ...filesIn("docs", ".md")].flatMap((file) =>
  [...readFileSync(file, "utf8").matchAll(/^```ts\n([\s\S]*?)^```/gm)].map(([, code], i) => ({
    name: `${file}, example ${i + 1}`,
    code,
  })),
);

export const EXAMPLES = [...comments, ...blocks];

export const needsWebGpu = ({ code }) => /await sw\.init\("webgpu".*\);$/m.test(code) && !code.includes('"cpu"');

export async function runExample({ code }) {
  const checked = code
    .replace(/^import .*$/gm, "")
    .replace(/^( *)(.+); +\/\/ => (.+)$/gm, "$1expect(plain($2)).toEqual($3);")
    .replace(/^( *)(.+); +\/\/ throws (\w+)$/gm, "$1expect(() => $2).toThrow(sw.$3);");
  expect.hasAssertions();
  const names = {
    sw,
    io,
    ort,
    ndarray,
    expect,
    plain: (value) => (value instanceof sw.Tensor ? value.toArray() : value),
  };
  await new AsyncFunction(...Object.keys(names), stripTypeScriptTypes(checked))(...Object.values(names));
}
