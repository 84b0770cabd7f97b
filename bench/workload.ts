import { Tensor, type TypedArray } from "stridewise";

/** A Python statement to time. It leaves its answer in `r`, unless it works in place. */
export interface PeerCode {
  readonly setup?: string;
  /** Runs before each timed statement, outside what torch.compile sees. */
  readonly before?: string;
  readonly run: string;
  /** The name that holds the answer. */
  readonly result: string;
}

export type Answer = Tensor | TypedArray | readonly Tensor[];

/** A way to run PyTorch on a GPU. */
export type Mode = "eager" | "compiled" | "deterministic";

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
  /** On a GPU, the fastest of these is the yardstick. The default is eager. */
  readonly modes?: readonly Mode[];
  /** For a workload of many calls, whose code takes V8 longer to optimise. */
  readonly warmUpSeconds?: number;
  /** What must be read and written at the least. */
  readonly bytes?: number;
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

/** The call as a user would write it, handing back whatever it made unless told not to. */
export function timedCall({ run, inputs }: Workload, sample: Answer, disposes: boolean): () => void {
  if (!disposes || ArrayBuffer.isView(sample) || Object.values(inputs).includes(sample as Tensor)) return run;
  if (sample instanceof Tensor) return () => (run() as Tensor).dispose();
  return () => {
    for (const part of run() as Tensor[]) part.dispose();
  };
}
