import { defineConfig } from "tsdown";
import { inlineScript } from "./scripts/inline-script.ts";

export default defineConfig({
  entry: "src/index.ts",
  platform: "neutral",
  target: "node20",
  dts: true,
  plugins: [inlineScript],
});
