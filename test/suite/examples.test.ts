import * as sw from "stridewise";
import * as io from "stridewise/io";
import { expect, test } from "vitest";
import { comments, EXAMPLES, needsWebGpu, runExample } from "../support/examples.ts";

// test/gpu runs the rest.
test.each(EXAMPLES.filter((example) => !needsWebGpu(example)))("$name", runExample);

test("every public function and member has an example", () => {
  const names = [
    ...Object.getOwnPropertyNames(sw.Tensor.prototype).filter((name) => name !== "constructor"),
    ...Object.keys(sw).filter((name) => typeof sw[name] === "function" && /^[a-z]/.test(name)),
    ...Object.keys(io),
    ...Object.keys(sw.backward).map((name) => `backward.${name}`),
  ];
  expect(names.filter((name) => !comments.some((comment) => comment.name === name))).toEqual([]);
});
