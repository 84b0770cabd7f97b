/** The search primitive. */
import { widthOf } from "../../../core/dtype.ts";
import { planLoops } from "../../../core/loops.ts";
import { search } from "../../../kernel/ordering.ts";
import type { Launch, SearchTask } from "../../device.ts";
import { streamOf, stridesOf } from "../../streams.ts";
import type { Runtime } from "../runtime.ts";
import { Given, type Schedule } from "../spec.ts";
import { axesOf, deposit, fetch, type Port, scalarPort } from "./ports.ts";
import { groupsOf, type Spread, spreadOf, stepsIn } from "./walk.ts";

interface SearchSpec {
  readonly spread: Spread;
  readonly output: Port;
  readonly values: Port;
  readonly sorted: Port;
  readonly length: Given;
  readonly stride: Given;
  readonly isRight: boolean;
}

const schedule: Schedule<SearchSpec> = {
  name: "search",
  write(k, { spread, output, values, sorted, length, stride, isRight }) {
    const steps = stepsIn(k, spread);
    const sought = k.variables(
      "value",
      steps.map(({ offsets, isLive }) => fetch(k, values, offsets[1], isLive)[0][0]),
    );
    const places = search(
      k,
      sought,
      length,
      (i, at) => fetch(k, sorted, steps[i].offsets[2].add(at.mul(stride)), steps[i].isLive)[0][0],
      isRight,
    );
    for (const [i, { offsets, isLive }] of steps.entries())
      k.if(isLive, () => deposit(k, output, offsets[0], [[places[i]]]));
  },
};

export function prepareSearch(runtime: Runtime, task: SearchTask): Launch {
  const streams = [task.output, task.values, task.starts].map(streamOf);
  const loops = planLoops(task.output.shape, stridesOf(streams), () => "free");
  const line = { size: task.line.size, stride: task.line.stride * widthOf(task.starts.dtype) };
  const [output, values, sorted] = streams.map((stream, i) =>
    scalarPort(stream, [...axesOf(loops, i), ...(i === 2 ? [line] : [])]),
  );
  const spread = spreadOf(loops, streams[0].width);
  const spec = {
    spread,
    output,
    values,
    sorted,
    length: new Given(line.size),
    stride: new Given(line.stride),
    isRight: task.isRight,
  };
  return runtime.prepare(schedule, spec, groupsOf(spread));
}
