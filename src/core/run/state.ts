import type { OpenCondition } from "../alerts/conditions.ts";
import type { Page } from "../alerts/page.ts";
import { NO_SEQ } from "../entry.ts";
import type { ChannelFailure, Silence } from "../own-records.ts";
import { emptyQueue, type Queue } from "../queue/queue.ts";
import type { Ledger } from "../watches/ledger.ts";
import type { Labels } from "./labels.ts";

/** Raise it when `evolve` or this state changes: stored snapshots and summaries are then rebuilt. */
export const FOLD_VERSION = 1;

/** The last run-level `control.*` status. */
export interface Report {
  readonly status: string;
  readonly detail: string;
  readonly sinceMs: number;
}

/**
 * A run's journal, folded. It holds what is pending and open, and nothing that grows with history: known ids and
 * drained boundaries are looked up in the journal.
 */
export interface RunState {
  readonly runId: string;
  seq: number;
  updatedAtMs: number;
  readonly queue: Queue;
  labels: Labels;
  report: Report | undefined;
  closed: { readonly undelivered: readonly string[] } | undefined;
  lastDrainMs: number | undefined;
  lastSeenMs: number | undefined;
  /** In the order that they opened. */
  readonly open: Map<string, OpenCondition>;
  /** The `since` of conditions that have closed, so that one that reopens gets an id of its own. */
  readonly lastSince: Map<string, number>;
  /** Raised alerts with something still to happen, by id. */
  readonly pages: Map<string, Page>;
  readonly deadLetters: Map<string, Page>;
  /** Only `turnbox/silences` has any. */
  readonly silences: Map<string, Silence>;
  /** Only `turnbox/health` has any. */
  readonly failingChannels: Map<string, ChannelFailure>;
  /** Only a watch's run has one. */
  ledger: Ledger | undefined;
}

export function initialState(runId: string): RunState {
  return {
    runId,
    seq: NO_SEQ,
    updatedAtMs: 0,
    queue: emptyQueue(),
    labels: {},
    report: undefined,
    closed: undefined,
    lastDrainMs: undefined,
    lastSeenMs: undefined,
    open: new Map(),
    lastSince: new Map(),
    pages: new Map(),
    deadLetters: new Map(),
    silences: new Map(),
    failingChannels: new Map(),
    ledger: undefined,
  };
}

export function encodeSnapshot(state: RunState): string {
  const fields = Object.entries(state).map(([name, value]) => [name, value instanceof Map ? [...value] : value]);
  return JSON.stringify(Object.fromEntries(fields));
}

/** Undefined for a damaged snapshot, which costs only a replay. */
export function decodeSnapshot(runId: string, snapshot: string): RunState | undefined {
  try {
    const stored = JSON.parse(snapshot);
    if (stored.runId !== runId || !Number.isInteger(stored.seq)) return undefined;
    const fields = Object.entries(initialState(runId)).map(([name, empty]) => [
      name,
      empty instanceof Map ? new Map(stored[name]) : stored[name],
    ]);
    return Object.fromEntries(fields);
  } catch {
    return undefined;
  }
}
