/** The dtypes that the sweep draws from, and the forms in which it calls an operator. */
import type * as sw from "stridewise";
import { type Answer, changing, type PeerCode, returning, type Workload } from "../workload.ts";
import type { Draw } from "./draw.ts";

export const FLOATS: readonly sw.DType[] = ["float32", "float32", "float32", "float64", "float16", "bfloat16"];
export const REALS: readonly sw.DType[] = [...FLOATS, "int64", "int32", "int16", "uint8"];
export const ALL: readonly sw.DType[] = [...REALS, "bool", "complex64"];
/** The peers round 16-bit floats at every step of a scatter, so their answers cannot check ours. */
export const WIDE: readonly sw.DType[] = REALS.filter((dtype) => !dtype.endsWith("float16"));
export const DIFFERENTIABLE: readonly sw.DType[] = ["float32", "float32", "float64"];

export type Body = Omit<Workload, "name">;
type Inputs = Workload["inputs"];

/** An operator that returns a new tensor, sometimes written to `out` instead. */
export function reading(
  draw: Draw,
  inputs: Inputs,
  run: (options?: { out: sw.Tensor }) => sw.Tensor,
  torch: string,
  numpy?: string,
): Body {
  if (draw.random.next() < 0.75)
    return { inputs, run: () => run(), torch: returning(torch), numpy: numpy ? returning(numpy) : undefined };
  draw.notes.push("out");
  const options = { out: run().contiguous() };
  const into = (call: string): PeerCode => changing("o", call.replace(/\)$/, ", out=o)"));
  return {
    inputs: { ...inputs, o: options.out },
    run: () => run(options),
    torch: into(torch),
    numpy: numpy?.match(/take\(|cum/) ? into(numpy) : undefined,
  };
}

/** An operator that writes, in place or to a copy. `call` is PyTorch's, and `numpy` a statement that changes x. */
export function writing(
  draw: Draw,
  inputs: Inputs,
  [copying, inPlace]: readonly (() => Answer)[],
  call: string,
  numpy?: string,
): Body {
  if (draw.random.next() < 0.4) {
    return {
      inputs,
      run: copying,
      torch: returning(`x.${call}`),
      numpy: numpy ? { run: `r = x.copy(); ${numpy.replace(/\bx\b/g, "r")}`, result: "r" } : undefined,
    };
  }
  draw.notes.push("in place");
  return {
    inputs,
    run: inPlace,
    torch: changing("x", `x.${call.replace("(", "_(")}`),
    numpy: numpy ? changing("x", numpy) : undefined,
  };
}

/** PyTorch's backward pass alone, over a graph that it keeps. */
export function gradient(
  draw: Draw,
  inputs: Inputs,
  result: sw.Tensor,
  run: (grad: sw.Tensor) => readonly (sw.Tensor | null)[],
  forward: string,
  wrt = "x,",
): Body {
  const g = draw.random.floats(result.shape).to(result.dtype);
  const setup = `wrt = [t.requires_grad_() for t in (${wrt})]; y = ${forward}`;
  return {
    inputs: { ...inputs, g },
    run: () => run(g).filter((part) => part !== null),
    torch: returning("torch.autograd.grad(y, wrt, g, retain_graph=True)", setup),
  };
}
