/** The options that say which way a scan takes. */
import type { Stored } from "../devices/device.ts";
import type { Real } from "../ops/operator.ts";
import type { Course } from "../ops/scans.ts";
import { flagOf, integerOf } from "./checks.ts";
import { maskOf } from "./operands.ts";
import type { MaskLike } from "./types.ts";

export interface ScanOptions {
  /** Whether to run from the last element to the first. */
  readonly reverse?: boolean | undefined;
  /** True at each element where the scan starts afresh, which with `reverse` is a segment's last. It broadcasts. */
  readonly restart?: MaskLike | undefined;
}

export interface ExclusiveScanOptions extends ScanOptions {
  /** Whether each result leaves its own element out, so that the first is 0, 1 or -Infinity. */
  readonly exclusive?: boolean | undefined;
}

export const SCAN_OPTIONS = ["reverse", "restart"] as const;
export const EXCLUSIVE_SCAN_OPTIONS = [...SCAN_OPTIONS, "exclusive"] as const;

export function courseOf(
  { storage }: Stored,
  dim: unknown,
  { reverse, exclusive, restart }: ExclusiveScanOptions,
): Real<Course> {
  return [
    integerOf(dim, "dim"),
    flagOf(reverse, "reverse", false),
    flagOf(exclusive, "exclusive", false),
    restart === undefined ? undefined : maskOf(storage.device, restart),
  ];
}
