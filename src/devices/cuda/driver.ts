/** The parts of NVIDIA's driver that we call, through koffi. Handles and addresses travel as 64-bit integers. */
import type Koffi from "koffi";
import type { LibraryHandle } from "koffi";
import { DeviceError } from "../../core/errors.ts";

/** `h` is a handle, an address or a size, `u` and `i` are 32-bit integers, `s` is a string, and `p` points into an array. */
const SIGNATURES = {
  cuInit: "u",
  cuGetErrorName: "ip",
  cuDeviceGetCount: "p",
  cuDeviceGet: "pi",
  cuDeviceGetName: "pii",
  cuDeviceGetAttribute: "pii",
  cuDeviceTotalMem_v2: "pi",
  cuDevicePrimaryCtxRetain: "pi",
  cuCtxSetCurrent: "h",
  cuStreamCreate: "pu",
  cuStreamSynchronize: "h",
  cuEventCreate: "pu",
  cuEventRecord: "hh",
  cuEventQuery: "h",
  cuEventSynchronize: "h",
  cuEventDestroy_v2: "h",
  cuMemPoolCreate: "pp",
  cuMemPoolSetAttribute: "hip",
  cuMemPoolGetAttribute: "hip",
  cuMemPoolTrimTo: "hh",
  cuMemAllocFromPoolAsync: "phhh",
  cuMemFreeAsync: "hh",
  cuMemHostAlloc: "phu",
  cuMemsetD8Async: "huhh",
  cuMemcpyHtoDAsync_v2: "hhhh",
  cuMemcpyDtoHAsync_v2: "hhhh",
  cuModuleLoadDataEx: "psupp",
  cuModuleGetFunction: "phs",
  cuModuleUnload: "h",
  cuLaunchKernel: "huuuuuuuhhh",
} as const;

const TYPES: Readonly<Record<string, string>> = { h: "uint64", u: "uint32", i: "int32", s: "str", p: "void *" };

export type Handle = number | bigint;
type Argument = Handle | string | ArrayBufferView | unknown[];

/** Each returns the driver's result code. */
export type Calls = { readonly [Name in keyof typeof SIGNATURES]: (...args: Argument[]) => number };

export const Result = { success: 0, outOfMemory: 2, noDevice: 100, notReady: 600 } as const;

export class Driver {
  readonly calls: Calls;

  constructor(readonly koffi: typeof Koffi) {
    const name = process.platform === "win32" ? "nvcuda.dll" : "libcuda.so.1";
    let library: LibraryHandle;
    try {
      library = koffi.load(name);
    } catch (cause) {
      throw new DeviceError(`NVIDIA's driver was not found (${name}); install it, or stay on "cpu"`, { cause });
    }
    const bind = ([call, signature]: [string, string]): [string, unknown] => {
      const types = [...signature].map((letter) => TYPES[letter]);
      return [call, library.func(call, "int32", call === "cuGetErrorName" ? ["int32", koffi.out("str *")] : types)];
    };
    try {
      this.calls = Object.fromEntries(Object.entries(SIGNATURES).map(bind)) as Calls;
    } catch (cause) {
      throw new DeviceError("NVIDIA's driver is too old; it must support CUDA 11.2 or later", { cause });
    }
  }

  check(result: number, detail = ""): void {
    if (result === Result.success) return;
    const name = [null];
    this.calls.cuGetErrorName(result, name);
    throw new DeviceError(`NVIDIA's driver reported ${name[0] ?? `error ${result}`}${detail}`);
  }

  /** Calls something whose first parameter receives a 64-bit answer. */
  handle(call: (...args: Argument[]) => number, ...args: Argument[]): bigint {
    const answer = new BigUint64Array(1);
    this.check(call(answer, ...args));
    return answer[0];
  }

  integer(call: (...args: Argument[]) => number, ...args: Argument[]): number {
    return Number(BigInt.asIntN(32, this.handle(call, ...args)));
  }
}

export async function loadDriver(): Promise<Driver> {
  const koffi = await import("koffi").catch((cause) => {
    throw new DeviceError('CUDA needs the optional dependency "koffi", which did not load; run npm install koffi', {
      cause,
    });
  });
  return new Driver(koffi.default);
}
