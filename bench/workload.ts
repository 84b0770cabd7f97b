import type { Tensor, TypedArray } from "stridewise";

/** A Python statement to time. It leaves its answer in `r`, unless it works in place. */
export interface PeerCode {
  readonly setup?: string;
  readonly run: string;
  /** The name that holds the answer. */
  readonly result: string;
}

export type Answer = Tensor | TypedArray | readonly Tensor[];

export interface Workload {
  readonly name: string;
  /** By the names that the peers' code uses. A typed array reaches both peers as a NumPy array. */
  readonly inputs: Readonly<Record<string, Tensor | TypedArray>>;
  /** Tensors among the answer are disposed after each call, unless they are inputs. */
  readonly run: () => Answer;
  readonly torch: PeerCode;
  readonly numpy?: PeerCode | undefined;
  /** Set if it only moves its result's bytes, so that a plain copy of them is the best possible time. */
  readonly isCopy?: boolean;
}

export const returning = (expression: string, setup = ""): PeerCode => ({
  setup,
  run: `r = ${expression}`,
  result: "r",
});

export const changing = (name: string, statement: string, setup = ""): PeerCode => ({
  setup,
  run: statement,
  result: name,
});
