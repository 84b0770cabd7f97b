// A user's program, which the tests bundle and run in a page and in a worker.
import * as sw from "stridewise";
import * as io from "stridewise/io";

const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

async function onCpu(settings = {}) {
  sw.configure(settings);
  const x = sw.arange(2 ** 21, { dtype: "float32" });
  while (sw.info().workersStarted < sw.info().threads - 1) await sleep(5);
  const sums = new Set();
  for (let i = 0; i < 50; i++) sums.add(sw.scope(() => x.cumsum(0, { dtype: "float64" }).get(-1).item()));
  const { tensors } = io.readNpz(io.writeNpz({ picked: x.get(x.gt(2 ** 21 - 3)) }, { compressed: true }));
  const { threads, threadLimit, workersStarted } = sw.info();
  return { sums: [...sums], picked: tensors.get("picked").toArray(), threads, threadLimit, workersStarted };
}

async function onWebGpu() {
  await sw.init("webgpu");
  const x = sw.arange(20_000, { device: "webgpu" }).to("float32");
  const results = [
    x.cumsum(0, { dtype: "int64" }).get(-1),
    await x.getAsync(x.lt(2)),
    x.to("uint8").set([1], 9).get(":3"),
    x.get(":300").topk(1).indices,
  ];
  const values = await Promise.all(results.map(async (result) => (await result.download()).toArray()));
  return [
    ...values,
    await x
      .get([20_000])
      .download()
      .catch(({ name }) => name),
    await sw.init("cuda").catch(({ name }) => name),
  ];
}

globalThis.app = { onCpu, onWebGpu };
if (typeof document === "undefined") addEventListener("message", async () => postMessage(await onCpu({ threads: 2 })));
