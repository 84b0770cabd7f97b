/** Prints the body of one WGSL function. Each lane of a vector gets a name of its own. */
import { range } from "../../../core/shape.ts";
import { type Block, type GridStatement, KernelBuilder, type Statement } from "../../../kernel/builder.ts";
import { TEAM_SIZE } from "../../../kernel/grid.ts";
import { isFloatType, type Memory, type Shortcut, sizeOf, type Value } from "../../../kernel/ir.ts";
import { isNotNumber } from "../../../kernel/soft-float.ts";
import { polynomial } from "./library.ts";
import type { WordArray } from "./memory.ts";
import { type Emulation, emulationOf, holderOf, literalOf, operandTypeOf, scalarOperation } from "./scalar.ts";
import { changingIn, isCollective, statementsIn } from "./survey.ts";

/** What the functions of one module share. */
export interface Context {
  /** Where a memory lies: in which array, and from which byte on. */
  readonly places: ReadonlyMap<Memory, { readonly array: WordArray; readonly base: string | undefined }>;
  /** The text of each emulation, by name. */
  readonly functions: Map<string, string>;
}

type Lowered = Map<Value, readonly string[]>;

const lowWord = ({ type }: Value, held: string): string => (sizeOf(type) === 8 ? `${held}.x` : held);

export class FunctionPrinter {
  readonly #lines: string[] = [];
  readonly #variables: Lowered = new Map();
  readonly #changing: ReadonlySet<Value>;
  readonly #hasCollectives: boolean;
  #names = 0;
  #depth = 1;

  constructor(
    private readonly context: Context,
    private readonly body: Block,
  ) {
    const statements = statementsIn(body);
    [this.#changing, this.#hasCollectives] = [changingIn(statements), statements.some(isCollective)];
  }

  /** Gives a variable its first value. */
  define(variable: Value, lanes: readonly string[]): void {
    const { node } = variable;
    const keyword = this.#changing.has(variable) ? "var" : "let";
    // The number keeps a name apart from WGSL's many reserved words.
    const names = lanes.map((lane) => this.#pin(lane, `${keyword} ${node.op === "variable" ? node.name : ""}_`));
    this.#variables.set(variable, names);
  }

  /** Prints the body, and then returns `result` if there is one. */
  print(result?: Value): string {
    for (const statement of this.body) this.#statement(statement);
    if (result) this.#emit(`return ${this.#scalar(result, new Map())};`);
    return this.#lines.join("\n");
  }

  #emit(line: string): void {
    this.#lines.push("  ".repeat(this.#depth) + line);
  }

  readonly #pin = (expression: string, declaration = "let t"): string => {
    const declared = `${declaration}${this.#names++}`;
    this.#emit(`${declared} = ${expression};`);
    return declared.slice("let ".length);
  };

