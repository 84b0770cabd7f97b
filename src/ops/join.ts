/** Putting tensors end to end. Each is copied by a call of its own, so a long list makes no long plan. */
import { type DType, promote } from "../core/dtype.ts";
import { ArgumentError, formatList, ShapeError } from "../core/errors.ts";
import { requireShape, type Shape, sameList } from "../core/shape.ts";
import type { Operand, Stored } from "../devices/device.ts";
import { assign } from "./copies.ts";
import { resultFor } from "./destination.ts";
import { commonDevice, operator } from "./operator.ts";
import { allocateView } from "./temporaries.ts";
import { existingDim, unsqueeze } from "./views.ts";

const checkedOut = operator((plan, out: Operand, dtype: DType, shape: Shape) => resultFor(plan, out, dtype, shape));

function requireFitting(
  pieces: readonly Stored[],
  first: Stored,
  fits: (piece: Stored) => boolean,
  rule: string,
): void {
  const misfit = pieces.findIndex((piece) => !fits(piece));
  if (misfit < 0) return;
  const shapes = `tensors[${misfit}] has shape ${formatList(pieces[misfit].shape)} and tensors[${pieces.indexOf(first)}] ${formatList(first.shape)}`;
  throw new ShapeError(`${shapes}; ${rule}`);
}

/** As in PyTorch, an empty vector may stand beside tensors of any shape. */
const isPlaceholder = ({ shape }: Stored): boolean => sameList(shape, [0]);

export function cat(out: Stored | undefined, all: readonly Stored[], givenDim: number): Stored {
  if (all.length === 0) throw new ArgumentError("expected at least one tensor");
  const device = commonDevice(out ? [...all, out] : all);
  const dtype = all.map((piece) => piece.dtype).reduce(promote);
  const first = all.find((piece) => !isPlaceholder(piece)) ?? all[0];
  const dim = existingDim(first, givenDim);
  const fits = (piece: Stored): boolean =>
    isPlaceholder(piece) ||
    (piece.rank === first.rank && piece.shape.every((size, other) => other === dim || size === first.shape[other]));
  requireFitting(all, first, fits, `they must agree but for dimension ${dim}`);

  const pieces = all.filter((piece) => !isPlaceholder(piece));
  const shape = first.shape.with(
    dim,
    pieces.reduce((size, piece) => size + piece.shape[dim], 0),
  );
  requireShape(shape);
  if (out) checkedOut(out, dtype, shape);
  // Only the last call writes what the caller can see, so a failure changes nothing.
  const joined = allocateView(device, dtype, shape);
  let start = 0;
  for (const piece of pieces) {
    assign(joined.narrow(dim, start, piece.shape[dim]), piece);
    start += piece.shape[dim];
  }
  return out ? assign(out, joined) : joined;
}

export function stack(out: Stored | undefined, pieces: readonly Stored[], dim: number): Stored {
  requireFitting(pieces, pieces[0], ({ shape }) => sameList(shape, pieces[0].shape), "they must be the same");
  return cat(
    out,
    pieces.map((piece) => unsqueeze(piece, dim)),
    dim,
  );
}
