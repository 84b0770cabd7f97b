import { expect, test } from "vitest";
import { Entrant, Trials } from "../../src/devices/cpu/threads/trials.ts";

const NANOS = 50_000;

/** A made-up machine. `run` loops over some jobs, and returns the share of them that ran alone. */
function machine() {
  let clock = 0;
  const trials = new Trials(() => clock);
  return (entrants, passes, timeOf) => {
    let alone = 0;
    for (let pass = 0; pass < passes; pass++) {
      for (const [i, entrant] of entrants.entries()) {
        trials.enter(entrant);
        clock += timeOf(entrant.isAlone, i, pass);
        alone += Number(entrant.isAlone);
      }
    }
    return alone / (passes * entrants.length);
  };
}

const jobs = (count) => Array.from({ length: count }, () => new Entrant(NANOS));
const nearCores = (isAlone) => (isAlone ? 2 : 1);
const farCores = (isAlone) => (isAlone ? 1 : 2);

test.each([1, 3, 12])("a loop of %i jobs settles on the faster way, and follows when that changes", (count) => {
  const [run, loop] = [machine(), jobs(count)];
  expect(run(loop, 20_000, nearCores)).toBeLessThan(0.02);
  run(loop, 11_000, farCores);
  expect(run(loop, 20_000, farCores)).toBeGreaterThan(0.98);
  run(loop, 11_000, nearCores);
  expect(run(loop, 20_000, nearCores)).toBeLessThan(0.02);
});

test("a job that gains from workers gives them up if the next one loses more", () => {
  const timeOf = (isAlone, i) => (i === 0 ? nearCores(isAlone) : 3 * farCores(isAlone));
  expect(machine()(jobs(2), 20_000, timeOf)).toBeGreaterThan(0.97);
});

test("neither pauses nor a tie send the workers away", () => {
  const paused = (isAlone, _, pass) => (isAlone ? 2 : pass % 9 === 0 ? 1000 : 1);
  expect(machine()(jobs(1), 20_000, paused)).toBeLessThan(0.02);
  expect(machine()(jobs(1), 20_000, () => 1)).toBeLessThan(0.02);
});

test("jobs that never repeat within a trial stay shared", () => {
  expect(machine()(jobs(500), 200, farCores)).toBe(0);
});

test("a verdict does not pass to other jobs", () => {
  const run = machine();
  run(jobs(3), 1000, farCores);
  expect(run(jobs(3), 20, farCores)).toBe(0);
});

test.each([200, 1000])("a rare job among %i frequent ones does not start a trial every time", (count) => {
  const [rare, frequent] = jobs(2);
  expect(machine()([rare, ...Array(count).fill(frequent)], 2000, nearCores)).toBeLessThan(0.02);
});
