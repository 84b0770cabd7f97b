import { call, functionOf, requireSettled } from "./checks.ts";
import { type Handle, Scope } from "./lifetime.ts";
import { Tensor } from "./tensor.ts";

function contentsOf(value: object): Iterable<unknown> {
  if (value instanceof Map || value instanceof Set) return value.values();
  const prototype = Object.getPrototypeOf(value);
  const isPlain = Array.isArray(value) || prototype === null || Object.getPrototypeOf(prototype) === null;
  return isPlain ? Object.values(value) : [];
}

function handlesIn(result: unknown): Handle[] {
  const handles: Handle[] = [];
  // A set visits what is added while it is walked, once each, so cycles and depth are no trouble.
  const reached = new Set([result]);
  for (const value of reached) {
    const handle = Tensor.handleOf(value);
    if (handle) handles.push(handle, handle.owner ?? handle);
    else if (typeof value === "object" && value !== null) {
      for (const inner of contentsOf(value)) if (typeof inner === "object") reached.add(inner);
    }
  }
  return handles;
}

/**
 * Runs `body` and disposes the tensors that it made, even if it throws.
 *
 * Tensors that it returns survive, inside arrays, plain objects, maps and sets too, as does the tensor behind a view.
 * So do those marked with `keep()`. `body` cannot be async.
 *
 * @example
 * const total = sw.scope(() => sw.arange(4).cumsum(0).get(-1));
 * total.item(); // => 6
 */
export function scope<Result>(body: () => Result): Result {
  call("scope", () => functionOf(body, "the callback"));
  const [outer, inner] = [Scope.current, new Scope()];
  Scope.current = inner;
  try {
    const result = body();
    call("scope", () => requireSettled(result, "the callback"));
    for (const handle of handlesIn(result)) if (handle.scope === inner) handle.moveTo(outer);
    return result;
  } finally {
    Scope.current = outer;
    inner.close();
  }
}
