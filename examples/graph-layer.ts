/** One layer of a graph network on the routes between U.S. airports. Each gathers from those that fly to it. */
import * as sw from "stridewise";
import { loadRoutes, type Routes } from "./datasets.ts";

/**
 * For each airport: the mean of its origins' features, their maximum, and their average under a softmax of the
 * routes' scores. Airports that no route reaches get zeros.
 */
export function graphLayer(
  features: Float32Array,
  { airports, origins, destinations }: Routes,
  scores: Float32Array,
): Float32Array {
  return sw.scope(() => {
    const nodes = sw.tensor(features, { shape: [airports.length, -1] });
    const [messages, to] = [nodes.get(origins), sw.tensor(destinations)];
    const pool = (values: sw.Tensor<"float32">, reduce: sw.Reduction): sw.Tensor<"float32"> =>
      sw
        .zeros(values.shape.with(0, airports.length))
        .indexReduce_(0, to, values, reduce, { includeSelf: reduce === "sum" });

    const logits = sw.tensor(scores);
    const weights = logits.sub(pool(logits, "amax").get(to)).exp_();
    weights.div_(pool(weights, "sum").get(to));
    const pooled = [pool(messages, "mean"), pool(messages, "amax"), pool(messages.mul_(weights.get(":", null)), "sum")];
    return sw.cat(pooled, { dim: 1 }).toTypedArray();
  });
}

export function show(): void {
  const routes = loadRoutes();
  console.log(`A graph layer over ${routes.origins.length} routes (data: U.S. Bureau of Transportation Statistics)`);
  // With the logarithm of its flights as a route's score, the softmax weighs routes by their traffic.
  const pooled = graphLayer(routes.latitudes, routes, Float32Array.from(routes.flights, Math.log));
  console.log("  latitude of origins    mean     max  by traffic");
  for (const airport of ["SEA", "ORD", "MIA"]) {
    const row = 3 * routes.airports.indexOf(airport);
    console.log(
      `  ${airport.padEnd(19)}${Array.from(pooled.subarray(row, row + 3), (value) => value.toFixed(2).padStart(8)).join("")}`,
    );
  }
}
