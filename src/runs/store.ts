import type { Journal } from "../journal/journal.ts";
import type { Changes } from "./changes.ts";
import type { Clock } from "./clock.ts";
import type { Runs } from "./runs.ts";

/** What everything above needs to reach runs: `runs` to decide and write, `journal` to read history, `changes` to wait. */
export interface Store {
  readonly journal: Journal;
  readonly runs: Runs;
  readonly changes: Changes;
  readonly clock: Clock;
}

/** A quiet stream speaks this often, so that proxies keep it open. */
export const KEEP_ALIVE_MS = 30_000;
