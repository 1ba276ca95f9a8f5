import { underPolicy } from "../core/alerts/alert.ts";
import { gather } from "../core/alerts/gather.ts";
import { channelFailed, channelRecovered, heldUntil } from "../core/alerts/health.ts";
import {
  type NoticeKind,
  type Owed,
  owedTo,
  putBack,
  recordAccepted,
  recordFailed,
  type SendOutcome,
  sendLane,
} from "../core/alerts/outbox.ts";
import { deliveryTo } from "../core/alerts/page.ts";
import { silencedUntil } from "../core/alerts/silences.ts";
import { type Command, inspect } from "../core/command.ts";
import { HEALTH_RUN } from "../core/names.ts";
import type { Silence } from "../core/own-records.ts";
import type { Lane, Leased, Tally } from "../work/lane.ts";
import type { Channel, Notice, Notices } from "./channel.ts";
import { noteFailingChannel } from "./idle-channels.ts";
import { type Paging, readSilences } from "./paging.ts";
import { tryChannel } from "./try-channel.ts";

export interface SendOptions {
  readonly signal: AbortSignal;
  /** Skips backoff and the wait for a storm, but neither a silence nor the channel's request to be left alone. */
  readonly atOnce?: boolean;
  /** Hears of each accepted notice before it is recorded. */
  onAccepted?(notice: Notice): void;
  /** Hears that too little of the lease was left to send in. */
  onLeaseSpent?(): void;
}

interface Parcel {
  readonly row: Leased;
  readonly owed: Owed;
  readonly notice: Notice;
}

const SENDS_AT_ONCE = 64;
const NOTICES_PER_MESSAGE = 10_000;
/** What a lease allows for reading before a send and recording after it. */
const LEASE_MARGIN_MS = 5000;

export function channelLane(paging: Paging, name: string): Lane {
  const { timeoutMs, groupWaitMs } = paging.channels.get(name) as Channel;
  const folds = groupWaitMs !== undefined;
  const mostRows = folds ? NOTICES_PER_MESSAGE : 1;
  let rowsPerCall = mostRows;
  return {
    name: sendLane(name),
    slots: folds ? 1 : SENDS_AT_ONCE,
    get rowsPerCall(): number {
      return rowsPerCall;
    },
    leaseMs: timeoutMs + LEASE_MARGIN_MS,
    lookAheadMs: groupWaitMs,
    run(rows: readonly Leased[], signal: AbortSignal): Promise<Tally> {
      // A batch that a slow journal cannot read within its lease would be put back for ever, so the next is smaller.
      const onLeaseSpent = (): void => {
        rowsPerCall = Math.ceil(rows.length / 2);
      };
      rowsPerCall = Math.min(rowsPerCall * 2, mostRows);
      return send(paging, name, rows, { signal, onLeaseSpent });
    },
  };
}

/**
 * Makes one try on a channel with what the leased rows owe it, records how that went, and frees every row. The send
 * comes before its record, so a crash between them repeats a page and never loses one.
 */
export async function send(
  paging: Paging,
  name: string,
  leased: readonly Leased[],
  { atOnce = false, signal, onAccepted, onLeaseSpent }: SendOptions,
): Promise<Tally> {
  const { runs, clock, log } = paging;
  const channel = paging.channels.get(name) as Channel;
  const [silences, heldUntilMs, { rows, parcels }] = await Promise.all([
    readSilences(paging),
    runs.execute(
      HEALTH_RUN,
      inspect(({ state, nowMs }) => heldUntil(state, name, nowMs)),
    ),
    readParcels(paging, name, leased),
  ]);
  const nowMs = clock.nowMs();
  const sendAtMs = plan(parcels, { nowMs, heldUntilMs, silences, atOnce, groupWaitMs: channel.groupWaitMs });
  // After a pause of this process, the rows may be another server's by the time that the send would end.
  const isLeaseSound = rows.every(({ leaseUntilMs }) => nowMs + channel.timeoutMs < leaseUntilMs);
  if (!isLeaseSound) {
    log.warn({ channel: name, notices: parcels.length }, "a send was put back: too little of its lease was left");
    onLeaseSpent?.();
  }
  const due = isLeaseSound && !signal.aborted ? parcels.filter(({ row }) => (sendAtMs.get(row) ?? 0) <= nowMs) : [];

  const free = (row: Leased): Promise<void> => runs.execute(row.runId, putBack(row, name, sendAtMs.get(row) ?? nowMs));
  const dueRows = new Set(due.map(({ row }) => row));
  const notices = due.map(({ notice }) => notice);
  const [outcome] = await Promise.all([
    isNotEmpty(notices) ? tryChannel(channel, notices, clock, signal) : undefined,
    // A row that cannot be freed comes back when its lease runs out. That must not keep a send from being recorded.
    Promise.allSettled(rows.filter((row) => !dueRows.has(row)).map(free)),
  ]);
  if (!outcome || (!outcome.accepted && signal.aborted)) {
    await Promise.all([...dueRows].map(free));
    return {};
  }
  if (outcome.accepted) for (const notice of notices) onAccepted?.(notice);
  await record(paging, name, due, outcome);
  const count = (...kinds: NoticeKind[]): number => notices.filter(({ kind }) => kinds.includes(kind)).length;
  return outcome.accepted
    ? { delivered: count("page", "reminder"), resolved: count("resolve") }
    : { failed: due.length };
}

