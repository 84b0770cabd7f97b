/** The standard workloads that numpy-ts and TensorFlow.js can do, each in the fastest form that they have. */
import * as sw from "stridewise";
import { agrees } from "./compare.ts";
import { Random } from "./random.ts";
import { sizesFor, TABLE } from "./table.ts";
import { formatMicroseconds, formatRatio, geometricMean, secondsPerCall } from "./timing.ts";

const INSTALL_HINT = `The JavaScript peers were not found. To compare with them, run
  npm install --no-save numpy-ts@1.7.0 @tensorflow/tfjs-core@4.22.0 @tensorflow/tfjs-backend-wasm@4.22.0`;

/** The peers are not dependencies, so their types are not to hand. */
// biome-ignore lint/suspicious/noExplicitAny: see above
export type Foreign = any;

interface Peer {
  readonly name: string;
  from(tensor: sw.Tensor): Foreign;
  elementsOf(result: Foreign): sw.TypedArray;
  /** By workload: given the inputs, the call to time. */
  readonly calls: Readonly<Record<string, (inputs: Foreign) => () => Foreign>>;
}

/** Both peers want 32-bit indices. */
const narrowed = (tensor: sw.Tensor): sw.Tensor => tensor.to(tensor.dtype === "int64" ? "int32" : tensor.dtype);

function numpyTs(np: Foreign): Peer {
  const list = (index: Foreign): number[] => Array.from(index.data);
  const taking =
    (axis: number) =>
    ({ x, i, j }: Foreign) => {
      const indices = list(i ?? j);
      return () => np.take(x, indices, axis);
    };
  return {
    name: "numpy-ts",
    from: (tensor) => np.array(narrowed(tensor).toArray(), narrowed(tensor).dtype),
    elementsOf: (result) => result.copy().data.slice(),
    calls: {
      "cumsum 1-D":
        ({ x }) =>
        () =>
          np.cumsum(x, 0),
      "cumsum inner dim":
        ({ x }) =>
        () =>
          np.cumsum(x, 1),
      "cumsum outer dim":
        ({ x }) =>
        () =>
          np.cumsum(x, 0),
      "cumprod inner dim":
        ({ x }) =>
        () =>
          np.cumprod(x, 1),
      "x[i] 1-D": taking(0),
      "x[:, j]": taking(1),
      "indexSelect rows of 64": taking(0),
      "gather inner dim":
        ({ x, i }) =>
        () =>
          np.take_along_axis(x, i, 1),
      "maskedSelect 50%":
        ({ x, m }) =>
        () =>
          np.bindex(x, m),
      "maskedSelect 1%":
        ({ x, m }) =>
        () =>
          np.bindex(x, m),
      "nonzero 2-D 10%":
        ({ m }) =>
        () =>
          np.argwhere(m),
      "flip inner dim":
        ({ x }) =>
        () =>
          np.flip(x, 1).copy(),
      "flip uint8 HWC width":
        ({ x }) =>
        () =>
          np.flip(x, 1).copy(),
    },
  };
}

function tfjs(tf: Foreign): Peer {
  const byCoordinates = ({ x, i, j }: Foreign) => {
    const coordinates = tf.stack(j ? [i, j] : [i], 1);
    return () => tf.gatherND(x, coordinates);
  };
  return {
    name: "tfjs-wasm",
    from: (tensor) =>
      tf.tensor(narrowed(tensor).toTypedArray(), tensor.shape, tensor.dtype === "bool" ? "bool" : undefined),
    elementsOf: (result) => result.dataSync(),
    calls: {
      "cumsum 1-D":
        ({ x }) =>
        () =>
          tf.cumsum(x, 0),
      "cumsum inner dim":
        ({ x }) =>
        () =>
          tf.cumsum(x, 1),
      "cumsum outer dim":
        ({ x }) =>
        () =>
          tf.cumsum(x, 0),
      "cumprod inner dim":
        ({ x }) =>
        () =>
          tf.cumprod(x, 1),
      "x[i] 1-D": byCoordinates,
      "x[i, j]": byCoordinates,
      "x[:, j]":
        ({ x, j }) =>
        () =>
          tf.gather(x, j, 1),
      "indexSelect rows of 64": byCoordinates,
      "indexAdd_ rows of 64": ({ x, i, v }) => {
        const coordinates = tf.expandDims(i, 1);
        return () => tf.scatterND(coordinates, v, x.shape);
      },
      "maskedFill broadcast mask": ({ x, m }) => {
        const [mask, low] = [tf.broadcastTo(m, x.shape), tf.fill(x.shape, -Infinity)];
        return () => tf.where(mask, low, x);
      },
      "flip inner dim":
        ({ x }) =>
        () =>
          tf.reverse(x, 1),
    },
  };
}

async function loadPeers(): Promise<Peer[]> {
  const [np, tf] = await Promise.all(
    ["numpy-ts", "@tensorflow/tfjs-core", "@tensorflow/tfjs-backend-wasm"].map((name) => import(name)),
  );
  await tf.setBackend("wasm");
  return [numpyTs(np), tfjs(tf)];
}

function compareWith(peer: Peer, name: string, power: number): number {
  const { inputs, run } = sw.scope(() => TABLE[name](sizesFor(power), new Random(power)));
  const theirs = peer.calls[name](
    Object.fromEntries(Object.entries(inputs).map(([key, input]) => [key, peer.from(input as sw.Tensor)])),
  );
  const answer = run() as sw.Tensor;
  const expected = sw.tensor(peer.elementsOf(theirs()), { dtype: answer.dtype });
  if (!agrees(answer, expected.toBytes())) throw new Error(`${name}: the answer differs from ${peer.name}'s`);
  const ours = answer === inputs.x ? secondsPerCall(run) : secondsPerCall(() => (run() as sw.Tensor).dispose());
  const seconds = secondsPerCall(() => theirs().dispose());
  console.log(
    `${formatMicroseconds(ours).padStart(9)} µs ${formatMicroseconds(seconds).padStart(9)} µs ${peer.name} ${formatRatio(seconds / ours).padStart(8)}  ${name}`,
  );
  return seconds / ours;
}

export async function runJavaScriptPeers(powers: readonly number[]): Promise<void> {
  const peers = await loadPeers().catch(() => console.log(INSTALL_HINT));
  for (const peer of peers ?? []) {
    for (const power of powers) {
      const ratios = Object.keys(peer.calls).map((name) => compareWith(peer, name, power));
      console.log(
        `${peer.name}, 2^${power}: geometric mean ${formatRatio(geometricMean(ratios))} over ${ratios.length} workloads\n`,
      );
    }
  }
}
