/**
 * How the tiles of one long line learn what came before them, in a single pass and with repeatable bits.
 *
 * The tiles are the leaves of a fixed tree. Each posts its total on a board, and the last tile under a node posts the
 * node's total too. A tile's carry is made of the earlier siblings of each of its ancestors, with one team fetching
 * each level. So nothing is grouped by timing, and no chain of waits is longer than the tree is high.
 *
 * A group takes its tile by drawing a ticket, so all that it waits for is already running. Each 32 bits of a state are
 * posted in one word with the launch's serial number, so the board needs no fences and no clearing.
 */
import { range } from "../../../core/shape.ts";
import type { Combiner, State } from "../../../kernel/combiners.ts";
import { choose } from "../../../kernel/element.ts";
import { type GridBuilder, read, readLatest, TEAM_SIZE, TEAMS } from "../../../kernel/grid.ts";
import { constant, isFloatType, type Memory, sizeOf, type Value } from "../../../kernel/ir.ts";
import { tuning } from "../../tuning.ts";
import type { Runtime } from "../runtime.ts";
import { type Bound, Given, Region } from "../spec.ts";
import { TICKETS, u32 } from "../status.ts";
import { placeIn, StateTable, scanTeam } from "./prefix.ts";

export interface Lookback {
  readonly board: Region;
  /** The tiles in a line, and how many lines of tiles there are. */
  readonly chunks: Given;
  readonly chains: Given;
  /** The columns of a tile, each with a state of its own. */
  readonly width: number;
  /** How many of a node's children one lane fetches. */
  readonly share: number;
  readonly levels: number;
}

/** Nodes that shared a sector would be slowed by each other's polling. */
const SECTOR_BYTES = 32;

const wordCount = ({ identity }: Combiner): number =>
  identity.reduce((sum, { type }) => sum + Math.ceil(sizeOf(type) / 4), 0);
const nodeBytes = (combiner: Combiner, width: number): number =>
  Math.ceil((8 * wordCount(combiner) * width) / SECTOR_BYTES) * SECTOR_BYTES;

export function lookbackFor(
  runtime: Runtime,
  combiner: Combiner,
  chunks: number,
  chains: number,
  width: number,
): Lookback {
  const lanes = TEAM_SIZE / width;
  let share = Math.min(Math.max(tuning.treeChildren / lanes, 1), tuning.treeShare);
  while ((share * lanes) ** TEAMS < chunks) share *= 2;
  let levels = 1;
  while ((share * lanes) ** levels < chunks) levels++;
  const bytes = 2 * chunks * chains * nodeBytes(combiner, width);
  const board = new Region(runtime.board(bytes), 0, bytes);
  return { board, chunks: new Given(chunks), chains: new Given(chains), width, share, levels };
}

/** The number of this group's tile, in the order in which the groups started. */
export function drawTile(k: GridBuilder, status: Memory, tiles: Value): Value {
  const drawn = k.shared("drawn", 4);
  k.if(k.thread.eq(0), () => {
    const ticket = k.drawTicket(status, u32(TICKETS));
    k.write(drawn, u32(0), ticket);
    k.if(k.index(ticket).eq(tiles.sub(1)), () => k.publish(status, u32(TICKETS), u32(0)));
  });
  k.barrier();
  return k.let("tile", k.index(read(drawn, "u32", u32(0))));
}

function toWords(state: State): Value[] {
  return state.flatMap((part) => {
    if (sizeOf(part.type) < 8) return [isFloatType(part.type) ? part.bitcast("u32") : part.to("u32")];
    return [0, 32].map((shift) => part.bitcast("u64").shr(shift).to("u32"));
  });
}

function fromWords({ identity }: Combiner, words: readonly Value[]): State {
  let next = 0;
  return identity.map(({ type }) => {
    const low = words[next++];
    if (sizeOf(type) === 8) return low.to("u64").or(words[next++].to("u64").shl(32)).bitcast(type);
    return isFloatType(type) ? low.bitcast(type) : low.to(type);
  });
}

/** One tile's view of its line's tree. */
export class Tree {
  readonly #column: Value;

  constructor(
    private readonly k: GridBuilder,
    private readonly spec: Bound<Lookback>,
    private readonly combiner: Combiner,
    private readonly chain: Value,
    private readonly chunk: Value,
  ) {
    this.#column = k.thread.and(spec.width - 1);
  }

