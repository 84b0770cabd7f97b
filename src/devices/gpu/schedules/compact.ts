/**
 * The compact primitive. Each team has a span of the mask. One launch counts each span, a scan of those counts says
 * where each team's elements go, and the last launch moves them, ranking 32 at a time by a vote.
 */

import { partsOf } from "../../../core/arrays.ts";
import { counterDType, widthOf } from "../../../core/dtype.ts";
import { UnsupportedError } from "../../../core/errors.ts";
import { planLoops } from "../../../core/loops.ts";
import { contiguousStrides, range } from "../../../core/shape.ts";
import { View } from "../../../core/view.ts";
import { unravel } from "../../../kernel/bounds.ts";
import { sum } from "../../../kernel/combiners.ts";
import { isNonzero } from "../../../kernel/element.ts";
import { type GridBuilder, TEAM_SIZE, TEAMS } from "../../../kernel/grid.ts";
import type { Memory, Value } from "../../../kernel/ir.ts";
import type { CompactAction, CompactTask, Launch, Operand } from "../../device.ts";
import { counterOf, type Stream, streamOf, stridesOf } from "../../streams.ts";
import { tuning } from "../../tuning.ts";
import { inSequence, type Runtime } from "../runtime.ts";
import type { Scratch } from "../scratch.ts";
import { type Bound, Extent, Given, type Schedule } from "../spec.ts";
import { reportFault, u32 } from "../status.ts";
import { axesOf, deposit, depositParts, fetch, fetchParts, type Port, scalarPort } from "./ports.ts";
import { prepareScan } from "./scan.ts";
import { type Step, stepAt, type Walk, walkOf } from "./walk.ts";

/** The mask is stream 0. Stream 1 is the values, or the row-major position. */
interface SpanSpec {
  readonly walk: Walk;
  readonly mask: Port;
  readonly span: Given;
  readonly spans: Given;
  /** How many elements each lane fetches at once. */
  readonly steps: number;
  readonly counts: Port;
}

/** The number of this team's span. A team that has none still keeps its group company, and finds nothing chosen. */
const spanOf = (k: GridBuilder): Value => k.let("span", k.index(k.group).mul(TEAMS).add(k.index(k.team)));

/** Visits a span's elements in order, a batch at a time. A step is live if the mask chooses it. */
function sweepSpan(k: GridBuilder, spec: Bound<SpanSpec>, number: Value, visit: (steps: Step[]) => void): void {
  const { walk, mask, span, steps: count } = spec;
  const [first, done] = [k.let("first", number.mul(span).add(k.index(k.lane))), k.variable("done", k.index(0))];
  const longest = k.let("longest", walk.count.sub(k.index(k.group).mul(TEAMS).mul(span)).min(span));
  k.while(done.lt(longest), () => {
    const steps = range(count).map((i) => stepAt(k, walk, first.add(done).add(i * TEAM_SIZE)));
    const flags = steps.map(({ offsets, isLive }) => fetch(k, mask, offsets[0], isLive)[0]);
    visit(steps.map(({ offsets }, i) => ({ offsets, isLive: k.let("isChosen", isNonzero(flags[i])) })));
    k.set(done, done.add(count * TEAM_SIZE));
  });
}

const countAt = (k: GridBuilder, counts: Bound<Port>, span: Value, isLive?: Value): Value =>
  k.index(fetch(k, counts, span.mul(widthOf(counts.dtype)), isLive)[0][0]);

const countSchedule: Schedule<SpanSpec> = {
  name: "count",
  write(k, spec) {
    const number = spanOf(k);
    const chosen = k.variable("chosen", u32(0));
    sweepSpan(k, spec, number, (steps) =>
      k.set(
        chosen,
        steps.reduce((count, { isLive }) => count.add(isLive.to("u32")), chosen),
      ),
    );
    for (let distance = 1; distance < TEAM_SIZE; distance *= 2)
      k.set(chosen, chosen.add(k.readLane(chosen, k.lane.xor(distance))));
    k.if(k.lane.eq(0).and(number.lt(spec.spans)), () =>
      deposit(k, spec.counts, number.mul(widthOf(spec.counts.dtype)), [[chosen]]),
    );
  },
};

interface ActSpec extends SpanSpec {
  readonly kind: CompactAction["kind"];
  /** The number of chosen elements must be at least `least`, and below `limit`. */
  readonly rule: { readonly least: Given; readonly limit: Given } | undefined;
  readonly values: Port | undefined;
  readonly packed: Port | undefined;
  readonly packedStride: Given;
  /** For `locate`, those of every dimension but the first. */
  readonly sizes: readonly Extent[];
}

function requireCount(k: GridBuilder, { rule, counts, spans }: Bound<ActSpec>, status: Memory): void {
  if (rule === undefined) return;
  const total = k.let("total", countAt(k, counts, spans.sub(1)));
  k.if(total.lt(rule.least).or(total.ge(rule.limit)), () => {
    k.if(k.group.or(k.thread).eq(0), () => reportFault(k, status, 0, u32(0), total));
    k.return();
  });
}

