import { Tensor } from "../tensor.ts";
import { ArithmeticMethods } from "./arithmetic.ts";
import { ComparisonMethods } from "./comparisons.ts";
import { CopyMethods } from "./copies.ts";
import { GatherMethods } from "./gathers.ts";
import { MaskMethods } from "./masks.ts";
import { ReadMethods } from "./reads.ts";
import { ReductionMethods } from "./reductions.ts";
import { ScanMethods } from "./scans.ts";
import { ScatterMethods } from "./scatters.ts";
import { SliceMethods } from "./slices.ts";
import { SortingMethods } from "./sorting.ts";
import { SubscriptMethods } from "./subscripts.ts";
import { ViewMethods } from "./views.ts";

const FAMILIES = [
  ReadMethods,
  ViewMethods,
  CopyMethods,
  SubscriptMethods,
  GatherMethods,
  ScatterMethods,
  SliceMethods,
  MaskMethods,
  ScanMethods,
  ArithmeticMethods,
  ComparisonMethods,
  ReductionMethods,
  SortingMethods,
];

for (const { prototype } of FAMILIES) {
  const { constructor: _, ...methods } = Object.getOwnPropertyDescriptors(prototype);
  Object.defineProperties(Tensor.prototype, methods);
}

export { Tensor };
