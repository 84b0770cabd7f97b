import { describe } from "vitest";
import { canOpen } from "../support/gpu.ts";
import { describeContract } from "../support/gpu-contract.ts";

for (const device of ["cuda", "webgpu"]) describe.runIf(await canOpen(device))(device, () => describeContract(device));
