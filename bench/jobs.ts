/** The examples, from typed arrays to typed arrays, beside the same steps in PyTorch. */
import { BeamCache } from "../examples/beam-cache.ts";
import { loadPrices, loadRoutes } from "../examples/datasets.ts";
import { detect, IMAGE_SIZE, makeOutput, THRESHOLD } from "../examples/detections.ts";
import { maxDrawdown } from "../examples/drawdown.ts";
import { graphLayer } from "../examples/graph-layer.ts";
import { makeStep, PENALTY, sampleTopP, TEMPERATURE, TOP_P } from "../examples/top-p.ts";
import { Random } from "./random.ts";
import { type PeerCode, returning, type Workload } from "./workload.ts";

/** A Python function of the inputs, which it is handed as NumPy arrays. */
const job = (body: string): PeerCode => returning("job()", `T = torch.from_numpy\ndef job():${body}`);

function topP(): Workload {
  const [logits, history, draws] = makeStep();
  return {
    name: "top-p sampling",
    inputs: { logits, history, draws },
    run: () => sampleTopP(logits, history, draws),
    torch: job(`
      scores, used = T(logits).view(len(draws), -1), T(history).view(len(draws), -1).long()
      repeats = scores.gather(1, used)
      scores = scores.scatter(1, used, torch.where(repeats < 0, repeats * ${PENALTY}, repeats / ${PENALTY}))
      values, indices = scores.div_(${TEMPERATURE}).sort(descending=True, stable=True)
      totals = values.softmax(1).cumsum_(1)
      last = torch.searchsorted(totals, torch.full((len(draws), 1), ${TOP_P}))
      targets = totals.gather(1, last).mul_(T(draws).view(-1, 1))
      return indices.gather(1, torch.searchsorted(totals, targets)).numpy()`),
  };
}

function graph(): Workload {
  const routes = loadRoutes();
  const { airports, origins, destinations } = routes;
  const features = new Random(1).floats([airports.length, 64]).toTypedArray();
  const scores = Float32Array.from(routes.flights, Math.log);
  return {
    name: "graph layer, 64 features",
    inputs: { features, origins, destinations, scores },
    run: () => graphLayer(features, routes, scores),
    torch: job(`
      messages, to = T(features).view(${airports.length}, -1).index_select(0, T(origins)), T(destinations).long()
      def pool(values, reduce):
        index = to if values.dim() == 1 else to[:, None].expand_as(values)
        return torch.zeros(${airports.length}, *values.shape[1:]).scatter_reduce_(0, index, values, reduce, include_self=reduce == "sum")
      logits = T(scores)
      weights = (logits - pool(logits, "amax").index_select(0, to)).exp_()
      weights.div_(pool(weights, "sum").index_select(0, to))
      pooled = [pool(messages, "mean"), pool(messages, "amax"), pool(messages.mul_(weights[:, None]), "sum")]
      return torch.cat(pooled, 1).numpy()`),
  };
}

function drawdown(): Workload {
  const { closes } = loadPrices();
  return {
    name: "maximum drawdown",
    inputs: { closes },
    run: () => Float64Array.from(Object.values(maxDrawdown(closes))),
    torch: job(`
      prices = T(closes)
      peaks = prices.cummax(0)
      worst = (prices / peaks.values).min(0)
      trough = worst.indices.item()
      return np.array([1 - worst.values.item(), peaks.indices[trough].item(), trough])`),
  };
}

function detections(): Workload {
  const output = makeOutput();
  return {
    name: "detector post-processing",
    inputs: { output },
    run: () => detect(output),
    torch: job(`
      anchors = T(output).view(84, -1)
      confident = anchors[:, anchors[4:].amax(0) > ${THRESHOLD}]
      centres, halves, best = confident[:2], confident[2:4] / 2, confident[4:].max(0)
      corners = torch.cat([centres - halves, centres + halves]).clamp_(0, ${IMAGE_SIZE})
      corners[::2] = corners[::2].flip(0).neg_().add_(${IMAGE_SIZE})
      columns = torch.cat([corners, torch.stack([best.values, best.indices.float()])])
      return columns.T[best.values.argsort(descending=True, stable=True)].numpy()`),
  };
}

function beamStep(): Workload {
  const [shape, length, random] = [[4, 16, 512, 64], 300, new Random(1)];
  const cache = new BeamCache(shape);
  const [parents, newest] = [Int32Array.of(0, 0, 1, 2), random.floats([4, 16, 64]).toTypedArray()];
  return {
    name: `beam step in a cache of [${shape}]`,
    inputs: { entries: cache.entries.copy_(random.floats(shape)), parents, newest },
    run() {
      cache.length = length;
      cache.advance(parents, newest);
      return cache.read(length - 1);
    },
    torch: job(`
      filled = entries[:, :, :${length}]
      moved = np.flatnonzero(parents != np.arange(len(parents)))
      filled.index_copy_(0, T(moved), filled.index_select(0, T(parents[moved])))
      slot = entries[:, :, ${length}]
      slot.copy_(T(newest).view(slot.shape))
      return entries[:, :, ${length - 1}].contiguous().numpy()`),
  };
}

export const JOBS: readonly (() => Workload)[] = [topP, graph, drawdown, detections, beamStep];
