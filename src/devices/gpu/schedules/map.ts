/** The map primitive: a formula applied to every element. */
import { type Loop, planLoops } from "../../../core/loops.ts";
import type { Formula } from "../../../kernel/formulas.ts";
import type { Launch, MapTask } from "../../device.ts";
import { type Stream, stepsOf, streamOf, stridesOf } from "../../streams.ts";
import { tuning } from "../../tuning.ts";
import { byAlignment, inSequence, type Runtime, VECTOR_BYTES } from "../runtime.ts";
import type { Schedule } from "../spec.ts";
import { axesOf, byLane, deposit, fetch, type Port, portOf } from "./ports.ts";
import { byLanes, groupsOf, lanesFor, type Spread, spreadOf, stepsIn } from "./walk.ts";

interface MapSpec {
  readonly spread: Spread;
  readonly output: Port;
  readonly inputs: readonly Port[];
  readonly formula: Formula;
}

const schedule: Schedule<MapSpec> = {
  name: "map",
  write(k, { spread, output, inputs, formula }) {
    const steps = stepsIn(k, spread);
    const operands = steps.map(({ offsets, isLive }) =>
      inputs.map((port, i) => fetch(k, port, offsets[i + 1], isLive)),
    );
    for (const [i, { offsets, isLive }] of steps.entries()) {
      k.if(isLive, () => deposit(k, output, offsets[0], byLane(output.lanes, operands[i], formula.apply)));
    }
  },
};

function prepareLoops(runtime: Runtime, formula: Formula, streams: readonly Stream[], loops: readonly Loop[]): Launch {
  return byAlignment(streams, (phases) => {
    const lanes = lanesFor(streams[0], axesOf(loops, 0), streams, stepsOf(loops), phases);
    const [output, ...inputs] = streams.map((stream, i) => portOf(stream, axesOf(loops, i), lanes, phases));
    const spread = spreadOf(byLanes(loops, lanes), lanes * Math.max(...streams.map(({ width }) => width)));
    return runtime.prepare(schedule, { spread, output, inputs, formula }, groupsOf(spread));
  });
}

export function prepareMap(runtime: Runtime, { output, inputs, formula }: MapTask): Launch {
  const streams = [output, ...inputs].map(streamOf);
  const loops = planLoops(output.shape, stridesOf(streams), () => "free");
  const [row] = loops;
  const tail = row.size % VECTOR_BYTES;
  if (loops.length > 1 || tail === 0 || row.size < tuning.splitTail)
    return prepareLoops(runtime, formula, streams, loops);

  // A few elements at the end must not cost all the others their vectors.
  const body = row.size - tail;
  const rest = streams.map((stream, i) => ({ ...stream, offset: stream.offset + body * row.strides[i] }));
  return inSequence([
    prepareLoops(runtime, formula, streams, [{ ...row, size: body }]),
    prepareLoops(runtime, formula, rest, [{ ...row, size: tail }]),
  ]);
}
