// The life of a page, folded from its records:
//
//   raised → (held: refused or silenced) → owed → sent, per channel → cleared → resolve sent, per channel → settled
//
// A channel that retries ran out on is abandoned, which makes the page a dead letter until it is redelivered.
import type { Alert, OwnRecord } from "../own-records.ts";
import type { JournalRecord } from "../queue/queue.ts";
import type { Labels } from "../run/labels.ts";
import type { RunState } from "../run/state.ts";

/** What one channel has taken of a page. */
export interface ChannelDelivery {
  readonly channel: string;
  readonly pagedAtMs?: number | undefined;
  readonly remindedAtMs?: number;
  readonly reminders?: number;
  readonly resolvedAtMs?: number;
  readonly abandoned?: boolean;
}

export interface Page {
  readonly alert: Alert;
  readonly labels: Labels;
  readonly raisedAtMs: number;
  readonly held?: { readonly reason: "refused" | "silenced"; readonly sinceMs: number } | undefined;
  /** It is not sent: it came with an import, or another writer had delivered it. */
  readonly waived?: "imported" | "delivered";
  readonly owedAtMs?: number;
  readonly clearedAtMs?: number;
  /** It tells of something that happened, so it never clears and is never resolved. */
  readonly final?: boolean;
  readonly acknowledged?: { readonly atMs: number; readonly actor: string };
  readonly dismissed?: boolean;
  readonly redelivered?: boolean;
  readonly deliveries: readonly ChannelDelivery[];
}

export const PAGE_STATES = [
  "refused",
  "silenced",
  "owed",
  "firing",
  "resolved",
  "dead",
  "cleared-while-refused",
  "cleared-while-silenced",
  "waived",
  "delivered",
  "dismissed",
] as const;
export type PageState = (typeof PAGE_STATES)[number];

type PageRecord = Extract<OwnRecord, { type: `turnbox.alerts.${string}`; alertId: string }>;

export function stateOf(page: Page): PageState {
  const cleared = page.clearedAtMs !== undefined;
  if (page.waived === "imported") return "waived";
  if (page.held) return cleared ? `cleared-while-${page.held.reason}` : page.held.reason;
  if (page.deliveries.some(({ abandoned }) => abandoned)) return page.dismissed ? "dismissed" : "dead";
  if (!isDelivered(page)) return "owed";
  if (page.final) return "delivered";
  return cleared ? "resolved" : "firing";
}

export function isDelivered({ waived, deliveries }: Page): boolean {
  return waived === "delivered" || deliveries.some(({ pagedAtMs }) => pagedAtMs !== undefined);
}

/** Whether its condition is still open, as far as the journal has been told. */
export function isOngoing({ clearedAtMs, final }: Page): boolean {
  return clearedAtMs === undefined && !final;
}

export function deliveryTo(page: Page, channel: string): ChannelDelivery {
  return page.deliveries.find((delivery) => delivery.channel === channel) ?? { channel };
}

export function findPage({ pages, deadLetters }: Readonly<RunState>, alertId: string): Page | undefined {
  return pages.get(alertId) ?? deadLetters.get(alertId);
}

/** Returns the page that the record changed, if any. */
export function evolvePages(state: RunState, record: JournalRecord, atMs: number): Page | undefined {
  if (record.type === "turnbox.alerts.raised") {
    const page = { alert: record.alert, labels: record.labels, raisedAtMs: atMs, deliveries: [] };
    state.pages.set(record.alert.alertId, page);
    return page;
  }
  if (!("alertId" in record) || record.type === "turnbox.watch.found") return undefined;
  const { alertId } = record;
  const before = findPage(state, alertId);
  if (!before) return undefined;

  const page = { ...before, ...changesTo(before, record, atMs) };
  // A send that was in flight when its page was abandoned brings it back too: its resolve notice is now owed.
  const revives = record.type === "turnbox.alerts.redelivered" || record.type === "turnbox.alerts.sent";
  const isLive = revives || (state.pages.has(alertId) && record.type !== "turnbox.alerts.settled");
  if (isLive) state.pages.set(alertId, page);
  else state.pages.delete(alertId);
  if (!isLive && stateOf(page) === "dead") state.deadLetters.set(alertId, page);
  else state.deadLetters.delete(alertId);
  return page;
}

function changesTo(page: Page, record: PageRecord, atMs: number): Partial<Page> {
  switch (record.type) {
    case "turnbox.alerts.held":
      return { held: { reason: record.reason, sinceMs: atMs } };
    case "turnbox.alerts.waived":
      return { waived: record.reason, held: undefined };
    case "turnbox.alerts.owed":
      return { owedAtMs: atMs, held: undefined };
    case "turnbox.alerts.sent": {
      const { reminders = 0 } = deliveryTo(page, record.channel);
      const taken = {
        page: { pagedAtMs: atMs },
        reminder: { remindedAtMs: atMs, reminders: reminders + 1 },
        resolve: { resolvedAtMs: atMs },
      }[record.notice];
      return { deliveries: withDelivery(page, record.channel, { ...taken, abandoned: false }) };
    }
    case "turnbox.alerts.acknowledged":
      return { acknowledged: { atMs, actor: record.actor }, dismissed: stateOf(page) === "dead" };
    case "turnbox.alerts.cleared":
      return { clearedAtMs: atMs };
    case "turnbox.alerts.final":
      return { final: true };
    case "turnbox.alerts.abandoned":
      return { deliveries: withDelivery(page, record.channel, { abandoned: true }), dismissed: false };
    case "turnbox.alerts.redelivered": {
      const paged = page.deliveries.filter(({ pagedAtMs }) => pagedAtMs !== undefined);
      const deliveries = paged.map((delivery) => ({ ...delivery, abandoned: false }));
      return { owedAtMs: atMs, redelivered: true, deliveries };
    }
    case "turnbox.alerts.settled":
      return {};
  }
}

function withDelivery(page: Page, channel: string, changes: Partial<ChannelDelivery>): ChannelDelivery[] {
  const others = page.deliveries.filter((delivery) => delivery.channel !== channel);
  return [...others, { ...deliveryTo(page, channel), ...changes }];
}
