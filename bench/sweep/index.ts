/** Random workloads, so that speed is judged on shapes that nobody tuned for. */
import * as sw from "stridewise";
import type { Random } from "../random.ts";
import type { Workload } from "../workload.ts";
import { COMPANIONS } from "./companions.ts";
import { CORE } from "./core.ts";
import { Draw } from "./draw.ts";

export const GROUPS = { core: CORE, companions: COMPANIONS };
export type Group = keyof typeof GROUPS;

export function drawWorkload(random: Random, group: Group): Workload {
  const operator = random.pick(Object.keys(GROUPS[group]));
  const draw = new Draw(random);
  const body = GROUPS[group][operator](draw);
  const hasNumpyDTypes = Object.values(body.inputs).every(
    (input) => !(input instanceof sw.Tensor && input.dtype === "bfloat16"),
  );
  return {
    ...body,
    name: `${operator} ${[...new Set(draw.notes)].join(", ")}`,
    numpy: hasNumpyDTypes && random.device === "cpu" ? body.numpy : undefined,
    // PyTorch's deterministic scans are slower than its eager ones, which are the fairer yardstick.
    modes: [/^(log)?cum|scan/i.test(operator) ? "eager" : "deterministic"],
  };
}
