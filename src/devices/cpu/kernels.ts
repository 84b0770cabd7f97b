/** From IR to running code, once for each variant of a kernel. */
import assemble from "watr/compile";
import format from "watr/print";
import { BoundedCache } from "../../core/cache.ts";
import { DeviceError } from "../../core/errors.ts";
import { KernelBuilder } from "../../kernel/builder.ts";
import type { KernelSource } from "../device.ts";
import { MAX_PAGES } from "./memory/map.ts";
import { instantiate, type TileRunner } from "./threads/board.ts";
import type { CompiledKernel } from "./threads/pool.ts";
import type { Code } from "./wasm/function.ts";
import { printModule } from "./wasm/module.ts";

/** A family of kernels. `write` may depend on nothing but the variant, which is therefore the cache key. */
export interface Schedule<Variant> {
  readonly name: string;
  write(k: KernelBuilder, variant: Variant): void;
}

export type CachedKernel = CompiledKernel & KernelSource;

/** Formulas and combiners are known by their names. */
function keyOf(variant: unknown): string {
  if (typeof variant !== "object" || variant === null) return String(variant);
  if (Array.isArray(variant)) return `[${variant.map(keyOf).join(" ")}]`;
  return "name" in variant ? String(variant.name) : `{${Object.values(variant).map(keyOf).join(" ")}}`;
}

export class KernelCache {
  compiled = 0;

  readonly #kernels = new BoundedCache<string, CachedKernel>(1024);

  constructor(private readonly memory: WebAssembly.Memory) {}

  get<Variant>(schedule: Schedule<Variant>, variant: Variant): CachedKernel {
    const key = `${schedule.name} ${keyOf(variant)}`;
    return this.#kernels.get(key) ?? this.#kernels.set(key, this.#compile(schedule, variant));
  }

  #instantiate(binary: Uint8Array<ArrayBuffer>): TileRunner {
    try {
      return instantiate(binary, this.memory);
    } catch (cause) {
      const needs = "it needs SIMD, and under a Content-Security-Policy, 'wasm-unsafe-eval'";
      throw new DeviceError(`WebAssembly refused a kernel; ${needs} (${(cause as Error).message})`, { cause });
    }
  }

  #compile<Variant>({ name, write }: Schedule<Variant>, variant: Variant): CachedKernel {
    const print = (): Code => {
      const k = new KernelBuilder();
      write(k, variant);
      return printModule(k.finish(), MAX_PAGES);
    };
    const binary = assemble(print());
    return {
      id: ++this.compiled,
      name,
      binary,
      run: this.#instantiate(binary),
      text: () => format(print() as unknown[]),
    };
  }
}
