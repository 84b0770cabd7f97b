/** The combiners that sum exponentials. */
import { type DType, isComplex } from "../core/dtype.ts";
import { angle } from "./circle.ts";
import type { Combiner } from "./combiners.ts";
import { add, choose, convert, type Element, subtract } from "./element.ts";
import { exp } from "./elementary.ts";
import { constant, select, type Value } from "./ir.ts";
import { expOfNonPositive, log1p, type Precision, quickLog1p } from "./math.ts";

/** `low - high`, except that two equal infinities are no distance apart. */
export function gap(low: Value, high: Value): Value {
  return select(low.eq(high), 0, low.sub(high));
}

/**
 * ln Σ e^x, carried as the greatest x and the sum of e^(x - greatest) over all the others. Nothing overflows, the
 * logarithm stays off the chain of dependent operations, and terms far below the greatest keep their digits.
 */
function realLogSumExp(precision: Precision): Combiner {
  return {
    name: `logSumExp ${precision}`,
    grouping: "rounded",
    isCostly: true,
    identity: [constant("f64", -Infinity), constant("f64", 0)],
    lift: ([[value]]) => [value.to("f64"), constant("f64", 0, value.lanes)],
    combine([earlier, earlierRest], [later, laterRest]) {
      const rises = later.gt(earlier);
      const scale = expOfNonPositive(gap(later, earlier).abs().neg(), precision);
      const lowerSum = select(rises, earlierRest, laterRest).add(1);
      return [earlier.max(later), lowerSum.multiplyAdd(scale, select(rises, laterRest, earlierRest))];
    },
    finish: ([greatest, rest]) => [[greatest.add(log1p(rest, precision))]],
  };
}

/** The same in float32, arranged for a GPU, on which a comparison or a choice costs two multiplications. */
const quickLogSumExp: Combiner = {
  name: "quickLogSumExp",
  grouping: "rounded",
  isCostly: true,
  identity: [constant("f32", -Infinity), constant("f32", 0)],
  lift: ([[value]]) => [value.to("f32"), constant("f32", 0)],
  combine([earlier, earlierRest], [later, laterRest]) {
    const rise = later.sub(earlier);
    // Where the rise is NaN, the greatest is infinite or NaN, and the rest does not matter.
    const [rises, isLost] = [rise.bitcast("i32").ge(0), rise.isNaN()];
    const power = rise.abs().mul(-Math.LOG2E).exp2();
    const scale = select(isLost, 0, power).orShortcut("saturate", power);
    const rest = earlierRest.multiplyAdd(select(rises, scale, 1), scale);
    return [
      select(isLost, earlier.add(later), select(rises, later, earlier)).orShortcut("maxOrNaN", earlier, later),
      laterRest.literal === 0 ? rest : laterRest.multiplyAdd(select(rises, 1, scale), rest),
    ];
  },
  finish: ([greatest, rest]) => [[greatest.add(quickLog1p(rest))]],
};

/** For a GPU's softmax: the greatest x, and 1 / Σ e^(x - greatest). That is NaN unless the greatest is finite. */
export const softmaxScale: Combiner = {
  ...quickLogSumExp,
  name: "softmaxScale",
  finish: ([greatest, rest]) => [
    [greatest],
    [select(greatest.abs().lt(Infinity), rest.like(1).div(rest.add(1)), Number.NaN)],
  ],
};

/** ln(1 + z) for a complex z within the unit circle. */
function complexLog1p([re, im]: Element): Element {
  const shifted = re.add(1);
  const squaredSize = shifted.mul(shifted).add(im.mul(im));
  // Near z = -1, the size of 1 + z has digits that its excess over 1 has lost. There it is scaled up instead.
  const isSmall = squaredSize.lt(0.5);
  const excess = select(isSmall, squaredSize.mul(2 ** 200).sub(1), re.mul(re.add(2)).add(im.mul(im)));
  const logSquared = log1p(excess, "double").sub(select(isSmall, re.like(200 * Math.LN2), 0));
  return [logSquared.mul(0.5), angle(shifted, im)];
}

/** A complex logarithm has many branches. Going one step at a time stays on the one that PyTorch reaches. */
const complexLogSumExp: Combiner = {
  name: "logSumExp",
  grouping: "serial",
  isCostly: true,
  identity: [constant("f64", -Infinity), constant("f64", 0)],
  lift: ([input]) => convert(input, "f64"),
  combine(earlier, later) {
    const falls = later[0].lt(earlier[0]);
    const [high, low] = [choose(falls, earlier, later), choose(falls, later, earlier)];
    const total = add(high, complexLog1p(exp([gap(low[0], high[0]), subtract(low, high)[1]])));
    return choose(low[0].eq(-Infinity), high, total);
  },
  finish: (state) => [state],
};

/** From elements of dtype `from`, for results of dtype `to`. */
export function logSumExp(from: DType, to: DType): Combiner {
  if (isComplex(from)) return complexLogSumExp;
  const combiner = realLogSumExp(from === "float64" ? "double" : "single");
  return to === "float64" ? combiner : { ...combiner, parallel: quickLogSumExp, single: quickLogSumExp };
}
