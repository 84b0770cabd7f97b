/** A worker's script in Node. The build inlines it as text, so there is no file for a bundler to lose. */
import { serve } from "../cpu/threads/worker.ts";

serve(process.getBuiltinModule("node:worker_threads").workerData);
