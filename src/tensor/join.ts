/** The functions that put tensors together. */
import type { DType } from "../core/dtype.ts";
import { ArgumentError, describe } from "../core/errors.ts";
import { cat as catViews, stack as stackViews } from "../ops/join.ts";
import { call, integerOf, optionsOf } from "./checks.ts";
import { outOf, resultOf, viewOf } from "./operands.ts";
import type { Tensor } from "./tensor.ts";
import type { DimOption, OutOption, Promoted } from "./types.ts";

type Joined<D extends DType> = Promoted<D, Tensor<D>>;

function joined<D extends DType>(
  name: "cat" | "stack",
  tensors: unknown,
  options: (DimOption & OutOption<D>) | undefined,
): Tensor<D> {
  return call(name, () => {
    const { dim = 0, out } = optionsOf(options, ["dim", "out"]);
    if (!Array.isArray(tensors)) throw new ArgumentError(`expected an array of tensors, got ${describe(tensors)}`);
    const pieces = Array.from(tensors, (tensor, i) => viewOf(tensor, `tensors[${i}]`));
    return resultOf(out, (name === "cat" ? catViews : stackViews)(outOf(out), pieces, integerOf(dim, "dim")));
  });
}

/**
 * The tensors end to end along `dim`, by default the first. Their other sizes must agree, and their dtypes promote.
 *
 * @example
 * sw.cat([sw.tensor([1, 2]), sw.tensor([3])]); // => [1, 2, 3]
 */
export function cat<D extends DType>(
  tensors: readonly Tensor<D>[],
  options?: DimOption & OutOption<NoInfer<Joined<D>>>,
): Tensor<Joined<D>> {
  return joined("cat", tensors, options);
}

/**
 * Tensors of one shape side by side along a new dimension `dim`, by default the first. Their dtypes promote.
 *
 * @example
 * sw.stack([sw.tensor([1, 2]), sw.tensor([3, 4])], { dim: 1 }); // => [[1, 3], [2, 4]]
 */
export function stack<D extends DType>(
  tensors: readonly Tensor<D>[],
  options?: DimOption & OutOption<NoInfer<Joined<D>>>,
): Tensor<Joined<D>> {
  return joined("stack", tensors, options);
}
