import type { DType } from "../../core/dtype.ts";
import { ArgumentError } from "../../core/errors.ts";
import type { Stored } from "../../devices/device.ts";
import {
  assignTo,
  isMask,
  putIndexed,
  type Resolved,
  read,
  readCounted,
  resolve,
  resolveBooleans,
} from "../../ops/subscripts.ts";
import { call, optionsOf } from "../checks.ts";
import { afterCounting } from "../counting.ts";
import { assignedOf, handleOf, indicesOf, itemsOf, moving, outOf, resultOf, storedOf, viewOf } from "../operands.ts";
import { borrowFrom, own, type Tensor } from "../tensor.ts";
import type { IndexOrMask, OutOption, SubscriptItem, ValuesLike } from "../types.ts";
import { type AccumulateOption, putting } from "../writes.ts";

type Indices = readonly (IndexOrMask | null)[];

function indexPut<D extends DType>(
  out: Tensor | undefined,
  tensor: Tensor,
  indices: unknown,
  values: unknown,
  options: AccumulateOption,
): Tensor<D> {
  const input = viewOf(tensor);
  const [source, , how] = putting(input, values, options);
  return resultOf(out, putIndexed(outOf(out), input, indicesOf(input, indices), source, how));
}

/** The result of a subscript, if that is a view. */
function viewFor(resolved: Resolved, items: readonly unknown[]): Stored | undefined {
  const { view, indices, placements } = resolved;
  if (indices.length === 0) return view;
  const areBooleans = indices[0].rank === 0 && placements.every(([, , item]) => typeof items[item] === "boolean");
  return areBooleans ? resolveBooleans(resolved, !items.includes(false)) : undefined;
}

export class SubscriptMethods<D extends DType> {
  /**
   * Python's `x[...items]`. Items without arrays or tensors give a view; any other subscript gives a copy.
   *
   * An item is an integer, a slice such as `"1:5:2"`, `"..."`, `null` for a new dimension, a boolean, or an array or
   * tensor of positions or of booleans.
   *
   * @example
   * const x = sw.arange(6).view([2, 3]);
   * x.get(1, "::-1"); // => [5, 4, 3]
   * x.get(":", [2, 0]); // => [[2, 0], [5, 3]]
   * x.get([false, true]); // => [[3, 4, 5]]
   */
  get(this: Tensor<D>, ...items: SubscriptItem[]): Tensor<D> {
    return call("get", () => {
      const handle = handleOf(this);
      const input = handle.liveView;
      const resolved = resolve(input, itemsOf(input, items));
      const view = viewFor(resolved, items);
      return view ? borrowFrom(handle, view) : own(read(resolved, true), handle.quantization);
    });
  }

  /**
   * {@link Tensor.get | get} for any device. With a mask, WebGPU cannot tell the result's size without waiting.
   *
   * @example
   * await sw.tensor([[1, 2], [3, 4]]).getAsync([false, true], 0); // => [3]
   */
  getAsync(this: Tensor<D>, ...items: SubscriptItem[]): Promise<Tensor<D>> {
    return afterCounting<Tensor<D>>("getAsync", () => {
      const input = storedOf(this);
      if (input.storage.device.canWait) return { result: this.get(...items) };
      const resolved = resolve(input, itemsOf(input, items));
      const [view, masks] = [viewFor(resolved, items), resolved.indices.filter(isMask)];
      if (view) return { result: borrowFrom<D>(handleOf(this), view) };
      if (masks.length === 0) return { result: own<D>(read(resolved, true), this.quantization) };
      return {
        masks,
        operands: [resolved.view, ...resolved.indices],
        finish: (counts, [held, ...indices]) =>
          own<D>(readCounted({ ...resolved, view: held, indices }, counts), this.quantization),
      };
    });
  }

  /**
   * Python's `x[...items] = value`, the value being the last argument. It is broadcast and converted, and may overlap
   * this tensor. Of duplicate indices, the last wins. Returns this tensor.
   *
   * @example
   * const x = sw.zeros([2, 3]);
   * x.set(":", [true, false, true], 7);
   * x.set(0, [1, 2, 3]); // => [[1, 2, 3], [7, 0, 7]]
   */
  set(this: Tensor<D>, ...itemsAndValue: [...items: SubscriptItem[], value: ValuesLike]): Tensor<D> {
    call("set", () => {
      if (itemsAndValue.length < 1) throw new ArgumentError("expected the items of a subscript and then a value");
      const input = storedOf(this);
      const value = itemsAndValue.pop();
      assignTo(resolve(input, itemsOf(input, itemsAndValue)), assignedOf(handleOf(this), value));
    });
    return this;
  }

  /**
   * A copy of the elements that `indices` pick. Each entry is positions or a mask for the next dimensions, or `null`
   * to leave one whole.
   *
   * @example
   * sw.tensor([[1, 2], [3, 4]]).index([[0, 1], [1, 0]]); // => [2, 3]
   * sw.tensor([[1, 2], [3, 4]]).index([null, [1]]); // => [[2], [4]]
   */
  index(this: Tensor<D>, indices: Indices, options?: OutOption<D>): Tensor<D> {
    return call("index", () =>
      moving(this, optionsOf(options, ["out"]), (out, input) =>
        read(resolve(input, indicesOf(input, indices)), false, out),
      ),
    );
  }

  /**
   * A copy with `values` broadcast into the elements that {@link Tensor.index | index} would pick.
   *
   * @example
   * sw.zeros([2, 2]).indexPut([[0, 1], [1, 0]], [5, 6]); // => [[0, 5], [6, 0]]
   */
  indexPut(
    this: Tensor<D>,
    indices: Indices,
    values: ValuesLike<D>,
    options?: AccumulateOption & OutOption<D>,
  ): Tensor<D> {
    return call("indexPut", () => {
      const given = optionsOf(options, ["accumulate", "out"]);
      return indexPut(given.out, this, indices, values, given);
    });
  }

  /**
   * {@link Tensor.indexPut | indexPut} in place.
   *
   * @example
   * sw.zeros([3]).indexPut_([[0, 2, 0]], 1, { accumulate: true }); // => [2, 0, 1]
   */
  indexPut_(this: Tensor<D>, indices: Indices, values: ValuesLike<D>, options?: AccumulateOption): Tensor<D> {
    return call("indexPut_", () => indexPut(this, this, indices, values, optionsOf(options, ["accumulate"])));
  }
}
