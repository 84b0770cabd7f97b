/** What the CPU device needs from a browser. */
import type { Cores, WorkerHandle, WorkerSetup } from "../cpu/threads/board.ts";
import workerScript from "./worker.browser.ts?script";

/** Why no worker could share memory, if so. */
export const threadObstacle: string | undefined = globalThis.crossOriginIsolated
  ? undefined
  : "the page is not cross-origin isolated; serve it with Cross-Origin-Opener-Policy: same-origin and Cross-Origin-Embedder-Policy: require-corp";

/** Only a dedicated worker may. */
export const canBlock = "DedicatedWorkerGlobalScope" in globalThis;

let scriptUrl: string | undefined;

/** `onFailure` is called from the event loop, so never during a call. */
export function startWorker(
  setup: WorkerSetup,
  onFailure: (reason: string) => void,
  url: string | undefined,
): WorkerHandle {
  scriptUrl ??= URL.createObjectURL(new Blob([workerScript], { type: "text/javascript" }));
  const worker = new Worker(url ?? scriptUrl, { type: "module" });
  const remedy = url
    ? `${url} did not load`
    : "its script was refused; allow worker-src blob:, or give configure() a workerUrl";
  worker.addEventListener("error", (event) => {
    event.preventDefault();
    onFailure(event.message || remedy);
  });
  worker.postMessage(setup);
  return worker;
}

export function availableCores(): Cores {
  const count = globalThis.navigator?.hardwareConcurrency || 1;
  return { count, limit: `the browser reports ${count} ${count === 1 ? "core" : "cores"}` };
}

export function copyInto(memory: Uint8Array, address: number, bytes: Uint8Array): void {
  memory.set(bytes, address);
}

/** In an ordinary buffer of its own. */
export const copyOf = (bytes: Uint8Array): Uint8Array => bytes.slice();
