/** Runs a job with stridewise and as a plain loop, requires the same answer of both, and prints their times. */
import { deepStrictEqual } from "node:assert";
import * as sw from "stridewise";

const RACE_MILLISECONDS = 400;

/** The median of as many calls as fit the time, which leaves out the first ones, made before anything is compiled. */
function microsecondsOf(call: () => unknown): number {
  const times: number[] = [];
  for (const end = performance.now() + RACE_MILLISECONDS; performance.now() < end;) {
    const start = performance.now();
    call();
    times.push(1000 * (performance.now() - start));
  }
  return times.sort((a, b) => a - b)[times.length >> 1];
}

export function race<Answer extends Record<string, sw.TypedArray>>(
  withTensors: () => Record<keyof Answer, sw.Tensor>,
  withLoop: () => Answer,
): Answer {
  const answer = withLoop();
  sw.scope(() => {
    for (const [name, tensor] of Object.entries(withTensors())) {
      deepStrictEqual(
        tensor.toArray(),
        Array.from<number | bigint, number>(answer[name], Number),
        `the two ${name} differ`,
      );
    }
  });
  const ours = microsecondsOf(() => sw.scope(() => void withTensors()));
  const plain = microsecondsOf(withLoop);
  console.log(
    `  stridewise ${ours.toFixed(1)} µs, a plain loop ${plain.toFixed(1)} µs (${(plain / ours).toFixed(1)}x); same answer`,
  );
  return answer;
}
