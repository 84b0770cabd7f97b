/** What the playground can show. Each experiment also works out which source cells go into each result cell. */
import * as sw from "stridewise";
import { InputError, parseItems, parseLiteral, sourceOf } from "./parse.ts";

export interface Grid {
  readonly shape: readonly number[];
  readonly values: readonly number[];
}

export interface Outcome {
  readonly code: string;
  readonly result: Grid;
  /** For each cell of the result, row-major positions in the source. */
  readonly origins: readonly (readonly number[])[];
  /** The source cells to mark while no cell of the result is pointed at. */
  readonly chosen: readonly number[];
}

export interface Field {
  readonly name: string;
  readonly initial: string;
  readonly choices?: readonly string[];
}

type Entries = Readonly<Record<string, string>>;

export interface Experiment {
  readonly fields: readonly Field[];
  readonly hint: string;
  source(entries: Entries): sw.Tensor;
  run(source: sw.Tensor, entries: Entries): Outcome;
}

const MOST_CELLS = 400;

function requireFew(shape: readonly number[]): void {
  if (shape.reduce((count, size) => count * Math.max(size, 1), 1) > MOST_CELLS)
    throw new InputError(`the playground shows at most ${MOST_CELLS} cells`);
}

export function gridOf(tensor: sw.Tensor): Grid {
  requireFew(tensor.shape);
  return { shape: tensor.shape, values: [...tensor.to("float64").toTypedArray()] };
}

const positionsIn = (tensor: sw.Tensor): sw.Tensor => sw.arange(tensor.numel).view(tensor.shape);
const valuesOf = ({ values }: Entries): sw.Tensor => sw.tensor(parseLiteral(values), { dtype: "float64" });

/** For each cell of the result, the source cells that change it, found by setting one at a time. */
function trace(source: sw.Tensor, spread: (marked: sw.Tensor) => sw.Tensor): number[][] {
  const reached = Array.from(
    { length: source.numel },
    (_, cell) => gridOf(spread(positionsIn(source).eq(cell).to("float64"))).values,
  );
  return gridOf(spread(source)).values.map((_, place) =>
    [...reached.keys()].filter((cell) => reached[cell][place] !== 0),
  );
}

const subscript: Experiment = {
  fields: [
    { name: "shape", initial: "4, 6" },
    { name: "subscript", initial: "1:, [5, 0, 2]" },
  ],
  hint: "Try ::-1, 2 or [True, False, False, True] or [[0], [3]], [1, 4] or None, ..., 9",
  source(entries) {
    const shape = parseLiteral(entries.shape) as number[];
    requireFew(shape);
    return positionsIn(sw.zeros(shape));
  },
  run(source, entries) {
    const items = parseItems(entries.subscript);
    const result = gridOf(source.get(...(items as sw.SubscriptItem[])));
    return {
      code: `x.get(${items.map(sourceOf).join(", ")})`,
      result,
      origins: result.values.map((cell) => [cell]),
      chosen: result.values,
    };
  },
};

const scatter: Experiment = {
  fields: [
    { name: "values", initial: "[[3, 1, 4, 1], [5, 9, 2, 6]]" },
    { name: "index", initial: "[[0, 2, 0], [4, 4, 1]]" },
    { name: "into", initial: "2, 5" },
    { name: "dim", initial: "1" },
    { name: "reduce", initial: "sum", choices: ["last wins", "sum", "prod", "mean", "amax", "amin"] },
  ],
  hint: "Each value goes to the place that its index names along dim. An index out of range changes nothing.",
  source: valuesOf,
  run(source, entries) {
    const [shape, index, dim] = [
      parseLiteral(entries.into) as number[],
      parseLiteral(entries.index) as sw.IndexLike,
      Number(entries.dim),
    ];
    requireFew(shape);
    const zeros = sw.zeros<sw.DType>(shape, { dtype: "float64" });
    const overwrites = entries.reduce === "last wins";
    const apply = (values: sw.Tensor, reduce: string): sw.Tensor =>
      overwrites
        ? zeros.scatter(dim, index, values)
        : zeros.scatterReduce(dim, index, values, reduce as sw.Reduction, { includeSelf: false });
    const result = gridOf(apply(source, entries.reduce));
    const origins = trace(source, (marked) => apply(marked, "sum"));
    const call = overwrites
      ? `scatter(${dim}, index, x)`
      : `scatterReduce(${dim}, index, x, "${entries.reduce}", { includeSelf: false })`;
    return { code: `sw.zeros(${sourceOf(shape)}).${call}`, result, origins, chosen: origins.flat() };
  },
};

const SCANS = ["cumsum", "cumprod", "cummax", "cummin", "logcumsumexp"] as const;

const scan: Experiment = {
  fields: [
    { name: "values", initial: "[[3, 1, 4, 1, 5, 9], [2, 6, 5, 3, 5, 8]]" },
    { name: "scan", initial: "cumsum", choices: SCANS },
    { name: "dim", initial: "1" },
    { name: "option", initial: "none", choices: ["none", "reverse", "exclusive"] },
    { name: "restart", initial: "0, 0, 0, 1, 0, 0" },
  ],
  hint: "The scan starts afresh wherever restart is not zero. Leave it empty for whole lines.",
  source: valuesOf,
  run(source, entries) {
    const [name, dim] = [entries.scan as (typeof SCANS)[number], Number(entries.dim)];
    const options = {
      ...(entries.option !== "none" && { [entries.option]: true }),
      ...(entries.restart.trim() !== "" && { restart: parseLiteral(entries.restart) }),
    };
    const answer = source[name](dim, options);
    const isPair = "indices" in answer;
    const origins = isPair
      ? gridOf(positionsIn(source).gather(dim, answer.indices)).values.map((cell) => [cell])
      : trace(source, (marked) => marked.cumsum(dim, options));
    const written = Object.entries(options).map(([option, value]) => `${option}: ${sourceOf(value)}`);
    return {
      code: `x.${name}(${dim}${written.length > 0 ? `, { ${written.join(", ")} }` : ""})${isPair ? ".values" : ""}`,
      result: gridOf(isPair ? answer.values : answer),
      origins,
      chosen: isPair ? origins.flat() : (origins.at(entries.option === "reverse" ? 0 : -1) ?? []),
    };
  },
};

export const EXPERIMENTS: Readonly<Record<string, Experiment>> = { Subscript: subscript, Scatter: scatter, Scan: scan };
