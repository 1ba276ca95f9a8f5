import { createRequire } from "node:module";

/** The first time after `afterMs` that the expression names. It throws if the expression is none. */
export function nextTimeMs(expression: string, timezone: string, afterMs: number): number | undefined {
  // Required here, because a config is checked in one synchronous pass and most configs have no watch.
  const { Cron }: typeof import("croner") = createRequire(import.meta.url)("croner");
  return new Cron(expression, { timezone }).nextRun(new Date(afterMs))?.getTime();
}
