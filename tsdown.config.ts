import { defineConfig, type UserConfig } from "tsdown";
import { inlineScript } from "./scripts/inline-script.ts";

const common: UserConfig = {
  entry: { index: "src/index.ts", io: "src/io/index.ts" },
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
    // Tensors have a Symbol.dispose method, which projects that target an older JavaScript do not know.
    banner: { dts: '/// <reference lib="esnext.disposable" />' },
  },
  { ...common, platform: "browser", outDir: "dist/browser", dts: false },
  {
    entry: { worker: "src/devices/platform/worker.browser.ts" },
    platform: "browser",
    outDir: "dist/browser",
    dts: false,
  },
]);