  #scalar(value: Value, lowered: Lowered): string {
    return this.#lower(value, lowered)[0];
  }

  /** `lowered` has what the statement has computed so far. */
  #lower(value: Value, lowered: Lowered): readonly string[] {
    let lanes = this.#variables.get(value) ?? lowered.get(value);
    if (lanes === undefined) {
      lanes = this.#compute(value, lowered);
      lowered.set(value, lanes);
    }
    return lanes;
  }

  #compute(value: Value, lowered: Lowered): readonly string[] {
    const { node, type, lanes, args, shortcut } = value;
    const short = shortcut && type === "f32" ? this.#shorten(shortcut, lowered) : undefined;
    if (short) return [this.#pin(short)];
    if (node.op === "constant") return range(lanes).map(() => literalOf(type, node.value));
    if (node.op === "pack") return args.map((arg) => this.#scalar(arg, lowered));
    if (node.op === "shuffle") {
      const sources = args.flatMap((arg) => this.#lower(arg, lowered));
      return node.picks.map((pick) => sources[pick]);
    }
    if (node.op === "load") {
      const [array, offset] = this.#locate(node.memory as Memory, args[0], lowered);
      return array.load(this.#pin, offset, value);
    }
    if ((node.op === "ne" || node.op === "eq") && args[0] === args[1] && isFloatType(args[0].type))
      return this.#lower(node.op === "ne" ? isNotNumber(args[0]) : isNotNumber(args[0]).not(), lowered);

    const operands = args.map((arg) => this.#scalar(arg, lowered));
    const emulation = emulationOf(value);
    if (emulation) return [this.#pin(`${this.#functionFor(value, emulation)}(${operands.join(", ")})`)];
    // WGSL refuses arithmetic on constants that overflows, which it lets wrap on a name.
    const first = args[0].literal === undefined ? operands[0] : this.#pin(operands[0]);
    const expression = scalarOperation(value, operands.with(0, first));
    return [expression === first ? first : this.#pin(expression)];
  }

  #shorten({ name, args }: Shortcut, lowered: Lowered): string | undefined {
    const held = (values: readonly Value[]): string[] => values.map((value) => this.#scalar(value, lowered));
    if (name === "polynomial") return polynomial(held(args));
    if (name !== "multiplyAdd") return undefined;
    const [a, b, term] = args;
    return term.node.op === "neg"
      ? `multiplySubtract_f32(${held([a, b, term.args[0]]).join(", ")})`
      : `multiplyAdd_f32(${held(args).join(", ")})`;
  }

  #functionFor(value: Value, emulation: Emulation): string {
    const { functions } = this.context;
    const name = `${value.node.op}_${operandTypeOf(value)}${value.node.op === "convert" ? `_${value.type}` : ""}`;
    if (functions.has(name)) return name;
    const k = new KernelBuilder();
    const operands = value.args.map(({ type }, i) => k.parameter("ab"[i], type));
    const result = emulation(k, ...operands);
    const printer = new FunctionPrinter(this.context, k.finish().body);
    for (const [i, operand] of operands.entries()) printer.#variables.set(operand, ["ab"[i]]);
    const signature = operands.map(({ type }, i) => `${"ab"[i]}: ${holderOf(type)}`).join(", ");
    functions.set(name, `fn ${name}(${signature}) -> ${holderOf(value.type)} {\n${printer.print(result)}\n}`);
    return name;
  }

  #locate(memory: Memory, offset: Value, lowered: Lowered): [array: WordArray, byte: string] {
    const { array, base } = this.context.places.get(memory) as { array: WordArray; base: string | undefined };
    const distance = lowWord(offset, this.#scalar(offset, lowered));
    return [array, this.#pin(base === undefined ? distance : `${base} + ${distance}`)];
  }

  #nest(opening: string, print: () => void): void {
    this.#emit(`${opening} {`);
    this.#depth++;
    print();
    this.#depth--;
    this.#emit("}");
  }

  #block(block: Block): void {
    for (const statement of block) this.#statement(statement);
  }

  /** WGSL wants proof that a group stays together on its way to a barrier. The schedule has seen to it that it does. */
  #condition(condition: Value, guarded: Block): string {
    const parts = (statement: Statement): boolean => isCollective(statement) || statement.kind === "return";
    const held = this.#scalar(condition, new Map());
    return this.#hasCollectives && statementsIn(guarded).some(parts) ? `agreed(${held})` : held;
  }

  #statement(statement: Statement): void {
    const lowered: Lowered = new Map();
    switch (statement.kind) {
      case "assign":
        this.#assign(statement.targets, statement.values, lowered);
        break;
      case "store": {
        const stores = statement.stores.flatMap(({ memory, address, value }) => {
          const [array, offset] = this.#locate(memory as Memory, address, lowered);
          return array.store(offset, value, this.#lower(value, lowered));
        });
        for (const store of stores) this.#emit(store);
        break;
      }
      case "if":
        this.#nest(`if (${this.#condition(statement.condition, [...statement.yes, ...statement.no])})`, () =>
          this.#block(statement.yes),
        );
        if (statement.no.length > 0) this.#nest("else", () => this.#block(statement.no));
        break;
      case "while":
        this.#nest("loop", () => {
          this.#emit(`if (!${this.#condition(statement.condition, statement.body)}) { break; }`);
          this.#block(statement.body);
        });
        break;
      case "return":
        this.#emit("return;");
        break;
      case "break":
      case "copy":
        throw new TypeError(`only a CPU's kernel can have a ${statement.kind}`);
      default:
        this.#cooperate(statement, lowered);
    }
  }

  #assign(targets: readonly Value[], values: readonly Value[], lowered: Lowered): void {
    // A value that is one of the targets is saved before any of them changes.
    const written = new Set(targets.flatMap((target) => this.#variables.get(target) ?? []));
    const sources = values.map((value) =>
      this.#lower(value, lowered).map((lane) => (written.has(lane) ? this.#pin(lane) : lane)),
    );
    for (const [i, target] of targets.entries()) {
      const names = this.#variables.get(target);
      if (names) for (const [lane, name] of names.entries()) this.#emit(`${name} = ${sources[i][lane]};`);
      else this.define(target, sources[i]);
    }
  }

  #cooperate(statement: GridStatement, lowered: Lowered): void {
    switch (statement.kind) {
      case "barrier":
        this.#emit("workgroupBarrier();");
        break;
      case "ballot":
        this.define(statement.target, [`ballot(${this.#scalar(statement.condition, lowered)})`]);
        break;
      case "readLane": {
        const [held, lane] = [statement.value, statement.lane].map((value) => this.#scalar(value, lowered));
        const from = (word: string): string => `readLane(${word}, ${lane} & ${TEAM_SIZE - 1}u)`;
        this.define(statement.target, [
          sizeOf(statement.value.type) === 8 ? `vec2u(${from(`${held}.x`)}, ${from(`${held}.y`)})` : from(held),
        ]);
        break;
      }
      case "atomic": {
        const { memory, address, value } = statement.store;
        const [array, offset] = this.#locate(memory as Memory, address, lowered);
        this.#emit(array.update(statement.op, offset, value.type, this.#pin(this.#scalar(value, lowered))));
      }
    }
  }
}
