import { defineConfig, type UserConfig } from "tsdown";
import { inlineScript } from "./scripts/inline-script.ts";

const common: UserConfig = {
  entry: { index: "src/index.ts", io: "src/io/index.ts" },
  // The same code runs in browsers, which lag behind Node.
  target: "es2023",
  fixedExtension: false,
  plugins: [inlineScript],
};

// The platform chooses among the "imports" of package.json.
export default defineConfig([
  {
    ...common,
    platform: "node",
    dts: true,
    // Projects that target an older JavaScript know neither Symbol.dispose nor Float16Array.
    banner: { dts: '/// <reference lib="esnext.disposable" />\n/// <reference lib="esnext.float16" />' },
  },
  { ...common, platform: "browser", outDir: "dist/browser", dts: false },
  {
    entry: { worker: "src/devices/platform/worker.browser.ts" },
    platform: "browser",
    outDir: "dist/browser",
    dts: false,
  },
]);
