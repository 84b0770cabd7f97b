/**
 * Prints a kernel as a WGSL module. Binding 0 is a uniform block of words: a header, the byte at which each buffer
 * starts within its binding, and then the numbers, in two words each.
 */
import { range } from "../../../core/shape.ts";
import { GROUP_SIZE, type GridKernel, TEAM_SIZE } from "../../../kernel/grid.ts";
import { type Memory, sizeOf } from "../../../kernel/ir.ts";
import { FunctionPrinter } from "./function.ts";
import { LIBRARY } from "./library.ts";
import { WordArray } from "./memory.ts";
import { accessesIn, statementsIn } from "./survey.ts";

export const Header = { serial: 0, groups: 1, rowOfGroups: 2, zero: 3, length: 4 } as const;

/** The shared memory that a module takes for itself. */
export const RESERVED_SHARED_BYTES = 4 * GROUP_SIZE + 16;

export const uniformWords = ({ buffers, parameters }: GridKernel): number =>
  Header.length + 4 * Math.ceil((buffers.length + 2 * parameters.length) / 4);

/** Where a team is a subgroup. */
const SUBGROUP_TEAMS = [
  ["readLane", "fn readLane(word: u32, lane: u32) -> u32 { return subgroupShuffle(word, lane); }"],
  ["ballot", "fn ballot(vote: bool) -> u32 { return subgroupBallot(vote).x; }"],
] as const;

/** Elsewhere its lanes meet in shared memory. */
const SHARED_TEAMS = [
  ["exchange", `var<workgroup> exchange: array<u32, ${GROUP_SIZE}>;`],
  [
    "readLane",
    `fn readLane(word: u32, lane: u32) -> u32 {
  workgroupBarrier(); exchange[ownThread] = word; workgroupBarrier();
  return exchange[(ownThread & ~${TEAM_SIZE - 1}u) + lane];
}`,
  ],
  [
    "ballot",
    `fn ballot(vote: bool) -> u32 {
  workgroupBarrier(); exchange[ownThread] = u32(vote) << ownThread; workgroupBarrier();
  var votes = 0u;
  for (var lane = 0u; lane < ${TEAM_SIZE}u; lane++) { votes |= exchange[(ownThread & ~${TEAM_SIZE - 1}u) + lane]; }
  return votes;
}`,
  ],
] as const;

const AGREEMENT = `var<workgroup> agreement: bool;
fn agreed(holds: bool) -> bool { if (ownThread == 0u) { agreement = holds; } return workgroupUniformLoad(&agreement); }`;

/** The definitions that `text` refers to, at first or at second hand. */
function neededBy(text: string, definitions: ReadonlyMap<string, string>): string[] {
  const needed = new Set([text]);
  for (const user of needed)
    for (const [name, definition] of definitions)
      if (user.includes(`${name}(`) || user.includes(`${name}[`)) needed.add(definition);
  return [...needed].slice(1);
}

export interface Module {
  readonly text: string;
  /** For each binding after the first. */
  readonly isWritten: readonly boolean[];
}

/** WebGPU does not let a written buffer be bound twice, so `bindings` says which of the kernel's share one. */
export function printModule(kernel: GridKernel, bindings: readonly number[], hasTeams: boolean): Module {
  const { name, buffers, shared, parameters, body } = kernel;
  const accesses = accessesIn(statementsIn(body));
  const arrayFor = (label: string, holds: (memory: Memory) => boolean): WordArray =>
    new WordArray(
      label,
      accesses.filter(({ memory }) => holds(memory)),
    );
  const bound = range(Math.max(...bindings) + 1).map((binding) =>
    arrayFor(
      `${buffers[bindings.indexOf(binding)].name}_words`,
      (memory) => bindings[buffers.indexOf(memory)] === binding,
    ),
  );
  const word = (i: number): string => `launch.words[${i >> 2}].${"xyzw"[i % 4]}`;

  const places = new Map(
    buffers.map((buffer, i) => [buffer, { array: bound[bindings[i]], base: word(i) as string | undefined }]),
  );
  const sharedArrays = [...shared].map(([memory, bytes]) => {
    const array = arrayFor(`${memory.name}_shared`, (accessed) => accessed === memory);
    places.set(memory, { array, base: undefined });
    return `var<workgroup> ${array.name}: ${array.type(bytes)};`;
  });

  const functions = new Map<string, string>();
  const printer = new FunctionPrinter({ places, functions }, body);
  printer.define(kernel.thread, ["ownThread"]);
  printer.define(kernel.group, ["ownGroup"]);
  printer.define(kernel.serial, ["launch.serial"]);
  for (const [i, parameter] of parameters.entries()) {
    const [low, high] = [0, 1].map((half) => word(buffers.length + 2 * i + half));
    printer.define(parameter, [sizeOf(parameter.type) === 8 ? `vec2u(${low}, ${high})` : low]);
  }
  const code = printer.print();

  const usesSubgroups = hasTeams && /\b(readLane|ballot)\(/.test(code);
  const definitions = new Map([
    ...LIBRARY,
    ...functions,
    ...(usesSubgroups ? SUBGROUP_TEAMS : SHARED_TEAMS),
    ["agreed", AGREEMENT],
  ]);
  const [ids, thread] = usesSubgroups
    ? ["@builtin(subgroup_id) team: u32, @builtin(subgroup_invocation_id) lane: u32", `team * ${TEAM_SIZE}u + lane`]
    : ["@builtin(local_invocation_index) index: u32", "index"];
  const text = [
    ...(usesSubgroups ? ["enable subgroups;", "diagnostic(off, subgroup_uniformity);"] : []),
    `struct Launch { serial: u32, groups: u32, rowOfGroups: u32, zero: u32, words: array<vec4u, ${(uniformWords(kernel) - Header.length) / 4}> }`,
    "@group(0) @binding(0) var<uniform> launch: Launch;",
    ...bound.map(
      (array, i) =>
        `@group(0) @binding(${i + 1}) var<storage, ${array.isWritten ? "read_write" : "read"}> ${array.name}: ${array.type()};`,
    ),
    ...sharedArrays,
    "var<private> ownThread: u32;",
    ...neededBy(code, definitions),
    `@compute @workgroup_size(${GROUP_SIZE})`,
    `fn ${name}(@builtin(workgroup_id) place: vec3u, ${ids}) {`,
    `  ownThread = ${thread};`,
    "  let ownGroup = place.y * launch.rowOfGroups + place.x;",
    "  if (ownGroup >= launch.groups) { return; }",
    code,
    "}\n",
  ].join("\n");
  return { text, isWritten: bound.map(({ isWritten }) => isWritten) };
}
