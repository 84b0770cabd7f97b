import type {
  CheckTask,
  CompactTask,
  Device,
  GatherTask,
  KernelSource,
  Launch,
  MapTask,
  ScanTask,
  ScatterTask,
  SearchTask,
  SegmentsTask,
  SortTask,
  Storage,
  Workspace,
} from "../device.ts";
import { tuning } from "../tuning.ts";
import { Heap } from "./memory/heap.ts";
import { type PoolSettings, Runtime } from "./runtime.ts";
import { prepareCheck } from "./schedules/check.ts";
import { prepareCompact } from "./schedules/compact.ts";
import { prepareGather, prepareScatter } from "./schedules/indexed.ts";
import { prepareMap } from "./schedules/map.ts";
import { prepareScan } from "./schedules/scan.ts";
import { prepareSearch } from "./schedules/search.ts";
import { prepareSegments } from "./schedules/segments.ts";
import { prepareSort } from "./schedules/sort.ts";

export class CpuDevice implements Device {
  readonly name = "cpu";
  readonly isGpu = false;
  readonly canWait = true;
  readonly runtime = new Runtime();
  readonly heap: Heap = new Heap(this, this.runtime.arena, tuning.heapBudget);
  revision = 0;

  get trace(): Set<KernelSource> | undefined {
    return this.runtime.trace;
  }

  set trace(kernels: Set<KernelSource> | undefined) {
    this.runtime.trace = kernels;
  }

  startPool(settings: PoolSettings): void {
    this.runtime.startPool(settings);
    this.revision++;
  }

  requireRoom(bytes: number): void {
    this.heap.requireRoom(bytes);
  }

  allocate(bytes: number): Storage {
    const storage = this.heap.allocate(bytes);
    // The workers then start while the data is copied in, and not during the first call on it.
    if (bytes >= tuning.workerStartBytes) this.runtime.pool.prepare();
    return storage;
  }

  map(task: MapTask): Launch {
    return prepareMap(this.runtime, task);
  }

  check(task: CheckTask): Launch {
    return prepareCheck(this.runtime, task);
  }

  gather(task: GatherTask): Launch {
    return prepareGather(this.runtime, task);
  }

  scatter(task: ScatterTask, workspace: Workspace): Launch {
    return prepareScatter(this.runtime, task, workspace);
  }

  scan(task: ScanTask): Launch {
    return prepareScan(this.runtime, task, false);
  }

  reduce(task: ScanTask): Launch {
    return prepareScan(this.runtime, task, true);
  }

  reduceSegments(task: SegmentsTask): Launch {
    return prepareSegments(this.runtime, task);
  }

  sort(task: SortTask, workspace: Workspace): Launch {
    return prepareSort(this.runtime, task, workspace);
  }

  search(task: SearchTask): Launch {
    return prepareSearch(this.runtime, task);
  }

  compact(task: CompactTask): Launch {
    return prepareCompact(this.runtime, task);
  }
}

let instance: CpuDevice | undefined;

/** Made on first use, so that importing the library reserves no memory. */
export function cpu(): CpuDevice {
  instance ??= new CpuDevice();
  return instance;
}
