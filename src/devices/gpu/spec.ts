/**
 * A spec is all that a kernel needs, as one nested object. Its plain values are built into the code. The three classes
 * here are passed at launch instead, and the kernel's writer is handed the same object with IR in their place.
 */
import type { Divisor } from "../../kernel/bounds.ts";
import type { GridBuilder } from "../../kernel/grid.ts";
import type { Memory, Value } from "../../kernel/ir.ts";
import type { Slot } from "../device.ts";
import type { Allocation } from "./backend.ts";

/** A count, a stride or an offset. */
export class Given {
  constructor(readonly given: number) {}
}

/** A size to divide by. */
export class Extent {
  constructor(readonly extent: number) {}
}

/** Memory that the device keeps for itself. */
export interface Fixture {
  readonly allocation: Allocation;
}

/** Memory from `offset` bytes into a slot or a fixture. The kernel goes at most `reach` bytes from there, either way. */
export class Region {
  constructor(
    readonly home: Slot | Fixture,
    readonly offset: number,
    readonly reach: number,
  ) {}
}

export type Bound<Spec> = Spec extends Given
  ? Value
  : Spec extends Extent
    ? Divisor
    : Spec extends Region
      ? Memory
      : Spec extends Named | string | number | boolean | undefined
        ? Spec
        : { readonly [Key in keyof Spec]: Bound<Spec[Key]> };

/** Formulas and combiners, which are known by their names. */
interface Named {
  readonly name: string;
}

/** A family of kernels. `status` is where they report faults. */
export interface Schedule<Spec> {
  readonly name: string;
  /** Set if `write` itself leaves when the launch follows a fault. Otherwise that is the kernel's first step. */
  readonly skipsItself?: boolean;
  write(k: GridBuilder, spec: Bound<Spec>, status: Memory): void;
}

/** What is passed at launch, in the order in which `bind` declares it, and a key for all the rest. */
export class Arguments {
  readonly key: string;
  readonly numbers: number[] = [];
  readonly regions: Region[] = [];
  /** The greatest size of any count or offset. */
  greatest = 0;

  constructor(spec: unknown) {
    this.key = this.#collect(spec);
  }

  #collect(spec: unknown): string {
    if (typeof spec !== "object" || spec === null) return String(spec);
    if (spec instanceof Given) return this.#pass(spec.given, [spec.given]);
    if (spec instanceof Extent) return this.#pass(spec.extent, [spec.extent, Math.floor((2 ** 32 - 1) / spec.extent)]);
    if (spec instanceof Region) {
      this.regions.push(spec);
      return this.#pass(spec.reach, []);
    }
    return "name" in spec ? String(spec.name) : `(${Object.values(spec).map((part) => this.#collect(part))})`;
  }

  #pass(size: number, numbers: readonly number[]): string {
    this.greatest = Math.max(this.greatest, Math.abs(size));
    this.numbers.push(...numbers);
    return `#${numbers.length}`;
  }
}

/** Declares a parameter or a buffer for each thing that is passed at launch, named after its property. */
export function bind<Spec>(k: GridBuilder, spec: Spec, name = "spec"): Bound<Spec> {
  const bound = (): unknown => {
    if (typeof spec !== "object" || spec === null || "name" in spec) return spec;
    if (spec instanceof Given) return k.parameter(name, k.indexType);
    if (spec instanceof Region) return k.buffer(name);
    if (spec instanceof Extent) {
      const [size, reciprocal] = [k.parameter(name, k.indexType), k.parameter("reciprocal", "u32")];
      return { size, reciprocal: k.indexType === "u32" ? reciprocal.to("u64") : undefined };
    }
    if (Array.isArray(spec)) return spec.map((part) => bind(k, part, name));
    return Object.fromEntries(
      Object.entries(spec).map(([key, part]) => [key, bind(k, part, key === "memory" ? name : key)]),
    );
  };
  return bound() as Bound<Spec>;
}