function isNotEmpty(notices: readonly Notice[]): notices is Notices {
  return notices.length > 0;
}

/** Leaves out a run that cannot be read, which must not keep the others from a shared message. Its row stays leased. */
async function readParcels(
  { runs, log, publicUrl }: Paging,
  channel: string,
  leased: readonly Leased[],
): Promise<{ rows: Leased[]; parcels: Parcel[] }> {
  const results = await Promise.allSettled(
    leased.map((row) => runs.execute(row.runId, parcelFor(row, channel, publicUrl))),
  );
  const rows = leased.filter((_, index) => results[index]?.status === "fulfilled");
  for (const [index, result] of results.entries()) {
    if (result.status === "fulfilled") continue;
    if (rows.length === 0) throw result.reason;
    log.error(
      { err: result.reason, channel, runId: leased[index]?.runId },
      "a page cannot be read and will be retried",
    );
  }
  return { rows, parcels: results.flatMap((result) => (result.status === "fulfilled" && result.value) || []) };
}

function parcelFor(row: Leased, channel: string, publicUrl: string | undefined): Command<Parcel | undefined> {
  return inspect(({ state, policy }) => {
    const page = state.pages.get(row.key);
    const owed = page && owedTo(channel, page, policy);
    if (!page || !owed) return undefined;
    const { clearedAtMs } = page;
    const isAboutReport = clearedAtMs === undefined && page.alert.lineageId === undefined;
    const notice: Notice = {
      kind: owed.kind,
      key: owed.key,
      alert: underPolicy(page.alert, policy),
      labels: state.labels,
      detail: (isAboutReport && state.report?.detail) || "",
      clearedAtMs,
      pagedAtMs: deliveryTo(page, channel).pagedAtMs,
      link: publicUrl && `${publicUrl}/#/runs/${encodeURIComponent(row.runId)}`,
    };
    return { row, owed, notice };
  });
}

interface Conditions {
  readonly nowMs: number;
  readonly heldUntilMs: number | undefined;
  readonly silences: readonly Silence[];
  readonly atOnce: boolean;
  readonly groupWaitMs: number | undefined;
}

/** When each parcel may go. */
function plan(parcels: readonly Parcel[], conditions: Conditions): Map<Leased, number> {
  const { nowMs, heldUntilMs = 0, silences, atOnce, groupWaitMs } = conditions;
  const sendAtMs = new Map<Leased, number>();
  for (const { row, owed, notice } of parcels) {
    const isSilenceable = owed.kind === "page" || owed.kind === "reminder";
    const silencedMs = isSilenceable ? silencedUntil(silences, notice.alert, notice.labels, nowMs) : undefined;
    // Only the row knows when a backoff ends, or when a refresh is due.
    const isWaiting = row.attempts > 0 ? !atOnce : owed.kind === "refresh";
    const ownMs = owed.kind === "reminder" ? owed.dueMs : 0;
    sendAtMs.set(row, Math.max(heldUntilMs, silencedMs ?? 0, isWaiting ? row.dueMs : 0, ownMs));
  }
  if (atOnce || groupWaitMs === undefined) return sendAtMs;

  const ready = parcels
    .filter(({ row }) => (sendAtMs.get(row) ?? 0) <= nowMs)
    .map(({ row, owed, notice }) => ({
      row,
      group: `${owed.kind}:${notice.alert.condition}`,
      dueMs: Math.min(owed.dueMs, nowMs),
    }));
  const groupsAtMs = gather(ready, groupWaitMs);
  for (const { row, group } of ready) sendAtMs.set(row, groupsAtMs.get(group) as number);
  return sendAtMs;
}

async function record(
  { runs, log, random }: Paging,
  name: string,
  sent: readonly Parcel[],
  outcome: SendOutcome,
): Promise<void> {
  if (outcome.accepted) {
    const records = sent.map(({ row, owed }) => runs.execute(row.runId, recordAccepted(row, name, owed)));
    // A channel that refuses one page may still take the news of that. Calling it recovered would retry the page,
    // report it again, and so on for ever.
    const showsRecovery = sent.some(({ row }) => row.runId !== HEALTH_RUN || row.attempts > 0);
    await Promise.all([...records, showsRecovery && runs.execute(HEALTH_RUN, channelRecovered(name))]);
    return;
  }
  log.warn({ channel: name, code: outcome.code, status: outcome.status, notices: sent.length }, "a send failed");
  const wasHealthPage = sent.every(({ row }) => row.runId === HEALTH_RUN);
  const retryAtMs = await runs.execute(HEALTH_RUN, channelFailed(name, outcome, { jitter: random(), wasHealthPage }));
  noteFailingChannel(runs);
  await Promise.all(
    sent.map(({ row, owed }) => runs.execute(row.runId, recordFailed(row, name, owed, outcome, retryAtMs))),
  );
}
