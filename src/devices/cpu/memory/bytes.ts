/**
 * Copies to and from shared memory. V8's own go a word at a time, or a byte at a time when the two ends are aligned
 * differently, and clear a new buffer first. Node's Buffer does neither.
 */

/** Below these, making a Buffer costs more than it saves. */
const LEAST_NATIVE_BYTES = 8192;
const LEAST_MISALIGNED_BYTES = 512;

const isShort = ({ length, byteOffset }: Uint8Array): boolean =>
  length < (byteOffset % 8 === 0 ? LEAST_NATIVE_BYTES : LEAST_MISALIGNED_BYTES);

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
