// Runs a launch on the simulated card. Groups start out of order and overlap, and threads take turns in changing
// order, so that a missing barrier or a reliance on timing shows.
import { range } from "../reference/indexing.ts";

const [GROUP_SIZE, TEAM_SIZE] = [256, 32];
const RESIDENT_GROUPS = 3;
const GARBAGE = 0xcd;

export const freshMemory = (bytes) => new DataView(new Uint8Array(bytes).fill(GARBAGE).buffer);

/** Finds the bytes behind an address, which must be aligned and lie inside one block. */
class Memory {
  at = 0;

  constructor(blocks, parameters, shared) {
    Object.assign(this, { blocks, parameters, arrays: shared.map(({ bytes }) => freshMemory(bytes)) });
  }

  find(space, view, at, bytes) {
    if (!(at >= 0 && at + bytes <= view?.byteLength)) throw new Error(`an access to ${space} memory is out of bounds`);
    if (at % bytes !== 0) throw new Error(`an access to ${space} memory is misaligned`);
    this.at = at;
    return view;
  }

  global(address, bytes) {
    return this.find("global", this.blocks.get(Math.floor(address / 2 ** 32)), address % 2 ** 32, bytes);
  }

  shared(address, bytes) {
    return this.find("shared", this.arrays[(address >> 20) - 1], address & 0xfffff, bytes);
  }

  param(address, bytes) {
    return this.find("parameter", this.parameters, address, bytes);
  }
}

/** Whether all the threads wait at one barrier. It is a fault if they never can. */
function haveMet(threads, isBarrier) {
  const waiting = threads.filter(({ waitsAt }) => isBarrier(waitsAt));
  if (waiting.length < threads.length) return false;
  if (waiting.some(({ waitsAt }) => waitsAt !== waiting[0].waitsAt))
    throw new Error("threads wait at different barriers");
  for (const thread of threads) thread.waitsAt = 0;
  return true;
}

class Group {
  constructor(kernel, number, memory) {
    this.teams = range(GROUP_SIZE / TEAM_SIZE).map((i) => {
      const team = { offered: [], shown: [] };
      team.threads = range(TEAM_SIZE).map((lane) => ({
        steps: kernel.thread(i * TEAM_SIZE + lane, number, memory, team),
        waitsAt: 0,
      }));
      return team;
    });
    this.threads = this.teams.flatMap((team) => team.threads);
  }

  /** Runs every thread as far as it can go. Returns whether any has further to go. */
  advance(isBackwards) {
    const inTurn = (list) => (isBackwards ? list.toReversed() : list);
    for (const team of inTurn(this.teams)) {
      do {
        team.shown = [...team.offered];
        for (const thread of inTurn(team.threads)) if (thread.waitsAt === 0) thread.waitsAt = thread.steps.next().value;
        team.isPolling = team.threads.some(({ waitsAt }) => waitsAt === 0);
      } while (haveMet(team.threads, (place) => place > 0));
    }
    if (haveMet(this.threads, (place) => place < 0) || this.teams.some(({ isPolling }) => isPolling)) return true;
    if (this.threads.some(({ waitsAt }) => waitsAt !== undefined))
      throw new Error("threads wait for others that have left");
    return false;
  }
}

let turns = 0;

export function runLaunch(kernel, groups, parameters, blocks) {
  const waiting = turns % 2 === 0 ? range(groups) : range(groups).reverse();
  let resident = [];
  for (let idle = 0; waiting.length + resident.length > 0; idle++) {
    if (resident.length < RESIDENT_GROUPS && waiting.length > 0) {
      resident.unshift(new Group(kernel, waiting.pop(), new Memory(blocks, parameters, kernel.shared)));
      idle = 0;
    }
    if (idle > 100_000) throw new Error("the launch never ends");
    resident = resident.filter((group) => group.advance(++turns % 3 === 0));
  }
}
