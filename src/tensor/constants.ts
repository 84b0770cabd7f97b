/** Scalars that stay on a GPU. Copying one there costs as much as a launch, and programs pass the same few again and again. */
import { BoundedCache } from "../core/cache.ts";
import type { DType } from "../core/dtype.ts";
import type { Device, Stored } from "../devices/device.ts";
import { tuning } from "../devices/tuning.ts";

const constants = new BoundedCache<string, Stored>(tuning.keptConstants, ({ storage }) => storage.free());

/** The view that `upload` gave when it was last asked for this dtype and these bytes. Nothing may write it. */
export function constantOn(device: Device, dtype: DType, bytes: Uint8Array, upload: () => Stored): Stored {
  const key = device.name + dtype + String.fromCharCode.apply(null, bytes as unknown as number[]);
  const kept = constants.get(key);
  // A device that failed is replaced by another of its name.
  if (kept?.storage.device === device) return kept;
  const view = upload();
  view.storage.owners++;
  return constants.set(key, view);
}
