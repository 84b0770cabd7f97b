/** The link to peers.py. Inputs and answers travel through files, so both sides work on the same bytes. */
import { type ChildProcessByStdio, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";
import { fileURLToPath } from "node:url";
import * as sw from "stridewise";
import { BATCH_SECONDS, BATCHES } from "./timing.ts";
import type { Workload } from "./workload.ts";

export const INSTALL_HINT = `PyTorch and NumPy were not found, so only stridewise's own times are shown. To compare, run
  micromamba create -p ~/peers -c conda-forge python=3.13 pytorch-cpu numpy   (or: pip install torch numpy)
  PYTHON=~/peers/bin/python npm run bench`;

/** Of an answer with more elements than this, every so many are compared. */
export const MOST_CHECKED = 2 ** 25;
export const SAMPLE_STEP = 251;

export interface PeerResults {
  /** Seconds per call, by peer and thread count. */
  readonly times: Readonly<Record<string, number>>;
  readonly answers: Readonly<Record<string, Uint8Array>>;
}

interface Interpreter {
  readonly child: ChildProcessByStdio<Writable, Readable, null>;
  readonly replies: AsyncIterator<string>;
  readonly versions: string;
}

async function startInterpreter(device: sw.DeviceName): Promise<Interpreter | undefined> {
  // These two, where set, hold NumPy to an older processor's instructions.
  const { OPENBLAS_CORETYPE: _, OPENBLAS_L2_SIZE: __, ...env } = process.env;
  const script = fileURLToPath(new URL("peers.py", import.meta.url));
  const child = spawn(env.PYTHON ?? "python3", [script, device], { env, stdio: ["pipe", "pipe", "ignore"] });
  // A missing interpreter shows as the end of its output.
  child.on("error", () => undefined);
  const replies = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const greeting = await replies.next();
  return greeting.done ? undefined : { child, replies, versions: JSON.parse(greeting.value).versions };
}

export class PythonPeers {
  readonly #folder = mkdtempSync(join(tmpdir(), "stridewise-bench-"));
  readonly #device: sw.DeviceName;
  #interpreter: Interpreter;

  private constructor(device: sw.DeviceName, interpreter: Interpreter) {
    this.#device = device;
    this.#interpreter = interpreter;
    process.on("exit", () => this.stop());
  }

  static async start(device: sw.DeviceName): Promise<PythonPeers | undefined> {
    const interpreter = await startInterpreter(device);
    return interpreter && new PythonPeers(device, interpreter);
  }

  get versions(): string {
    return this.#interpreter.versions;
  }

  /** Returns PyTorch's message if it cannot run the workload. */
  async measure({ inputs, torch, numpy, modes = ["eager"] }: Workload): Promise<PeerResults | string> {
    const files = Object.fromEntries(
      ["PyTorch", ...(numpy ? ["NumPy"] : [])].map((peer) => [peer, join(this.#folder, peer)]),
    );
    const specs = Object.fromEntries(Object.entries(inputs).map(([name, input]) => [name, this.#send(name, input)]));
    const request = {
      inputs: specs,
      torch,
      numpy,
      modes,
      answers: files,
      mostChecked: MOST_CHECKED,
      sampleStep: SAMPLE_STEP,
      batches: BATCHES,
      batchSeconds: BATCH_SECONDS,
    };
    const { child, replies } = this.#interpreter;
    child.kill("SIGCONT");
    child.stdin.write(`${JSON.stringify(request)}\n`);
    const line = await replies.next();
    if (line.done) return this.#restartAfter(torch.run);
    // Its threads would otherwise spin through the start of our own timing.
    child.kill("SIGSTOP");
    const { times, refusal } = JSON.parse(line.value);
    return (
      refusal ?? {
        times,
        answers: Object.fromEntries(Object.entries(files).map(([peer, file]) => [peer, readFileSync(file)])),
      }
    );
  }

  stop(): void {
    this.#interpreter.child.kill("SIGKILL");
    rmSync(this.#folder, { recursive: true, force: true });
  }

  /** PyTorch crashes on a few valid inputs. An exit without a signal is a fault in the workload's own code. */
  async #restartAfter(statement: string): Promise<string> {
    const { child } = this.#interpreter;
    if ((child.exitCode ?? child.signalCode) === null) await once(child, "exit");
    const next = child.signalCode && (await startInterpreter(this.#device));
    if (!next) throw new Error(`peers.py ended while running: ${statement}`);
    this.#interpreter = next;
    return `it crashed with ${child.signalCode}`;
  }

  #send(name: string, input: sw.Tensor | sw.TypedArray): object {
    const file = join(this.#folder, `input-${name}`);
    return sw.scope(() => {
      const tensor = input instanceof sw.Tensor ? input : sw.tensor(input);
      const { dtype, shape, strides } = tensor;
      const span = tensor.numel === 0 ? 0 : shape.reduce((last, size, dim) => last + (size - 1) * strides[dim], 1);
      writeFileSync(file, tensor.asStrided([span], [1]).toBytes());
      return { file, dtype, shape, strides, plain: tensor !== input };
    });
  }
}
