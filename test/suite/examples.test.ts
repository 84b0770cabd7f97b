// The examples in doc comments, the README and the manual are run against the built package.
// In them, `value; // => expected` and `call; // throws SomeError` are checked.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import * as sw from "stridewise";
import ts from "typescript";
import { expect, test } from "vitest";

const filesIn = (folder, ending) =>
  readdirSync(folder, { recursive: true })
    .filter((name) => name.endsWith(ending))
    .map((name) => join(folder, name));

const comments = filesIn("src", ".ts").flatMap((file) =>
  [
    ...readFileSync(file, "utf8").matchAll(/@example\n([\s\S]*?)\n *\*\/\n *(?:export function |get )?([\w.[\]]+)/g),
  ].map(([, text, name]) => ({
    name: file.includes("backward") ? `backward.${name}` : name,
    code: text.replace(/^ *\* ?/gm, ""),
  })),
);

const blocks = ["README.md", ...filesIn("docs", ".md")].flatMap((file) =>
  [...readFileSync(file, "utf8").matchAll(/^```ts\n([\s\S]*?)^```/gm)].map(([, code], i) => ({
    name: `${file}, example ${i + 1}`,
    code,
  })),
);

test.each([...comments, ...blocks])("$name", ({ code }) => {
  const checked = code
    .replace(/^import .*$/gm, "")
    .replace(/^( *)(.+); +\/\/ => (.+)$/gm, "$1expect(plain($2)).toEqual($3);")
    .replace(/^( *)(.+); +\/\/ throws (\w+)$/gm, "$1expect(() => $2).toThrow(sw.$3);");
  const { outputText } = ts.transpileModule(checked, { compilerOptions: { target: "es2022" } });
  expect.hasAssertions();
  new Function("sw", "expect", "plain", outputText)(sw, expect, (value) =>
    value instanceof sw.Tensor ? value.toArray() : value,
  );
});

test("every public function and member has an example", () => {
  const names = [
    ...Object.getOwnPropertyNames(sw.Tensor.prototype).filter((name) => name !== "constructor"),
    ...Object.keys(sw).filter((name) => typeof sw[name] === "function" && /^[a-z]/.test(name)),
    ...Object.keys(sw.backward).map((name) => `backward.${name}`),
  ];
  expect(names.filter((name) => !comments.some((comment) => comment.name === name))).toEqual([]);
});