const actSchedule: Schedule<ActSpec> = {
  name: "compact",
  write(k, spec, status) {
    const { kind, values, packed, packedStride, sizes } = spec;
    requireCount(k, spec, status);
    if (packed === undefined) return;
    const number = spanOf(k);
    const before = k.variable(
      "before",
      countAt(k, spec.counts, number.sub(1), number.ne(0).and(number.lt(spec.spans))),
    );
    const earlierLanes = k.let("earlierLanes", u32(1).shl(k.lane).sub(1));

    sweepSpan(k, spec, number, (steps) => {
      const moves = steps.map(({ offsets: [, spread], isLive }) => {
        const votes = k.ballot(isLive);
        const tight = k.let("packedOffset", before.add(k.index(votes.and(earlierLanes).popcnt())).mul(packedStride));
        k.set(before, before.add(k.index(votes.popcnt())));
        if (values === undefined) {
          return () =>
            unravel(spread, sizes).map((coordinate, i) => deposit(k, packed, tight.add(8 * i), [[coordinate]]));
        }
        const [from, to] =
          kind === "select"
            ? [[values, spread] as const, [packed, tight] as const]
            : [[packed, tight] as const, [values, spread] as const];
        const moved = fetchParts(k, ...from, isLive);
        return () => depositParts(k, ...to, moved);
      });
      for (const [i, { isLive }] of steps.entries()) k.if(isLive, moves[i]);
    });
  },
};

/** The packed elements as a vector, or for `locate` as rows. It is as long as the mask could make it. */
function packedOf(action: CompactAction, { numel }: Operand): Operand | undefined {
  if (action.kind === "count") return undefined;
  if (action.kind === "place") return action.packed;
  if (action.kind === "select") return new View(action.packed, action.values.bits.dtype, [numel], [1], 0);
  return new View(action.packed, "int64", [numel], [action.shape.length], 0);
}

function vectorPort(operand: Operand): Port {
  const stream = streamOf(operand);
  return scalarPort(stream, [{ size: operand.numel + 1, stride: stream.strides[0] }]);
}

export function prepareCompact(runtime: Runtime, { mask, action, count: rule }: CompactTask, scratch: Scratch): Launch {
  const streams: Stream[] = [streamOf(mask)];
  if (action.kind === "locate") streams.push(counterOf(contiguousStrides(mask.shape)));
  else if (action.kind !== "count") streams.push(streamOf(action.values.bits));
  const loops = planLoops(mask.shape, stridesOf(streams), () => (action.kind === "count" ? "free" : "ordered"));

  const batch = TEAM_SIZE * tuning.countedSteps;
  const wanted =
    mask.numel <= 2 * batch ? mask.numel : Math.min((mask.numel * TEAM_SIZE) / tuning.fullGrid, tuning.longestSpan);
  const span = Math.ceil(wanted / batch) * batch;
  const counts = scratch.take(counterDType(mask.numel), [Math.ceil(mask.numel / span)]);
  const groups = Math.ceil(counts.numel / TEAMS);
  const shared = {
    mask: scalarPort(streams[0], axesOf(loops, 0)),
    span: new Given(span),
    spans: new Given(counts.numel),
    counts: vectorPort(counts),
  };
  const maskOnly = planLoops(mask.shape, [streams[0].strides], () => (action.kind === "count" ? "free" : "ordered"));
  const launches = [
    runtime.prepare(countSchedule, { ...shared, walk: walkOf(maskOnly), steps: tuning.countedSteps }, groups),
  ];

  const total = action.kind === "count" ? action.total : undefined;
  const sums = {
    outputs: [total?.expand(counts.shape) ?? counts],
    inputs: [counts],
    dim: 0,
    combiner: sum(counts.dtype, "int64"),
  };
  if (total || counts.numel > 1) launches.push(prepareScan(runtime, sums, total !== undefined, scratch));

  if (typeof rule === "function") {
    if (!runtime.backend.read)
      throw new UnsupportedError(
        `"${runtime.backend.name}" cannot tell the size of this result without waiting; use getAsync(), maskedSelectAsync() or nonzeroAsync()`,
      );
    const width = widthOf(counts.dtype);
    launches.push((frame) => {
      const last = frame[counts.storage.index].storage.read((counts.offset + counts.numel - 1) * width, width);
      rule(Number(partsOf(last, counts.dtype)[0]), frame);
    });
  }
  const limits = typeof rule === "object" ? rule : undefined;
  const packed = packedOf(action, mask)?.bits;
  if (packed || limits) {
    const spec: ActSpec = {
      ...shared,
      walk: walkOf(loops),
      steps: tuning.compactedSteps,
      kind: action.kind,
      rule: limits && { least: new Given(limits.least), limit: new Given(limits.most + 1) },
      values: streams[1]?.slot && scalarPort(streams[1], axesOf(loops, 1)),
      packed: packed && vectorPort(packed),
      packedStride: new Given(packed ? streamOf(packed).strides[0] : 0),
      sizes: action.kind === "locate" ? action.shape.slice(1).map((size) => new Extent(size)) : [],
    };
    launches.push(runtime.prepare(actSchedule, spec, groups, limits ? [(count) => limits.fault(Number(count))] : []));
  }
  return inSequence(launches);
}
