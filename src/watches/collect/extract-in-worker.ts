import { once } from "node:events";
import { Worker } from "node:worker_threads";
import prettyMs from "pretty-ms";
import type { Collected } from "../item.ts";
import type { Job } from "./extract.ts";
import { SourceError } from "./source-error.ts";

/** A worker runs built code, also when tests load this file from src/. */
const FOLDER = new URL(import.meta.url.endsWith(".ts") ? "../../../dist/src/watches/collect/" : "./", import.meta.url);

export interface Limits {
  readonly timeMs: number;
  readonly heapMb: number;
}

const LIMITS: Limits = { timeMs: 30_000, heapMb: 512 };

let lastInLine: Promise<unknown> = Promise.resolve();

/** Workers run one at a time, so the memory limit holds for any number of sources, and one core stays the server's. */
export function extractInWorker(job: Job, signal: AbortSignal, limits: Limits = LIMITS): Promise<Collected> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const leave = (): void => reject(signal.reason);
    signal.addEventListener("abort", leave);
    lastInLine = lastInLine
      .then(() => runWorker(job, signal, limits))
      .then(resolve, reject)
      .finally(() => signal.removeEventListener("abort", leave));
  });
}

async function runWorker(job: Job, signal: AbortSignal, { timeMs, heapMb }: Limits): Promise<Collected> {
  signal.throwIfAborted();
  const worker = new Worker(new URL("extract-worker.js", FOLDER), {
    workerData: job,
    resourceLimits: { maxOldGenerationSizeMb: heapMb },
    execArgv: [],
    // What a parser prints may quote the source, so it is not passed on.
    stdout: true,
    stderr: true,
  });
  // An error that comes after the wait has ended would otherwise end the process.
  worker.on("error", () => {});
  const deadline = AbortSignal.timeout(timeMs);
  try {
    const [collected] = await once(worker, "message", { signal: AbortSignal.any([signal, deadline]) });
    return collected;
  } catch (error) {
    if (deadline.aborted) throw new SourceError(`takes longer than ${prettyMs(timeMs)} to parse`);
    const isOutOfMemory = (error as NodeJS.ErrnoException).code === "ERR_WORKER_OUT_OF_MEMORY";
    throw isOutOfMemory ? new SourceError(`takes more than ${heapMb} MiB to parse`) : error;
  } finally {
    await worker.terminate();
  }
}
