/** Combiners made from others, for scans that restart or run backwards. A mask or a count is one more input, the last. */
import { type Combiner, inEveryForm, type State } from "./combiners.ts";
import { choose, isNonzero } from "./element.ts";
import { constant, integerType, isFloatType, select, sizeOf, type Value } from "./ir.ts";

/** `value` where `keeps` is all ones, and `identity` where it is zero. Bits are masked, which is cheaper than choosing. */
function keepOr(keeps: Value, value: Value, identity: Value): Value {
  const type = integerType(sizeOf(value.type), true);
  const [bits, blank] = [value.bitcast(type), identity.bitcast(type)];
  const kept = Object.is(Number(identity.literal), 0)
    ? bits.and(keeps.to(type))
    : bits.xor(blank).and(keeps.to(type)).xor(blank);
  return kept.bitcast(value.type);
}

/** The state ends with whether it still includes all that came before it. */
function restartingForm(combiner: Combiner): Combiner {
  const { name, grouping, isCostly, displaces } = combiner;
  // As an identity, +0 differs from -0 only in what it makes of -0, and takes two steps fewer.
  const blanks = combiner.identity.map((part) => (isFloatType(part.type) && part.literal === 0 ? part.like(0) : part));
  const type = integerType(Math.max(sizeOf(blanks[0].type), 4), true);
  const inner = (state: State): State => state.slice(0, -1);
  const keepsOf = (state: State): Value => state[state.length - 1];
  const unmasked: Combiner = {
    name: `restarting ${name}`,
    grouping,
    isCostly,
    identity: [...combiner.identity, constant(type, -1)],
    lift: (inputs, position) => [...combiner.lift(inputs.slice(0, -1), position), constant(type, -1)],
    combine: (earlier, later) => [...combiner.combine(inner(earlier), inner(later)), keepsOf(earlier)],
    displaces: displaces && ((earlier, later) => displaces(inner(earlier), inner(later))),
    finish: (state) => combiner.finish(inner(state)),
  };
  return {
    ...unmasked,
    unmasked,

    lift(inputs, position) {
      const [[restarts]] = inputs.slice(-1);
      return unmasked.lift(inputs, position).with(-1, select(restarts, constant(type, 0), -1));
    },
    combine(earlier, later) {
      const kept = inner(earlier).map((part, i) => keepOr(keepsOf(later), part, blanks[i]));
      return [...combiner.combine(kept, inner(later)), keepsOf(earlier).and(keepsOf(later))];
    },
    displaces: undefined,
  };
}

/** Starts afresh wherever a mask is set. */
export const restarting = (combiner: Combiner): Combiner => inEveryForm(combiner, restartingForm);

/** For a `restarting` combiner: where the mask is set, the first input counts as `neutral`. */
export function ignoringStarts(combiner: Combiner, neutral: number): Combiner {
  return inEveryForm(combiner, (form) => ({
    ...form,
    name: `ignoringStarts ${form.name}`,
    lift([first, ...others], position) {
      const blank = first.map((part, i) => part.like(i === 0 ? neutral : 0));
      return form.lift([choose(others[others.length - 1][0], blank, first), ...others], position);
    },
  }));
}

/** For a combiner with links: starts afresh wherever a link is zero, so that not even an infinity gets past that. */
export function cutAtZeros(combiner: Combiner): Combiner {
  return inEveryForm(restarting(combiner), (form) => ({
    ...form,
    name: `cutAtZeros ${form.name}`,
    hasLinks: true,
    unmasked: undefined,
    lift: (inputs, position) => form.lift([...inputs, [isNonzero(inputs[0]).not()]], position),
  }));
}

/** Counts positions down from the value of its last input. */
export function countingDown(combiner: Combiner): Combiner {
  return inEveryForm(combiner, (form) => ({
    ...form,
    name: `countingDown ${form.name}`,
    lift(inputs, position) {
      const [[last]] = inputs.slice(-1);
      return form.lift(inputs.slice(0, -1), last.sub(position.to(last.type)));
    },
  }));
}
