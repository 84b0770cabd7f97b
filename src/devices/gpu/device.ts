import type {
  CheckTask,
  CompactTask,
  Device,
  DeviceName,
  GatherTask,
  KernelSource,
  Launch,
  MapTask,
  ScanTask,
  ScatterTask,
  SearchTask,
  SortTask,
  Storage,
  Workspace,
} from "../device.ts";

import type { Backend } from "./backend.ts";
import { Runtime } from "./runtime.ts";
import { prepareCompact } from "./schedules/compact.ts";
import { prepareCheck, prepareGather } from "./schedules/gather.ts";
import { prepareMap } from "./schedules/map.ts";
import { prepareScan } from "./schedules/scan.ts";
import { prepareScatter } from "./schedules/scatter.ts";
import { prepareSearch } from "./schedules/search.ts";
import { prepareSort } from "./schedules/sort.ts";
import { Scratch } from "./scratch.ts";
import { cardIsFull, Storages } from "./storage.ts";

export class GpuDevice implements Device {
  readonly name: DeviceName;
  readonly isGpu = true;
  readonly canWait: boolean;
  /** The platform's own object, if programs can use that. */
  readonly native?: unknown;
  readonly runtime: Runtime;
  readonly storages: Storages;
  revision = 0;

  constructor(readonly backend: Backend) {
    this.name = backend.name;
    this.canWait = backend.read !== undefined;
    this.runtime = new Runtime(backend);
    this.storages = new Storages(this, backend, this.runtime.ledger);
  }

  get trace(): Set<KernelSource> | undefined {
    return this.runtime.trace;
  }

  set trace(kernels: Set<KernelSource> | undefined) {
    this.runtime.trace = kernels;
  }

  setDeterministic(isDeterministic: boolean): void {
    if (isDeterministic !== this.runtime.isDeterministic) this.revision++;
    this.runtime.isDeterministic = isDeterministic;
  }

  /** Rejects with the error of a call that has failed since the last read. */
  synchronize(): Promise<void> {
    return this.runtime.ledger.settle();
  }

  requireRoom(bytes: number): void {
    if (bytes > this.backend.capacity) throw cardIsFull(this.backend, bytes, this.storages.bytes);
  }

  allocate(bytes: number): Storage {
    this.requireRoom(bytes);
    return this.storages.allocate(bytes);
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
    return prepareScatter(this.runtime, task, new Scratch(workspace));
  }

  scan(task: ScanTask, workspace: Workspace): Launch {
    return prepareScan(this.runtime, task, false, new Scratch(workspace));
  }

  reduce(task: ScanTask, workspace: Workspace): Launch {
    return prepareScan(this.runtime, task, true, new Scratch(workspace));
  }

  sort(task: SortTask, workspace: Workspace): Launch {
    return prepareSort(this.runtime, task, new Scratch(workspace));
  }

  search(task: SearchTask): Launch {
    return prepareSearch(this.runtime, task);
  }

  compact(task: CompactTask, workspace: Workspace): Launch {
    return prepareCompact(this.runtime, task, new Scratch(workspace));
  }
}
