// What the checks of all operators share.
import { expectSame } from "../draw.ts";
import { DTYPES } from "../values.ts";

/** Arguments or options, with each reference tensor among them made a real one. */
function placeAll(draw, value) {
  if (Array.isArray(value)) return value.map((entry) => placeAll(draw, entry));
  if (value?.constructor !== Object) return value;
  if (value.shape) return draw.place(value);
  return Object.fromEntries(Object.entries(value).map(([name, entry]) => [name, placeAll(draw, entry)]));
}

/** Calls `x[name](...args)` in one of `forms`, and compares. */
export function check(draw, name, x, args, options, expected, forms, tolerance) {
  // Only `out` tells WebGPU the size of a masked `index`.
  const form = draw.device === "webgpu" && name === "index" ? "out" : draw.pick(forms);
  const [placed, placedOptions] = [placeAll(draw, args), placeAll(draw, options)];
  const input = draw.place(x, form === "inPlace");
  const destination = form === "out" ? draw.out(expected) : form === "inPlace" ? input : undefined;
  const result =
    form === "inPlace"
      ? input[`${name}_`](...placed, placedOptions)
      : input[form === "out" ? name : draw.waiting(name)](
          ...placed,
          form === "out" ? { ...placedOptions, out: destination } : placedOptions,
        );
  if (destination && result !== destination) throw new Error("the destination was not returned");
  // A GPU regroups products, and the sign of a zero part of a complex one depends on the grouping.
  const isRegrouped =
    draw.device !== "cpu" &&
    /complex/.test(x.dtype) &&
    /prod|multiply|linear/.test([name, args.at(-1), options?.reduce]);
  expectSame(result, expected, isRegrouped ? Number.MIN_VALUE : tolerance);
}

export const READS = ["copy", "out"];
export const WRITES = ["copy", "inPlace", "out"];

export function inputAndDim(draw, dtypes = DTYPES, kind = "terms") {
  const x = draw.values(draw.pick(dtypes), draw.shape(1), kind);
  return [x, draw.below(x.shape.length)];
}

/** The same for an operator that gives values and indices. */
export function checkPair(draw, name, x, args, options, [values, indices]) {
  const out = draw.chance(3) ? { values: draw.out(values), indices: draw.out(indices) } : undefined;
  const result = draw.place(x)[name](...args, { ...placeAll(draw, options), out });
  expectSame(result.values, values);
  expectSame(result.indices, indices);
}
