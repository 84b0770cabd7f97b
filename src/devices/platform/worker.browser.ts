/** A worker's script in a browser. It is inlined too, and is also the file `stridewise/worker.js`. */
import { serve } from "../cpu/threads/worker.ts";

addEventListener("message", ({ data }) => serve(data), { once: true });
