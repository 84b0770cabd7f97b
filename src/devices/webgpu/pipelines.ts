/** From IR to launches. A kernel has a pipeline for each way in which its buffers coincide. */
import { formatBytes, UnsupportedError } from "../../core/errors.ts";
import type { GridKernel } from "../../kernel/grid.ts";
import type { Allocation, Dispatch, LoadedKernel } from "../gpu/backend.ts";
import { tuning } from "../tuning.ts";
import type { Block, Pool } from "./pool.ts";
import { type Queue, roundUp } from "./queue.ts";
import { Header, type Module, printModule, RESERVED_SHARED_BYTES, uniformWords } from "./wgsl/module.ts";

const COMPUTE_STAGE = 4;

/** What all the kernels of a device share. */
export interface Workshop {
  readonly queue: Queue;
  readonly pool: Pool;
  readonly limits: Pick<
    GPUSupportedLimits,
    "maxStorageBuffersPerShaderStage" | "maxComputeWorkgroupsPerDimension" | "maxComputeWorkgroupStorageSize"
  >;
  /** Whether subgroups are as large as teams. */
  readonly hasTeams: boolean;
}

class Pipeline {
  #made: { pipeline: GPUComputePipeline; layout: GPUBindGroupLayout } | undefined = undefined;
  /** Latest first. Repeated calls mostly get the same few sets of buffers from the pool. */
  readonly #bound: { blocks: readonly Block[]; group: GPUBindGroup }[] = [];

  constructor(
    private readonly queue: Queue,
    readonly module: Module,
    private readonly uniformBytes: number,
  ) {}

  /** To be called as a batch is encoded, where errors are watched. */
  enter(pass: GPUComputePassEncoder, blocks: readonly Block[], uniformOffset: number): void {
    this.#made ??= this.#make();
    pass.setPipeline(this.#made.pipeline);
    pass.setBindGroup(0, this.#groupOf(blocks, this.#made.layout), [uniformOffset]);
  }

  #groupOf(blocks: readonly Block[], layout: GPUBindGroupLayout): GPUBindGroup {
    const known = this.#bound.find((bound) => bound.blocks.every((block, i) => block === blocks[i]));
    if (known) return known.group;
    const { device, uniforms } = this.queue;
    const resources = [{ buffer: uniforms, size: this.uniformBytes }, ...blocks.map(({ buffer }) => ({ buffer }))];
    const entries = resources.map((resource, binding) => ({ binding, resource }));
    const group = device.createBindGroup({ layout, entries });
    if (this.#bound.unshift({ blocks, group }) > tuning.keptBindGroups) this.#bound.pop();
    return group;
  }

  #make(): { pipeline: GPUComputePipeline; layout: GPUBindGroupLayout } {
    const { device } = this.queue;
    const buffers: GPUBufferBindingLayout[] = [
      { type: "uniform", hasDynamicOffset: true },
      ...this.module.isWritten.map((isWritten) => ({ type: isWritten ? "storage" : "read-only-storage" }) as const),
    ];
    const layout = device.createBindGroupLayout({
      entries: buffers.map((buffer, binding) => ({ binding, visibility: COMPUTE_STAGE, buffer })),
    });
    const compute = { module: device.createShaderModule({ code: this.module.text }) };
    return {
      layout,
      pipeline: device.createComputePipeline({
        layout: device.createPipelineLayout({ bindGroupLayouts: [layout] }),
        compute,
      }),
    };
  }
}

export class Kernel implements LoadedKernel {
  readonly #pipelines = new Map<string, Pipeline>();
  #latest: Pipeline | undefined = undefined;

  constructor(
    private readonly workshop: Workshop,
    private readonly kernel: GridKernel,
  ) {
    const shared = [...kernel.shared.values()].reduce((total, bytes) => total + bytes, RESERVED_SHARED_BYTES);
    const most = workshop.limits.maxComputeWorkgroupStorageSize;
    if (shared > most)
      throw new UnsupportedError(
        `the call needs ${formatBytes(shared)} of workgroup memory, and the device has ${formatBytes(most)}`,
      );
  }

  readonly text = (): string => this.#latest?.module.text ?? "";

  dispatch(numbers: readonly number[], groups: number): Dispatch {
    const { buffers } = this.kernel;
    const most = this.workshop.limits.maxComputeWorkgroupsPerDimension;
    const rows = Math.ceil(groups / most);
    if (rows > most)
      throw new UnsupportedError(`the call needs ${groups} groups of threads, and the device allows ${most ** 2}`);
    const words = new Uint32Array(uniformWords(this.kernel));
    words[Header.groups] = groups;
    words[Header.rowOfGroups] = Math.ceil(groups / rows);
    words.set(
      numbers.flatMap((number) => [number, Math.floor(number / 2 ** 32)]),
      Header.length + buffers.length,
    );
    const blocks = new Array<Block>(buffers.length);
    return {
      bind(buffer: number, allocation: Allocation, offset: number) {
        blocks[buffer] = allocation as Block;
        words[Header.length + buffer] = offset;
      },
      run: (serial) => {
        words[Header.serial] = serial;
        this.#launch(blocks, words, rows);
      },
    };
  }

  #launch(blocks: Block[], words: Uint32Array, rows: number): void {
    const { queue, limits, hasTeams } = this.workshop;
    const excess = new Set(blocks).size - limits.maxStorageBuffersPerShaderStage;
    const bundle = excess > 0 ? this.#bundle(blocks, words, excess + 1) : undefined;
    const distinct = [...new Set(blocks)];
    const bindings = blocks.map((block) => distinct.indexOf(block));
    const key = String(bindings);
    const pipeline =
      this.#pipelines.get(key) ?? new Pipeline(queue, printModule(this.kernel, bindings, hasTeams), words.byteLength);
    this.#pipelines.set(key, pipeline);
    this.#latest = pipeline;

    const [offset, row] = [queue.stage(words), words[Header.rowOfGroups]];
    queue.add(distinct, ({ pass }) => {
      pipeline.enter(pass, distinct, offset);
      pass.dispatchWorkgroups(row, rows);
    });
    bundle?.free();
    // The program's own commands on a buffer that it shares must come after this one.
    if (distinct.some(({ pool }) => pool === undefined)) queue.flush();
  }

  /** A device binds only a few buffers, so some that are only read are copied into one. */
  #bundle(blocks: Block[], words: Uint32Array, count: number): Block {
    const { queue, pool } = this.workshop;
    const { buffers, written } = this.kernel;
    const isRead = (block: Block): boolean => !blocks.some((other, i) => other === block && written.has(buffers[i]));
    const members = [...new Set(blocks)]
      .filter(isRead)
      .sort((a, b) => a.size - b.size)
      .slice(0, count);
    const bundle =
      members.length === count
        ? pool.allocate(members.reduce((bytes, { size }) => bytes + roundUp(size, 16), 0))
        : undefined;
    if (bundle === undefined)
      throw new UnsupportedError("the call has more and larger tensors than the device can bind at once");
    let end = 0;
    for (const member of members) {
      const start = end;
      end += roundUp(member.size, 16);
      queue.add([member, bundle], ({ encoder }) =>
        encoder.copyBufferToBuffer(member.buffer, 0, bundle.buffer, start, member.size),
      );
      for (const i of blocks.keys())
        if (blocks[i] === member) [blocks[i], words[Header.length + i]] = [bundle, words[Header.length + i] + start];
    }
    return bundle;
  }
}
