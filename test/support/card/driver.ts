// Stands in for koffi and NVIDIA's driver, so that all of the CUDA device runs on a machine with no card.
import { freshMemory, runLaunch } from "./run.ts";
import { translate } from "./translate.ts";

const [OUT_OF_MEMORY, NO_DEVICE, NOT_READY] = [2, 100, 600];

/** What a test may look at or change. */
export const card = {
  hasDriver: true,
  count: 1,
  capacity: 2 ** 28,
  major: 9,
  usedBytes: 0,
  launches: 0,
  modules: [],
  failure: 0,
};

/** Memory by the high half of its address. */
const blocks = new Map();
let lastBlock = 0;
let queries = 0;

function addressOf(view) {
  blocks.set(++lastBlock, view);
  return BigInt(lastBlock) << 32n;
}

const blockAt = (address) => blocks.get(Math.floor(Number(address) / 2 ** 32));

function bytesAt(address, length) {
  return new Uint8Array(blockAt(address).buffer, Number(address) % 2 ** 32, length);
}

function answer(into, value) {
  new DataView(into.buffer).setBigUint64(0, BigInt(value), true);
}

const kernels = [];
const handle = (into) => answer(into, 1);
const copy = (to, from, length) => bytesAt(to, length).set(bytesAt(from, length));

/** One that returns nothing has succeeded. Calls that are not listed have nothing to do. */
const CALLS = {
  cuInit: () => (card.count === 0 ? NO_DEVICE : 0),
  cuGetErrorName: (result, names) => void names.fill(`CUDA_ERROR_${result}`),
  cuDeviceGetCount: (into) => answer(into, card.count),
  cuDeviceGet: answer,
  cuDeviceGetName: (into, _, device) => void new TextEncoder().encodeInto(`Simulated card ${device}`, into),
  cuDeviceGetAttribute: (into, which) => answer(into, { 75: card.major, 76: 0, 115: 1 }[which]),
  cuDeviceTotalMem_v2: (into) => answer(into, card.capacity),
  cuDevicePrimaryCtxRetain: handle,
  cuStreamCreate: handle,
  cuEventCreate: handle,
  cuEventQuery: () => (++queries % 2 === 0 ? NOT_READY : card.failure),
  cuMemPoolCreate: handle,
  cuMemPoolGetAttribute: (_, __, into) => answer(into, card.usedBytes),
  cuMemAllocFromPoolAsync(into, bytes) {
    if (card.usedBytes + bytes > card.capacity) return OUT_OF_MEMORY;
    card.usedBytes += bytes;
    return answer(into, addressOf(freshMemory(bytes)));
  },
  cuMemFreeAsync(address) {
    card.usedBytes -= blockAt(address).byteLength;
    blocks.delete(address / 2 ** 32);
  },
  cuMemHostAlloc: (into, bytes) => answer(into, addressOf(freshMemory(bytes))),
  cuMemsetD8Async: (address, value, length) => void bytesAt(address, length).fill(value),
  cuMemcpyHtoDAsync_v2: copy,
  cuMemcpyDtoHAsync_v2: copy,
  cuModuleLoadDataEx(into, text) {
    card.modules.push(text);
    answer(into, kernels.push(translate(text)));
  },
  cuModuleGetFunction: answer,
  cuLaunchKernel(entry, groups, ...rest) {
    const pointers = rest.at(-2);
    const parameters = blockAt(blockAt(pointers).getBigUint64(pointers % 2 ** 32, true));
    card.launches++;
    if (card.failure === 0) runLaunch(kernels[entry - 1], groups, parameters, blocks);
    return card.failure;
  },
};

export default {
  load() {
    if (!card.hasDriver) throw new Error("cannot open shared object file");
    return {
      func:
        (name) =>
        (...args) =>
          CALLS[name]?.(...args) ?? 0,
    };
  },
  out: (type) => type,
  address: (buffer) => addressOf(new DataView(buffer)),
  view: (address) => blockAt(address).buffer,
};
