import { defineConfig } from "tsdown";
import { inlineScript } from "./scripts/inline-script.ts";

export default defineConfig({
  entry: "src/index.ts",
  platform: "neutral",
  target: "node20",
  dts: true,
  // Tensors have a Symbol.dispose method, which projects that target an older JavaScript do not know.
  banner: { dts: '/// <reference lib="esnext.disposable" />' },
  plugins: [inlineScript],
});
