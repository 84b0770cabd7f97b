/** The playground's page. All text goes in as text nodes, so nothing that a visitor types becomes markup. */
import * as sw from "stridewise";
import { benchmark } from "./benchmark.ts";
import { EXPERIMENTS, type Experiment, type Field, type Grid, gridOf } from "./experiments.ts";
import { InputError, sourceOf } from "./parse.ts";

function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]>,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** The last dimension runs across, the one before it down, and any others make blocks. */
function drawGrid(title: string, { shape, values }: Grid): { figure: HTMLElement; cells: HTMLElement[] } {
  const cells = values.map((value) =>
    element("span", { className: "cell" }, String(Number(value.toPrecision(4))).replace("Infinity", "∞")),
  );
  const [rows = 1, columns = 1] = [shape.at(-2), shape.at(-1)];
  const blocks = Array.from({ length: cells.length && cells.length / (rows * columns) }, (_, i) => {
    const block = element("div", { className: "block" }, ...cells.slice(i * rows * columns, (i + 1) * rows * columns));
    block.style.gridTemplateColumns = `repeat(${columns}, auto)`;
    return block;
  });
  const caption = element("figcaption", {}, `${title}, of shape ${sourceOf(shape)}`);
  return {
    figure: element(
      "figure",
      { className: title.toLowerCase() },
      caption,
      element("div", { className: "blocks" }, ...blocks),
    ),
    cells,
  };
}

function drawOutcome(experiment: Experiment, entries: Record<string, string>): Node[] {
  const figures = element("div", { className: "figures" });
  try {
    const tensor = experiment.source(entries);
    const source = drawGrid("Source", gridOf(tensor));
    figures.append(source.figure);
    const { code, result, origins, chosen } = experiment.run(tensor, entries);
    const mark = (marked: readonly number[]): void => {
      for (const [i, cell] of source.cells.entries()) cell.classList.toggle("chosen", marked.includes(i));
    };
    const { figure, cells } = drawGrid("Result", result);
    for (const [i, cell] of cells.entries()) {
      cell.tabIndex = 0;
      cell.classList.toggle("written", origins[i].length > 0);
      for (const type of ["pointerenter", "focus"]) cell.addEventListener(type, () => mark(origins[i]));
      for (const type of ["pointerleave", "blur"]) cell.addEventListener(type, () => mark(chosen));
    }
    mark(chosen);
    figures.append(figure);
    return [element("pre", { className: "call" }, code), figures];
  } catch (error) {
    if (!(error instanceof sw.StridewiseError || error instanceof InputError)) throw error;
    return [element("pre", { className: "error", role: "alert" }, `${error.name}: ${error.message}`), figures];
  }
}

function drawField({ name, initial, choices }: Field): HTMLElement {
  const options = choices?.map((choice) => element("option", { selected: choice === initial }, choice));
  const control = options
    ? element("select", { name }, ...options)
    : element("input", {
        name,
        value: initial,
        size: Math.max(initial.length, name === "subscript" ? 34 : 4),
        spellcheck: false,
        autocomplete: "off",
      });
  return element("label", {}, name, control);
}

function drawExperiment(experiment: Experiment): Node[] {
  const [form, outcome] = [element("form", {}, ...experiment.fields.map(drawField)), element("div", {})];
  const update = (): void => {
    const entries = Object.fromEntries(new FormData(form)) as Record<string, string>;
    outcome.replaceChildren(...sw.scope(() => drawOutcome(experiment, entries)));
  };
  form.addEventListener("input", update);
  form.addEventListener("submit", (event) => event.preventDefault());
  update();
  return [form, element("p", { className: "hint" }, experiment.hint), outcome];
}

export function mountPlayground(root: HTMLElement): void {
  const panel = element("div", {});
  const tabs = Object.entries(EXPERIMENTS).map(([name, experiment]) => {
    const onclick = ({ currentTarget }: Event): void => {
      for (const tab of tabs) tab.ariaPressed = String(tab === currentTarget);
      panel.replaceChildren(...drawExperiment(experiment));
    };
    return element("button", { onclick }, name);
  });
  root.replaceChildren(element("div", { className: "tabs" }, ...tabs), panel);
  tabs[0].click();
}

export function mountBenchmark(root: HTMLElement): void {
  const report = element("div", {});
  const row = (tag: "th" | "td", ...texts: string[]): HTMLElement =>
    element("tr", {}, ...texts.map((text) => element(tag, {}, text)));
  const onclick = async (): Promise<void> => {
    button.disabled = true;
    const table = element("table", {}, row("th", "2^20 elements", "stridewise", "A plain loop", "Ratio"));
    report.replaceChildren(table);
    for await (const { name, microseconds, loopMicroseconds } of benchmark())
      table.append(
        row(
          "td",
          name,
          `${Math.round(microseconds)} µs`,
          `${Math.round(loopMicroseconds)} µs`,
          `${(loopMicroseconds / microseconds).toFixed(1)}x`,
        ),
      );
    const { threads, threadLimit } = sw.info();
    report.append(
      element("p", { className: "hint" }, `On ${threads} ${threads === 1 ? "thread" : "threads"}: ${threadLimit}.`),
    );
    button.disabled = false;
  };
  const button = element("button", { onclick }, "Benchmark this browser");
  root.replaceChildren(button, report);
}
