/** The shape of a scan's tiles. It depends on the layout alone, and fixes the rounding. */
import { powerAbove, powerBelow } from "../../../core/shape.ts";
import type { Combiner } from "../../../kernel/combiners.ts";
import { GROUP_SIZE, TEAM_SIZE, TEAMS } from "../../../kernel/grid.ts";
import { tuning } from "../../tuning.ts";
import type { Backend } from "../backend.ts";
import { VECTOR_BYTES } from "../runtime.ts";
import { rakeBytes } from "./rake.ts";
import { type Directions, sidesOf, type Tile } from "./tile.ts";

/** What a scan asks of its tiles. */
export interface Demand {
  readonly combiner: Combiner;
  readonly reduces: boolean;
  /** The length of a line, and the number of columns across it. */
  readonly sizes: Omit<Directions<number>, "lines">;
  readonly elements: number;
  /** The bytes in an element of each operand, and the most of those that are on their way at once. */
  readonly widths: readonly number[];
  readonly busiestBytes: number;
  /** If lines start within vectors, how many elements of the first output one store can take. Otherwise Infinity. */
  readonly storedLanes: number;
  sharedBytesOf(tile: Tile): number;
}

/** What it costs to read another lane's value. Lanes that are not a team in hardware meet at barriers. */
export function costOfLanes({ hasTeams, isSoftware }: Backend): "none" | "some" | "much" {
  if (hasTeams || tuning.assumesTeams) return "none";
  return isSoftware ? "much" : "some";
}

/**
 * How many neighbours a thread takes in each round, so that its team's accesses merge without a stage. Each round is
 * joined anew, so this is Infinity unless that is cheap.
 */
function neighboursFor({ combiner, reduces, sizes, widths, storedLanes }: Demand, backend: Backend): number {
  const { isCostly, grouping, identity } = combiner;
  const [narrowest, widest] = [Math.min(...widths), Math.max(...widths)];
  const isCheap = !isCostly && (grouping === "exact" || identity.length <= 2);
  const cost = costOfLanes(backend);
  // Across columns, only the stage packs narrow elements into words, and the rounds are many.
  const gains = sizes.across === 1 ? cost !== "much" : narrowest >= 4 && cost === "none";
  if (reduces || !isCheap || !gains) return Infinity;
  const inOneColumn = Math.min(VECTOR_BYTES / narrowest, tuning.sectorBytes / widest);
  if (sizes.across === 1) return cost === "none" ? Math.min(inOneColumn, storedLanes) : inOneColumn;
  return Math.max(inOneColumn / powerAbove(sizes.across), 1);
}

export function tileFor(demand: Demand, backend: Backend): Tile {
  const { combiner, sizes, elements, busiestBytes, storedLanes } = demand;
  const { along, across } = sizes;
  const mostRuns = GROUP_SIZE / Math.min(powerAbove(across), TEAM_SIZE);
  const isThin = backend.isPortable && 4 * across < tuning.sectorBytes;
  const neighbours = isThin ? neighboursFor(demand, backend) : Infinity;
  const tileOf = (items: number): Tile => {
    const runs = Math.min(powerAbove(along / items), mostRuns);
    const columns = Math.min(powerAbove(across), GROUP_SIZE / runs);
    const together = runs > 1 ? Math.min(neighbours, items) : items;
    return { lines: GROUP_SIZE / (runs * columns), runs, columns, items, together };
  };

  // Runs that are stored a word at a time are best kept to a sector.
  const directBytes = Math.min(tuning.directRunBytes, across === 1 ? storedLanes * tuning.sectorBytes : Infinity);
  let most = Math.min(
    powerBelow((isThin ? directBytes : tuning.runBytes) / busiestBytes),
    combiner.isCostly ? tuning.costlyRun : tuning.longestRun,
    // A line takes a second round only once it has a whole team.
    Math.max(neighbours, powerAbove((along * powerAbove(across)) / TEAM_SIZE)),
  );
  while (most > 1 && demand.sharedBytesOf(tileOf(most)) > backend.sharedBytes) most /= 2;
  // A small scan takes shorter runs, so that it still fills the card, unless they would split its lines.
  const filling = Math.max(powerBelow(elements / tuning.fullGrid), tuning.shortestRun);
  const whole = powerAbove(along / mostRuns);
  const tile = tileOf(Math.min(Math.max(filling, whole <= most ? whole : 1), most, powerAbove(along)));
  // A line that ends just inside its second tile is better off with three of half the length.
  const overhang = along / sidesOf(tile).along - 1;
  return overhang > 0 && overhang <= 0.5 && tile.items > 1 ? tileOf(tile.items / 2) : tile;
}

/** In a relay, each team gets a carry of its own, unless the scan is in rounds and so bound by memory. */
export function legsOf({ columns, items, together }: Tile, { reduces }: Demand): number {
  return !reduces && columns === 1 && together === items ? TEAMS : 1;
}

/** How a launch takes its tiles if it only totals them. A rake does less work than a scan, and no thread waits for it. */
export function totallingOf(given: Tile, demand: Demand, { sharedBytes }: Backend): { tile: Tile; isRaked: boolean } {
  // Rounds are for the sake of stores. Loads along a line merge well enough in the cache.
  const tile = given.columns === 1 ? { ...given, together: given.items } : given;
  const fits = demand.sharedBytesOf(tile) + rakeBytes(demand.combiner, tile.runs) <= sharedBytes;
  return { tile, isRaked: tile.together === tile.items && fits };
}
