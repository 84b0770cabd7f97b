/** Gradients of subscripts. The items are resolved again, against the gradient, which has the input's shape. */
import type { Operand, Stored } from "../devices/device.ts";
import { accumulate } from "../ops/accumulate.ts";
import { advanced, type Placement, withoutLeadingOnes } from "../ops/addressing.ts";
import { assign, clone } from "../ops/copies.ts";
import { operator } from "../ops/operator.ts";
import { positionsOf, type Resolved } from "../ops/subscripts.ts";
import { gradientOf, requireGrad } from "./common.ts";
import { ofWritingAdvanced } from "./indexing.ts";

export type Resolver = (tensor: Stored) => Resolved;

const zerosFor = operator((plan, input: Operand) => plan.fill(plan.allocate(input.dtype, input.shape), 0));

const addInto = operator(
  (
    plan,
    view: Operand,
    grad: Operand,
    indices: readonly Operand[],
    placements: readonly Placement[],
    isSubscript: boolean,
  ) => {
    const address = advanced(plan, view, indices, placements, isSubscript);
    requireGrad(grad, view.dtype, address.shape);
    accumulate(plan, view, address, grad, { reduce: "sum", includeSelf: true });
    return view;
  },
);

/** Takes a view's gradient for the value assigned to it, and leaves zeros there. */
const claim = operator((plan, grad: Operand, value: Operand) => {
  const ofValue = gradientOf(plan, value, grad, (into) => plan.copy(into, grad), withoutLeadingOnes);
  plan.fill(grad, 0);
  return [ofValue] as const;
});

export function ofGet(grad: Stored, input: Stored, resolve: Resolver): Stored {
  const result = zerosFor(input);
  const resolved = resolve(result);
  const { view, placements } = resolved;
  if (placements.length === 0) {
    requireGrad(grad, input.dtype, view.shape);
    assign(view, grad);
  } else addInto(view, grad, ...positionsOf(resolved, true, { shape: grad.shape, broadcasts: false }));
  return result;
}

export function ofSet(
  grad: Stored,
  input: Stored,
  value: Stored,
  resolve: Resolver,
): readonly [Stored, Stored | undefined] {
  requireGrad(grad, input.dtype, input.shape);
  const result = clone(grad, grad.dtype);
  const resolved = resolve(result);
  const { view, placements } = resolved;
  if (placements.length === 0) return [result, ...claim(view, value)];
  const [ofView, ofValue] = ofWritingAdvanced(
    view,
    view,
    value,
    "tensor",
    "assign",
    true,
    undefined,
    ...positionsOf(resolved, true, { shape: value.shape, broadcasts: true }),
  );
  assign(view, ofView);
  return [result, ofValue];
}
