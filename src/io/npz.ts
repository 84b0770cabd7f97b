import { zipSync } from "fflate";
import { bytesOf } from "../core/arrays.ts";
import { ArgumentError, describe, FormatError, formatBytes } from "../core/errors.ts";
import type { Stored } from "../devices/device.ts";
import { call, countOf, deviceOf, flagOf, optionsOf } from "../tensor/checks.ts";
import {
  byteCountOf,
  concerning,
  encodeText,
  type NamedTensors,
  ownAll,
  type ReadOptions,
  requireFitsOneArray,
  type Tensors,
  viewsOf,
} from "./common.ts";
import { decodeNpy, encodeNpy } from "./npy.ts";
import { entriesOfZip } from "./zip.ts";

export interface ReadNpzOptions extends ReadOptions {
  /** The most that the archive may unpack to. By default 1 GiB, or its own size if that is more. */
  readonly maxBytes?: number | undefined;
}

export interface WriteNpzOptions {
  /** Whether to deflate the arrays, as `numpy.savez_compressed` does. */
  readonly compressed?: boolean | undefined;
}

const SUFFIX = ".npy";
const UNPACKED_BYTES = 2 ** 30;
/** Folders, and what macOS adds when it makes an archive. */
const CLUTTER = /\/$|^__MACOSX\/|(^|\/)\.DS_Store$/;

/** The format's 16-bit fields. */
const [MOST_ENTRIES, MOST_NAME_BYTES] = [0xfffe, 0xffff];
/** Covers an entry's three headers, and what deflate adds to data that does not shrink. */
const roomFor = (name: string, view: Stored): number => 1024 + 6 * name.length + 1.001 * byteCountOf(view);
/** The format's first day, so that equal tensors give equal files. */
const WRITTEN_ON = new Date(1980, 0, 1);

/**
 * The arrays in a .npz file, by name. Each one's CRC-32 is checked.
 *
 * @example
 * const { tensors } = io.readNpz(io.writeNpz({ ids: sw.arange(3) }));
 * tensors.get("ids"); // => [0, 1, 2]
 */
export function readNpz(bytes: ArrayBufferView | ArrayBufferLike, options?: ReadNpzOptions): NamedTensors {
  return call("readNpz", () => {
    const archive = bytesOf(bytes);
    const { maxBytes = Math.max(UNPACKED_BYTES, archive.length), ...given } = optionsOf(options, [
      "device",
      "maxBytes",
    ]);
    const [device, limit] = [deviceOf(given.device), countOf(maxBytes, "maxBytes", 0, Number.MAX_SAFE_INTEGER)];
    const entries = entriesOfZip(archive);
    const total = entries.reduce((sum, { size }) => sum + size, 0);
    if (total > limit)
      throw new FormatError(
        `the archive unpacks to ${formatBytes(total)}, past the limit of ${formatBytes(limit)}; if you trust it, raise {maxBytes}`,
      );

    const views = new Map<string, Stored>();
    for (const entry of entries) {
      const name = entry.name.endsWith(SUFFIX) ? entry.name.slice(0, -SUFFIX.length) : entry.name;
      concerning(name, () => {
        const unpacked = entry.unpack();
        if (CLUTTER.test(entry.name)) return;
        if (views.has(name)) throw new FormatError("two arrays have this name");
        views.set(name, decodeNpy(device, unpacked));
      });
    }
    return { tensors: ownAll(views), metadata: {} };
  });
}

/**
 * The bytes of a .npz file, from a Map or an object of tensors.
 *
 * @example
 * io.writeNpz({ zeros: sw.zeros([1000]) }, { compressed: true }).length < 300; // => true
 */
export function writeNpz(tensors: Tensors, options?: WriteNpzOptions): Uint8Array {
  return call("writeNpz", () => {
    const level = flagOf(optionsOf(options, ["compressed"]).compressed, "compressed", false) ? 6 : 0;
    const views = viewsOf(tensors);
    if (views.length > MOST_ENTRIES)
      throw new ArgumentError(`got ${views.length} tensors, and the limit is ${MOST_ENTRIES}`);
    for (const [name] of views) {
      if (name.includes("\0") || encodeText(name + SUFFIX).length > MOST_NAME_BYTES || CLUTTER.test(name + SUFFIX))
        throw new ArgumentError(`an archive cannot hold the name ${describe(name)}`);
    }
    requireFitsOneArray(views.reduce((total, [name, view]) => total + roomFor(name, view), 0));
    const files = views.map(([name, view]) => [name + SUFFIX, concerning(name, () => encodeNpy(view))]);
    return zipSync(Object.fromEntries(files), { level, mtime: WRITTEN_ON });
  });
}
