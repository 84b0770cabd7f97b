/** The worst fall of a price from its running peak, and the days on which it began and ended. */
import * as sw from "stridewise";
import { loadPrices } from "./datasets.ts";

export interface Drawdown {
  /** The share of the peak that was lost. */
  readonly loss: number;
  readonly peakDay: number;
  readonly troughDay: number;
}

export function maxDrawdown(closes: Float64Array): Drawdown {
  return sw.scope(() => {
    const prices = sw.tensor(closes);
    const peaks = prices.cummax(0);
    const worst = prices.div_(peaks.values).min(0);
    const troughDay = worst.indices.item();
    return { loss: 1 - worst.values.item(), peakDay: peaks.indices.get(troughDay).item(), troughDay };
  });
}

export function show(): void {
  const { dates, closes } = loadPrices();
  const { loss, peakDay, troughDay } = maxDrawdown(closes);
  const [peak, trough] = [peakDay, troughDay].map((day) => `${closes[day].toFixed(2)} on ${dates[day]}`);
  console.log(`The S&P 500's maximum drawdown over ${dates.length} trading days (data: Yahoo Finance)`);
  console.log(`  ${(100 * loss).toFixed(1)}%, from ${peak} to ${trough}`);
}