  /** For one thread in each column to call. */
  postTotal(total: State): void {
    this.#post(u32(0), this.chunk, total);
  }

  /** Posts the nodes that this tile completes, and returns the state before it, in a tile that `wantsCarry`. */
  climb(wantsCarry: Value): State {
    const { k, combiner } = this;
    const { width, levels } = this.spec;
    const carries = new StateTable(k, "carries", combiner, levels * width);
    k.if(k.team.lt(levels), () => this.#fetchLevel(carries, wantsCarry));
    k.barrier();
    return range(levels)
      .map((level) => carries.get(this.#column.add(level * width)))
      .reduceRight((earlier, later) => combiner.combine(earlier, later));
  }

  /** The lanes hold the children of this team's level, lined up so that this tile's own ancestor comes last. */
  #fetchLevel(carries: StateTable, wantsCarry: Value): void {
    const { k, combiner, chunk } = this;
    const { width, share } = this.spec;
    const formation = { length: TEAM_SIZE / width, width };
    const children = share * formation.length;
    const level = k.team;
    const shift = k.let("shift", level.mul(Math.log2(children)));
    const ancestor = k.let("ancestor", chunk.shr(shift));
    const eldest = k.let("eldest", ancestor.and(-children));
    const completes = k.let("completes", chunk.add(1).shr(shift).ge(eldest.add(children)));
    const isLastLane = k.let("isLastLane", placeIn(k, formation).eq(formation.length - 1));

    const wanted = range(share).map((i) => {
      const behind = k.let("behind", k.index(u32(children - 1 - i).sub(placeIn(k, formation).mul(share))));
      const isNeeded = completes.or(wantsCarry.and(behind.ne(0)));
      return { node: ancestor.sub(behind), isWanted: k.let("isWanted", isNeeded.and(behind.le(ancestor.sub(eldest)))) };
    });
    const states = this.#await(level, wanted);
    const last = states[share - 1];
    const others = states.slice(0, -1).reduce((a, b) => combiner.combine(a, b), combiner.identity);
    const fetched = choose(isLastLane, others, combiner.combine(others, last));
    const before = scanTeam(k, combiner, formation, fetched);
    k.if(isLastLane, () => {
      carries.set(level.mul(width).add(this.#column), before);
      k.if(completes, () =>
        this.#post(level.add(1), ancestor.shr(Math.log2(children)), combiner.combine(before, last)),
      );
    });
  }

  #offsetOf(level: Value, node: Value, word: number): Value {
    const { k, chain, combiner } = this;
    const { chunks, width } = this.spec;
    // Each level takes half the room of the one below.
    const room = chunks.mul(2);
    const number = chain.add(1).mul(room).sub(room.shr(level)).add(node);
    return number
      .mul(nodeBytes(combiner, width))
      .add(k.index(this.#column).mul(8))
      .add(8 * width * word);
  }

  #post(level: Value, node: Value, state: State): void {
    const { k } = this;
    const stamp = k.serial.to("u64").shl(32);
    for (const [i, word] of k.variables("word", toWords(state)).entries()) {
      k.publish(this.spec.board, this.#offsetOf(level, node, i), word.to("u64").or(stamp));
    }
  }

  /** Polls until every wanted node has been posted. The others come out as the identity. */
  #await(level: Value, nodes: readonly { node: Value; isWanted: Value }[]): State[] {
    const { k, combiner } = this;
    const stamp = k.serial.to("u64").shl(32);
    const blank = toWords(combiner.identity).map((word) => word.to("u64").or(stamp));
    const posts = nodes.map(() => k.variables("post", blank));
    const offsets = nodes.map(({ node }) => k.let("postOffset", this.#offsetOf(level, node, 0)));
    const isWaiting = k.variable("isWaiting", constant("bool", 1));
    k.while(isWaiting, () => {
      for (const [i, { isWanted }] of nodes.entries()) {
        const loads = blank.map((_, word) =>
          readLatest(this.spec.board, "u64", offsets[i].add(8 * this.spec.width * word)),
        );
        k.if(isWanted, () => k.setAll(posts[i], loads));
      }
      const stale = posts.flat().map((post) => post.shr(32).to("u32").xor(k.serial));
      k.set(isWaiting, stale.reduce((a, b) => a.or(b)).ne(0));
    });
    return posts.map((words) =>
      fromWords(
        combiner,
        words.map((word) => word.to("u32")),
      ),
    );
  }
}
