// Each example against a plain loop.
import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { BeamCache } from "../../examples/beam-cache.ts";
import { loadPrices, loadRoutes } from "../../examples/datasets.ts";
import { ANCHORS, CLASSES, detect, IMAGE_SIZE, makeOutput, THRESHOLD } from "../../examples/detections.ts";
import { maxDrawdown } from "../../examples/drawdown.ts";
import { graphLayer } from "../../examples/graph-layer.ts";
import { seededRandom } from "../../examples/random.ts";
import { makeStep, PENALTY, sampleTopP, TEMPERATURE, TOP_P, VOCABULARY } from "../../examples/top-p.ts";
import { range } from "../support/reference/indexing.ts";

const sumOf = (values) => values.reduce((a, b) => a + b, 0);
const near = (values) => values.map((value) => expect.closeTo(value, 3));

test("npm start shows them all", () => {
  const output = execFileSync(process.execPath, ["examples/start.ts"], { encoding: "utf8" });
  expect(output.trim().split("\n\n")).toHaveLength(6);
  // From the record close of October 2007 to the low of the financial crisis.
  expect(output).toContain("56.8%, from 1565.15 on 2007-10-09 to 676.53 on 2009-03-09");
  expect(output).toMatch(/among 200000.*\n.*same answer/);
});

test("top-p sampling", () => {
  const [logits, history, draws] = makeStep();
  // The likeliest tokens were used before, so the penalty matters.
  for (const [row] of draws.entries()) logits[row * VOCABULARY + history[row * 256]] = 21;
  const expected = Array.from(draws, (draw, row) => {
    const scores = Array.from(logits.subarray(row * VOCABULARY, (row + 1) * VOCABULARY));
    for (const token of new Set(history.subarray(row * 256, (row + 1) * 256)))
      scores[token] *= scores[token] < 0 ? PENALTY : 1 / PENALTY;
    const weights = scores.map((score) => Math.exp(score / TEMPERATURE));
    const order = range(VOCABULARY).sort((a, b) => weights[b] - weights[a]);
    const reach = (goal) => {
      let total = 0;
      const token = order.find((candidate) => {
        total += weights[candidate];
        return total >= goal;
      });
      return { token, total };
    };
    return BigInt(reach(draw * reach(TOP_P * sumOf(weights)).total).token);
  });
  expect([...sampleTopP(logits, history, draws)]).toEqual(expected);
});

test("the graph layer", () => {
  const routes = loadRoutes();
  const { airports, origins, destinations, flights } = routes;
  const features = Float32Array.from({ length: 3 * airports.length }, seededRandom(1)).map((value) => value - 0.9);
  const expected = airports.flatMap((_, airport) => {
    const arriving = range(origins.length).filter((route) => destinations[route] === airport);
    const columns = range(3).map((column) => arriving.map((route) => features[3 * origins[route] + column]));
    const traffic = sumOf(arriving.map((route) => flights[route]));
    return [
      (values) => sumOf(values) / values.length,
      (values) => Math.max(...values),
      (values) => sumOf(values.map((value, i) => (value * flights[arriving[i]]) / traffic)),
    ].flatMap((pool) => columns.map((values) => (values.length === 0 ? 0 : pool(values))));
  });
  expect([...graphLayer(features, routes, Float32Array.from(flights, Math.log))]).toEqual(near(expected));
});

test.each([0, 1000, 3000])("the maximum drawdown from day %d on", (start) => {
  const closes = loadPrices().closes.subarray(start);
  let worst = { loss: 0, peakDay: 0, troughDay: 0 };
  for (let day = 0, peakDay = 0; day < closes.length; day++) {
    if (closes[day] >= closes[peakDay]) peakDay = day;
    const loss = 1 - closes[day] / closes[peakDay];
    if (loss > worst.loss) worst = { loss, peakDay, troughDay: day };
  }
  expect(maxDrawdown(closes)).toEqual(worst);
});

test("detections", () => {
  const output = makeOutput();
  const clip = (value) => Math.min(Math.max(value, 0), IMAGE_SIZE);
  const rows = range(ANCHORS).map((anchor) => {
    const [x, y, width, height, ...scores] = range(4 + CLASSES).map((row) => output[row * ANCHORS + anchor]);
    const [left, right] = [x + width / 2, x - width / 2].map((edge) => IMAGE_SIZE - clip(edge));
    return [
      left,
      clip(y - height / 2),
      right,
      clip(y + height / 2),
      Math.max(...scores),
      scores.indexOf(Math.max(...scores)),
    ];
  });
  const expected = rows.filter((row) => row[4] > THRESHOLD).sort((a, b) => b[4] - a[4]);
  expect(expected.length).toBeGreaterThan(100);
  expect([...detect(output)]).toEqual(near(expected.flat()));
  expect(detect(output.fill(0))).toHaveLength(0);
});

test("the beam cache", () => {
  const [cache, random] = [new BeamCache([4, 2, 9, 3]), seededRandom(1)];
  let histories = range(4).map(() => []);
  for (const step of range(9)) {
    const parents = Int32Array.from(histories, (_, beam) => (step === 3 ? beam : 4 * random()));
    const newest = Float32Array.from({ length: 24 }, random);
    cache.advance(parents, newest);
    histories = [...parents].map((parent, beam) => [
      ...histories[parent],
      [...newest.subarray(6 * beam, 6 * beam + 6)],
    ]);
  }
  for (const position of range(9))
    expect([...cache.read(position)]).toEqual(histories.flatMap((history) => history[position]));
});
