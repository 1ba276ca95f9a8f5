import { Code, ConnectError } from "@connectrpc/connect";

const FIRST_DELAY_MS = 50;
const MAX_DELAY_MS = 2000;

/** Waits before try number `failures + 1`, with jitter, and no longer than `maxMs`. It throws if the signal aborts. */
export function backOff(
  failures: number,
  signal: AbortSignal | undefined,
  maxMs: number = MAX_DELAY_MS,
): Promise<void> {
  const delayMs = Math.min(FIRST_DELAY_MS * 2 ** failures, MAX_DELAY_MS, maxMs) * (0.5 + Math.random() / 2);
  return new Promise((resolve, reject) => {
    const abort = (): void => {
      clearTimeout(timer);
      reject(ConnectError.from(signal?.reason, Code.Canceled));
    };
    const timer = setTimeout(() => {
      signal?.removeEventListener("abort", abort);
      resolve();
    }, delayMs);
    if (signal?.aborted) abort();
    else signal?.addEventListener("abort", abort, { once: true });
  });
}
