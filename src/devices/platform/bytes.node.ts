/**
 * Copies to and from shared memory. V8's own go a word at a time, or a byte at a time when the two ends are aligned
 * differently, and clear a new buffer first. Node's Buffer does neither.
 */
import { tuning } from "../tuning.ts";

const isShort = ({ length, byteOffset }: Uint8Array): boolean =>
  length < (byteOffset % 8 === 0 ? tuning.nativeCopyBytes : tuning.misalignedCopyBytes);

export function copyInto(memory: Uint8Array, address: number, bytes: Uint8Array): void {
  if (isShort(bytes)) memory.set(bytes, address);
  else Buffer.from(memory.buffer, address, bytes.length).fill(bytes);
}

/**
 * glibc hands freed pages back to the system until it has seen a large block freed, and faulting them in again costs
 * several times the copy. Dropping one untouched buffer of just under its 32 MiB limit makes it keep them.
 */
let allocatorPrimerBytes = 31 * 2 ** 20;

/** In an ordinary buffer of its own. */
export function copyOf(bytes: Uint8Array): Uint8Array {
  if (isShort(bytes)) return bytes.slice();
  if (allocatorPrimerBytes > 0) Buffer.allocUnsafeSlow(allocatorPrimerBytes);
  allocatorPrimerBytes = 0;
  return new Uint8Array(Buffer.allocUnsafeSlow(bytes.length).fill(bytes).buffer);
}
