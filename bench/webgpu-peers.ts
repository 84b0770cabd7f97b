/** jax-js and TensorFlow.js on WebGPU, each in the fastest form that it has for a workload. */
import type * as sw from "stridewise";
import { create, globals } from "webgpu";
import type { Foreign } from "./javascript-peers.ts";

export const INSTALL_HINT = `The WebGPU peers were not found. To compare with them, run
  npm install --no-save @jax-js/jax@0.1.25 @tensorflow/tfjs-core@4.22.0 @tensorflow/tfjs-backend-webgpu@4.22.0`;

export type Operation =
  | "cumsum"
  | "cumprod"
  | "indexSelect"
  | "gather"
  | "indexAdd"
  | "where"
  | "flip"
  | "sum"
  | "argmax"
  | "softmax"
  | "topk";

export interface Peer {
  readonly name: string;
  /** From a tensor on the CPU. */
  from(tensor: sw.Tensor): Foreign;
  read(result: Foreign): Promise<sw.TypedArray>;
  /** Resolves once the card has made `result`, which is then disposed. */
  finish(result: Foreign): Promise<unknown>;
  readonly calls: Partial<Record<Operation, (inputs: Foreign, dim: number) => Foreign>>;
}

function jaxJs({ numpy: np, nn, lax, jit }: Foreign): Peer {
  // Compiled once for each dimension. A call consumes its arguments, and is not made until its result is asked for.
  const compiled = (body: (inputs: Foreign, dim: number) => Foreign): Peer["calls"][Operation] => {
    const byDim = [0, 1].map((dim) => jit((inputs: Foreign) => body(inputs, dim)));
    return (inputs, dim) => {
      const result = byDim[dim](
        Object.fromEntries(Object.entries<Foreign>(inputs).map(([name, input]) => [name, input.ref])),
      );
      result.ref.blockUntilReady().then((ready: Foreign) => ready.dispose());
      return result;
    };
  };
  return {
    name: "jax-js",
    from: (tensor) =>
      np.array(tensor.to(tensor.dtype === "bool" ? "int32" : tensor.dtype).toTypedArray(), {
        shape: tensor.shape,
        dtype: tensor.dtype,
        device: "webgpu",
      }),
    read: (result) => result.data(),
    finish: (result) => result.ravel().slice(0).data(),
    calls: {
      cumsum: compiled(({ x }, dim) => np.cumsum(x, dim)),
      cumprod: compiled(({ x }, dim) => np.cumprod(x, dim)),
      indexSelect: compiled(({ x, i }, dim) => np.take(x, i, dim)),
      gather: compiled(({ x, i }, dim) => np.takeAlongAxis(x, i, dim)),
      where: compiled(({ x, m, v }) => np.where(m, x, v)),
      flip: compiled(({ x }, dim) => np.flip(x, dim).mul(1)),
      sum: compiled(({ x }, dim) => x.sum(dim)),
      argmax: compiled(({ x }, dim) => np.argmax(x, dim)),
      softmax: compiled(({ x }, dim) => nn.softmax(x, dim)),
      topk: compiled(({ x }) => {
        const [values, indices] = lax.topK(x, 50);
        indices.dispose();
        return values;
      }),
    },
  };
}

function tfjs(tf: Foreign): Peer {
  return {
    name: "tfjs",
    from: (tensor) => tf.tensor(tensor.toTypedArray(), tensor.shape, tensor.dtype),
    read: (result) => result.data().finally(() => result.dispose()),
    finish(result) {
      const first = tf.tidy(() => tf.slice(tf.reshape(result, [-1]), 0, 1));
      return first.data().finally(() => tf.dispose([first, result]));
    },
    calls: {
      cumsum: ({ x }, dim) => tf.cumsum(x, dim),
      cumprod: ({ x }, dim) => tf.cumprod(x, dim),
      indexSelect: ({ x, i }, dim) => tf.gather(x, i, dim),
      gather: ({ x, i }, dim) => tf.gather(x, i, dim, 1),
      indexAdd: ({ x, i }) => tf.tidy(() => tf.scatterND(tf.expandDims(i, 1), x, x.shape)),
      where: ({ x, m, v }) => tf.where(m, x, v),
      flip: ({ x }, dim) => tf.reverse(x, dim),
      sum: ({ x }, dim) => tf.sum(x, dim),
      argmax: ({ x }, dim) => tf.argMax(x, dim),
      softmax: ({ x }, dim) => tf.softmax(x, dim),
      topk: ({ x }) => tf.tidy(() => tf.topk(x, 50).values),
    },
  };
}

export async function loadPeers(): Promise<Peer[]> {
  // Both look for a browser's globals as they load.
  Object.assign(globalThis, globals, { window: globalThis });
  Object.defineProperty(globalThis, "navigator", { value: { gpu: create([]), userAgent: "" } });
  const [jax, tf] = await Promise.all(
    ["@jax-js/jax", "@tensorflow/tfjs-core", "@tensorflow/tfjs-backend-webgpu"].map((name) => import(name)),
  );
  await jax.init("webgpu");
  jax.defaultDevice("webgpu");
  await tf.setBackend("webgpu");
  return [jaxJs(jax), tfjs(tf)];
}
