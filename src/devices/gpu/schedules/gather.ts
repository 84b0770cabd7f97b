/** The gather primitive, and the check, which follows indices to nothing. */
import { planLoops } from "../../../core/loops.ts";
import type { CheckTask, GatherTask, Launch } from "../../device.ts";
import { stepsOf, streamOf, stridesOf } from "../../streams.ts";
import { byAlignment, type Runtime } from "../runtime.ts";
import type { Schedule } from "../spec.ts";
import { follow, type LookupSpec, Lookups } from "./lookups.ts";
import { axesOf, depositParts, fetchParts, type Port, portOf } from "./ports.ts";
import { byLanes, groupsOf, lanesFor, type Spread, spreadOf, stepsIn } from "./walk.ts";

interface CheckSpec {
  readonly spread: Spread;
  readonly lookups: readonly LookupSpec[];
}

const checkSchedule: Schedule<CheckSpec> = {
  name: "check",
  write: (k, { spread, lookups }, status) => follow(k, lookups, stepsIn(k, spread), status),
};

export function prepareCheck(runtime: Runtime, check: CheckTask): Launch {
  const { index, size } = check;
  const lookups = new Lookups({ base: index, lookups: [{ index, axes: [{ size, stride: 0 }], check }] });
  const loops = planLoops(index.shape, stridesOf(lookups.streams), () => "free");
  const spread = spreadOf(loops, lookups.streams[0].width);
  return runtime.prepare(checkSchedule, { spread, lookups: lookups.specs(loops) }, groupsOf(spread), lookups.verdicts);
}

const gatherSchedule: Schedule<CheckSpec & { readonly output: Port; readonly source: Port }> = {
  name: "gather",
  write(k, { spread, lookups, output, source }, status) {
    const steps = follow(k, lookups, stepsIn(k, spread), status);
    const picked = steps.map(({ offsets, shift, isLive }) => fetchParts(k, source, offsets[1].add(shift), isLive));
    for (const [i, { offsets, isLive }] of steps.entries())
      k.if(isLive, () => depositParts(k, output, offsets[0], picked[i]));
  },
};

export function prepareGather(runtime: Runtime, task: GatherTask): Launch {
  const lookups = new Lookups(task.source);
  const streams = [task.output, task.source.base].map(streamOf);
  const loops = planLoops(task.output.shape, stridesOf([...streams, ...lookups.streams]), () => "free");
  const axes = [axesOf(loops, 0), [...lookups.axes, ...axesOf(loops, 1)]];
  const picksRows = lookups.standStillAlong(loops[loops.length - 1]);

  return byAlignment(streams, (phases) => {
    const lanes = picksRows ? lanesFor(streams[0], axes[0], streams, stepsOf(loops), phases) : 1;
    const [output, source] = streams.map((stream, i) => portOf(stream, axes[i], lanes, phases));
    const spread = spreadOf(byLanes(loops, lanes), lanes * streams[0].width);
    const spec = { spread, lookups: lookups.specs(loops), output, source };
    return runtime.prepare(gatherSchedule, spec, groupsOf(spread), lookups.verdicts);
  });
}
