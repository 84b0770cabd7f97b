/** `npm start` shows every example, and `npm start -- drawdown` the ones named. */
import { parseArgs } from "node:util";

const EXAMPLES = ["drawdown", "late-flights", "graph-layer", "top-p", "detections", "beam-cache"];

const { positionals: asked } = parseArgs({ allowPositionals: true });
if (!asked.every((name) => EXAMPLES.includes(name))) {
  console.error(`The examples are ${EXAMPLES.join(", ")}.`);
  process.exit(1);
}
for (const name of asked.length > 0 ? asked : EXAMPLES) {
  const example: { show(): void } = await import(`./${name}.ts`);
  example.show();
  console.log();
}
