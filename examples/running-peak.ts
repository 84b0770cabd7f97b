/** The S&P 500's highest close so far on each day, and the day on which it was set. */
import * as sw from "stridewise";
import { loadPrices } from "./datasets.ts";
import { race } from "./race.ts";

const { dates, closes } = loadPrices();
const prices = sw.tensor(closes);

function withTensors(): { peaks: sw.Tensor; peakDays: sw.Tensor } {
  const { values, indices } = prices.cummax(0);
  return { peaks: values, peakDays: indices };
}

function withLoop(): { peaks: Float64Array; peakDays: Int32Array } {
  const [peaks, peakDays] = [new Float64Array(closes.length), new Int32Array(closes.length)];
  for (let day = 0, peakDay = 0; day < closes.length; day++) {
    if (closes[day] >= closes[peakDay]) peakDay = day;
    peaks[day] = closes[peakDay];
    peakDays[day] = peakDay;
  }
  return { peaks, peakDays };
}

console.log(`The S&P 500's running peak over ${dates.length} trading days (data: Yahoo Finance)`);
const { peaks, peakDays } = race(withTensors, withLoop);

console.log("\n  date          close     peak  set on");
for (const date of ["2000-12-29", "2002-10-09", "2007-12-31", "2009-03-09", "2013-03-28", "2020-03-23"]) {
  const day = dates.indexOf(date);
  const [close, peak] = [closes[day], peaks[day]].map((price) => price.toFixed(2).padStart(8));
  console.log(`  ${date} ${close} ${peak}  ${dates[peakDays[day]]}`);
}
console.log();
