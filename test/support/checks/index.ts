// For each operator, a check of one random call against the reference, in one of the forms that it has.
import { COMPANIONS } from "./companions.ts";
import { INDEXING } from "./indexing.ts";
import { SCANS } from "./scans.ts";

export const CHECKS = { ...INDEXING, ...SCANS, ...COMPANIONS };
