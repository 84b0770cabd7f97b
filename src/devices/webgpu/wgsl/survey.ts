/** What a printer must know of a whole kernel before it starts. */
import type { Block, Statement } from "../../../kernel/builder.ts";
import type { Memory, Value } from "../../../kernel/ir.ts";
import type { Access } from "./memory.ts";

export function statementsIn(block: Block): Statement[] {
  return block.flatMap((statement) => {
    const inner =
      statement.kind === "if" ? [...statement.yes, ...statement.no] : statement.kind === "while" ? statement.body : [];
    return [statement, ...statementsIn(inner)];
  });
}

/** Whether all the threads of a group must reach it together. */
export const isCollective = ({ kind }: Statement): boolean =>
  kind === "barrier" || kind === "readLane" || kind === "ballot";

function valuesOf(statement: Statement): readonly Value[] {
  switch (statement.kind) {
    case "assign":
      return statement.values;
    case "store":
      return statement.stores.flatMap(({ address, value }) => [address, value]);
    case "atomic":
      return [statement.store.address, statement.store.value];
    case "readLane":
      return [statement.value, statement.lane];
    default:
      return "condition" in statement ? [statement.condition] : [];
  }
}

export function accessesIn(statements: readonly Statement[]): Access[] {
  const accesses: Access[] = [];
  for (const statement of statements) {
    const stores = statement.kind === "store" ? statement.stores : statement.kind === "atomic" ? [statement.store] : [];
    const isAtomic = statement.kind !== "store" || statement.atomic;
    for (const { memory, value } of stores) accesses.push({ memory: memory as Memory, value, isWrite: true, isAtomic });
  }
  // A set visits what is added while it is walked.
  const values = new Set(statements.flatMap(valuesOf));
  for (const value of values) {
    const { node, args } = value;
    if (node.op === "load")
      accesses.push({ memory: node.memory as Memory, value, isWrite: false, isAtomic: node.atomic });
    for (const arg of args) values.add(arg);
  }
  return accesses;
}

/** The variables that change after they are first set. */
export function changingIn(statements: readonly Statement[]): Set<Value> {
  const [seen, changing] = [new Set<Value>(), new Set<Value>()];
  for (const statement of statements)
    if (statement.kind === "assign")
      for (const target of statement.targets) (seen.has(target) ? changing : seen).add(target);
  return changing;
}
