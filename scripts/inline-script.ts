import { dirname, resolve } from "node:path";
import { Rolldown } from "tsdown";

const SUFFIX = "?script";
const PREFIX = "\0script:";

interface InlinePlugin {
  readonly name: string;
  readonly enforce: "pre";
  resolveId(source: string, importer: string | undefined): string | null;
  load(id: string): Promise<string | null>;
}

/** Makes `import text from "./file.ts?script"` give that file and its imports as one script, in builds and in tests. */
export const inlineScript: InlinePlugin = {
  name: "inline-script",
  enforce: "pre",
  resolveId(source, importer) {
    if (!source.endsWith(SUFFIX) || importer === undefined) return null;
    return `${PREFIX}${resolve(dirname(importer), source.slice(0, -SUFFIX.length))}.js`;
  },
  async load(id) {
    if (!id.startsWith(PREFIX)) return null;
    const input = id.slice(PREFIX.length, -".js".length);
    const { output } = await Rolldown.build({ input, write: false, output: { format: "iife", minify: true } });
    return `export default ${JSON.stringify(output[0].code)};`;
  },
};
