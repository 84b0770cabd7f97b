/** Late flights by hour of departure: how many, their minutes of delay, and those minutes added up over the day. */
import * as sw from "stridewise";
import { loadFlights } from "./datasets.ts";
import { race } from "./race.ts";

const HOURS = 24;

const flights = loadFlights();
const [hours, delays, isLate] = [
  sw.tensor(flights.hours),
  sw.tensor(flights.delays),
  sw.tensor(flights.isLate, { dtype: "bool" }),
];

function withTensors(): { counts: sw.Tensor; minutes: sw.Tensor; minutesSoFar: sw.Tensor } {
  const lateHours = hours.get(isLate);
  const counts = sw.zeros([HOURS], { dtype: "int32" }).indexPut_([lateHours], 1, { accumulate: true });
  const minutes = sw.zeros([HOURS], { dtype: "int32" }).indexAdd_(0, lateHours, delays.get(isLate));
  return { counts, minutes, minutesSoFar: minutes.cumsum(0) };
}

function withLoop(): { counts: Int32Array; minutes: Int32Array; minutesSoFar: Int32Array } {
  const { hours, delays, isLate } = flights;
  const [counts, minutes, minutesSoFar] = [0, 1, 2].map(() => new Int32Array(HOURS));
  for (let flight = 0; flight < hours.length; flight++) {
    if (isLate[flight] === 0) continue;
    counts[hours[flight]]++;
    minutes[hours[flight]] += delays[flight];
  }
  for (let hour = 0, total = 0; hour < HOURS; hour++) {
    total += minutes[hour];
    minutesSoFar[hour] = total;
  }
  return { counts, minutes, minutesSoFar };
}

export function show(): void {
  console.log(`Late flights by hour, among ${hours.numel} (data: U.S. Bureau of Transportation Statistics)`);
  const { counts, minutes, minutesSoFar } = race(withTensors, withLoop);
  console.log("  hour     late  minutes   so far");
  for (let hour = 5; hour < HOURS; hour += 3) {
    const columns = [counts, minutes, minutesSoFar].map((column) => String(column[hour]).padStart(8));
    console.log(`  ${String(hour).padStart(4)} ${columns.join(" ")}`);
  }
}
