/** Draws the table's ratios as an SVG: a row for each workload, and a dot for each size. */
import { type Comparison, ratioOf } from "./compare.ts";

const [WIDTH, LABEL_WIDTH, TOP, ROW_HEIGHT] = [820, 290, 70, 18];
const TICKS = [0.5, 1, 2, 3, 5, 10, 20, 50];
const COLOURS = ["#e69f00", "#009e73", "#0072b2", "#cc79a7"];

function xOf(ratio: number): number {
  const [least, most] = [TICKS[0], TICKS[TICKS.length - 1]];
  const share = Math.log(Math.min(Math.max(ratio, least), most) / least) / Math.log(most / least);
  return Math.round(LABEL_WIDTH + share * (WIDTH - LABEL_WIDTH - 25));
}

const text = (x: number, y: number, anchor: string, content: string): string =>
  `<text x="${x}" y="${y}" text-anchor="${anchor}">${content}</text>`;
const dot = (x: number, y: number, series: number): string =>
  `<circle cx="${x}" cy="${y}" r="4.5" fill="${COLOURS[series % COLOURS.length]}" fill-opacity="0.85"/>`;
const line = (x1: number, y1: number, x2: number, y2: number, colour: string): string =>
  `<path d="M${x1} ${y1}L${x2} ${y2}" stroke="${colour}"/>`;

export function drawChart(results: ReadonlyMap<number, readonly Comparison[]>): string {
  const names = [...results.values()][0].map(({ name }) => name);
  const yOf = (row: number): number => TOP + row * ROW_HEIGHT;
  const bottom = yOf(names.length);
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="-20 0 ${WIDTH + 20} ${bottom + 25}" font-family="sans-serif" font-size="12">`,
    '<rect x="-20" width="100%" height="100%" fill="white"/>',
    text(WIDTH / 2, 20, "middle", "Times faster than the best of PyTorch and NumPy"),
    ...names.flatMap((name, row) => [
      text(LABEL_WIDTH - 10, yOf(row) + 4, "end", name),
      line(LABEL_WIDTH, yOf(row), xOf(Infinity), yOf(row), "#eee"),
    ]),
    ...TICKS.flatMap((tick) => [
      line(xOf(tick), TOP - 10, xOf(tick), bottom, tick === 1 ? "#333" : "#ddd"),
      text(xOf(tick), bottom + 15, "middle", `${tick}x`),
    ]),
    ...[...results].flatMap(([power, comparisons], series) => [
      dot(LABEL_WIDTH + 125 * series, 40, series),
      text(LABEL_WIDTH + 125 * series + 10, 44, "start", `2^${power} elements`),
      ...comparisons.map((comparison) => dot(xOf(ratioOf(comparison)), yOf(names.indexOf(comparison.name)), series)),
    ]),
    "</svg>\n",
  ].join("\n");
}
