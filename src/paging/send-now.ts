import { putBack } from "../core/alerts/outbox.ts";
import { DELIVERED, deliveredIdentity } from "../core/alerts/records.ts";
import { inspect } from "../core/command.ts";
import { NEVER_MS } from "../core/work.ts";
import { Bell } from "../runs/bell.ts";
import type { Leased } from "../work/lane.ts";
import type { Paging } from "./paging.ts";
import { channelLane, send } from "./send.ts";

export type PageOutcome = "delivered" | "suppressed" | "failed";

export interface Wanted {
  readonly alertId: string;
  readonly channels: readonly string[];
}

const LEASE_POLL_MS = 25;

/**
 * Tries a run's owed notices without waiting for backoff. Each alert's outcome comes as soon as a channel has accepted
 * its page or all have failed; slower channels carry on behind it.
 */
export function sendNow(paging: Paging, runId: string, wanted: readonly Wanted[]): Map<string, Promise<PageOutcome>> {
  const tries = new Map<string, Map<string, Promise<boolean>>>();
  for (const channel of paging.channels.keys()) {
    const keys = wanted.filter(({ channels }) => channels.includes(channel)).map(({ alertId }) => alertId);
    if (keys.length > 0) tries.set(channel, tryAll(paging, runId, channel, keys));
  }
  return new Map(
    wanted.map(({ alertId }) => {
      const accepted = [...tries.values()].flatMap((byAlert) => byAlert.get(alertId) ?? []);
      const outcome = firstSuccess(paging, runId, alertId, accepted);
      // Nobody need wait for an outcome. A row that failed comes back when its lease runs out.
      outcome.catch(() => {});
      return [alertId, outcome];
    }),
  );
}

async function firstSuccess(
  { runs }: Paging,
  runId: string,
  alertId: string,
  tries: readonly Promise<boolean>[],
): Promise<PageOutcome> {
  const identity = deliveredIdentity(alertId);
  const isDelivered = inspect(({ found }) => found(identity)?.eventType === DELIVERED, [identity]);
  const left = new Map(tries.map((each, index) => [index, each.then((accepted) => ({ index, accepted }))]));
  let isOurs = false;
  for (const each of left.values()) each.then(({ accepted }) => (isOurs ||= accepted)).catch(() => {});
  while (left.size > 0) {
    const { index, accepted } = await Promise.race(left.values());
    left.delete(index);
    if (accepted) return "delivered";
    if (await runs.execute(runId, isDelivered)) return isOurs ? "delivered" : "suppressed";
  }
  return "failed";
}

/** For each alert, whether a send of ours was accepted. */
function tryAll(paging: Paging, runId: string, channel: string, keys: readonly string[]): Map<string, Promise<boolean>> {
  const settlers = new Map<string, (accepted: Promise<boolean> | boolean) => void>();
  const tries = new Map(keys.map((key) => [key, new Promise<boolean>((resolve) => settlers.set(key, resolve))]));
  const answer = (key: string, accepted: Promise<boolean> | boolean): void => {
    settlers.get(key)?.(accepted);
    settlers.delete(key);
  };
  const claiming = paging.executor.track((signal) => claimAll(paging, runId, channel, settlers, answer, signal));
  claiming.finally(() => {
    for (const key of settlers.keys()) answer(key, claiming.then(() => false));
  }).catch(() => {});
  return tries;
}

/** A row that another sender holds is waited for: its try counts for us, and if its lease runs out we take over. */
async function claimAll(
  paging: Paging,
  runId: string,
  channel: string,
  open: ReadonlyMap<string, unknown>,
  answer: (key: string, accepted: Promise<boolean> | boolean) => void,
  signal: AbortSignal,
): Promise<void> {
  const { executor, journal, runs, clock } = paging;
  const lane = channelLane(paging, channel);
  const attemptsBefore = new Map<string, number>();
  const hasFailedMeanwhile = ({ key, attempts }: Pick<Leased, "key" | "attempts">): boolean =>
    attempts > (attemptsBefore.get(key) ?? attempts);

  for (const pause = new Bell(clock); !signal.aborted; await pause.wait(LEASE_POLL_MS)) {
    const only = { runId, keys: [...open.keys()] };
    for (const batch of await executor.claim(lane, open.size, { horizonMs: NEVER_MS, only })) {
      const rows = batch.filter((row) => !hasFailedMeanwhile(row));
      const sending = executor.track((stop) => send(paging, channel, rows, { atOnce: true, signal: stop }));
      for (const row of batch) {
        if (hasFailedMeanwhile(row)) await runs.execute(runId, putBack(row, channel, row.dueMs));
        answer(row.key, sending.then(({ tried, accepted }) => accepted && tried.some((each) => each.row === row && each.kind === "page")));
      }
    }
    if (open.size === 0) return;
    const others = await journal.listWork([...open.keys()].map((key) => ({ runId, key })));
    const held = new Map(others.filter((row) => row.lane === lane.name && !hasFailedMeanwhile(row)).map((row) => [row.key, row]));
    for (const key of open.keys()) {
      const row = held.get(key);
      if (row) attemptsBefore.set(key, row.attempts);
      else answer(key, false);
    }
    if (open.size === 0) return;
  }
}
