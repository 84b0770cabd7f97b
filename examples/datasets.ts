/** Public data from the vega-datasets package. */
import { readFileSync } from "node:fs";
import { csvParse } from "d3-dsv";

function read(name: string): string {
  return readFileSync(new URL(`../data/${name}`, import.meta.resolve("vega-datasets")), "utf8");
}

export interface Prices {
  readonly dates: readonly string[];
  readonly closes: Float64Array;
}

/** The S&P 500's daily close from 2000 to 2020. Source: Yahoo Finance. */
export function loadPrices(): Prices {
  const rows = csvParse(read("sp500-2000.csv"));
  return { dates: rows.map(({ date }) => date), closes: Float64Array.from(rows, ({ close }) => Number(close)) };
}

export interface Flights {
  /** The hour of departure, from 0 to 23. */
  readonly hours: Int32Array;
  /** Minutes late, or early if negative. */
  readonly delays: Int32Array;
  /** 1 for a flight that counts as late, which is from 15 minutes on. */
  readonly isLate: Uint8Array;
}

/** 200,000 flights within the United States. Source: U.S. Bureau of Transportation Statistics. */
export function loadFlights(): Flights {
  const rows: { time: number; delay: number }[] = JSON.parse(read("flights-200k.json"));
  return {
    hours: Int32Array.from(rows, ({ time }) => Math.floor(time)),
    delays: Int32Array.from(rows, ({ delay }) => delay),
    isLate: Uint8Array.from(rows, ({ delay }) => Number(delay >= 15)),
  };
}

export interface Routes {
  /** By their codes. */
  readonly airports: readonly string[];
  readonly latitudes: Float32Array;
  /** For each route: two places among the airports, and the number of flights. */
  readonly origins: Int32Array;
  readonly destinations: Int32Array;
  readonly flights: Int32Array;
}

/** The routes flown within the United States in 2008. Source: U.S. Bureau of Transportation Statistics. */
export function loadRoutes(): Routes {
  const rows = csvParse(read("flights-airport.csv"));
  const airports = [...new Set(rows.flatMap(({ origin, destination }) => [origin, destination]))];
  const latitudes = new Map(csvParse(read("airports.csv")).map(({ iata, latitude }) => [iata, Number(latitude)]));
  return {
    airports,
    latitudes: Float32Array.from(airports, (airport) => latitudes.get(airport) as number),
    origins: Int32Array.from(rows, ({ origin }) => airports.indexOf(origin)),
    destinations: Int32Array.from(rows, ({ destination }) => airports.indexOf(destination)),
    flights: Int32Array.from(rows, ({ count }) => Number(count)),
  };
}
