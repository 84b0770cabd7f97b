import { defineConfig } from "vitest/config";
import { inlineScript } from "./scripts/inline-script.ts";

export default defineConfig({
  plugins: [inlineScript],
  test: { testTimeout: 300_000 },
});
