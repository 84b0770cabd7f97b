/** The public gradients. Each takes the gradient of the operator's result, and then what the operator took. */
export * from "./gathers.ts";
export * from "./masks.ts";
export * from "./scans.ts";
export * from "./scatters.ts";
export * from "./subscripts.ts";
