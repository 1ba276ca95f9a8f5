import {
  closeCondition,
  closeConditions,
  detect,
  isDetected,
  noteSignOfLife,
  openCondition,
  UNREAD,
} from "../alerts/conditions.ts";
import { evolvePages, type Page } from "../alerts/page.ts";
import { evolveSilences } from "../alerts/silences.ts";
import { type Entry, isReservedSource } from "../entry.ts";
import { isObject, type JsonObject, parseJson } from "../json.ts";
import { isId, isServiceRun, MAX_NAME_UNITS } from "../names.ts";
import type { Detector } from "../policy.ts";
import { type Departure, decodeRecord, evolveQueue, isSteer, type JournalRecord } from "../queue/queue.ts";
import { ADMITTED, PROMOTED } from "../queue/records.ts";
import { evolveLedger } from "../watches/ledger.ts";
import { mergeLabels } from "./labels.ts";
import type { RunState } from "./state.ts";

type Detectors = ReadonlyMap<string, Detector>;

const ENDED: ReadonlySet<unknown> = new Set(["completed", "failed", "cancelled"]);

export function hasEnded(status: unknown): boolean {
  return ENDED.has(status);
}

/** Folds one entry into the state, in place. It never throws. Returns the page that the entry changed, if any. */
export function evolve(
  state: RunState,
  entry: Entry,
  detectors: Detectors,
  record: JournalRecord | undefined = decodeRecord(entry),
): Page | undefined {
  const atMs = entry.emittedAtMs;
  state.seq = entry.seq;
  state.updatedAtMs = atMs;

  // A detector with no event types must not trip over a key of ours, such as a withdrawal's `reason`.
  const isOurs = isServiceRun(state.runId) || entry.sourceId.startsWith("/turnbox/");
  if (!isOurs) evolveFromPayload(state, entry, detectors);
  if (record?.type === PROMOTED) state.lastDrainMs = atMs;
  if (record?.type === PROMOTED || !isReservedSource(entry.sourceId)) noteSignOfLife(state, atMs, detectors);
  if (!record) return undefined;

  const departure = evolveQueue(state.queue, record, entry.seq);
  if (!detectors.has(UNREAD)) evolveUnread(state, record, departure, atMs);
  evolveService(state, record, atMs);
  evolveSilences(state.silences, record, atMs);
  state.ledger = evolveLedger(state.ledger, record, atMs);
  return evolvePages(state, record, atMs);
}

function evolveFromPayload(state: RunState, entry: Entry, detectors: Detectors): void {
  const isControl = entry.eventType.startsWith("control.");
  if (!isControl && !isDetected(entry.eventType, detectors)) return;
  const payload = parseJson(entry.payloadJson);
  if (!isObject(payload)) return;
  const lineageId = isId(payload.lineageId) ? ownLineage(state, payload.lineageId) : undefined;
  detect(state, entry, payload, lineageId, detectors);
  if (!isControl) return;
  state.labels = mergeLabels(state.labels, payload.labels);
  if (lineageId === undefined && Object.hasOwn(payload, "status")) evolveReport(state, payload, entry, detectors);
}

function evolveReport(state: RunState, payload: JsonObject, entry: Entry, detectors: Detectors): void {
  const text = (value: unknown): string =>
    typeof value === "string" ? value.slice(0, MAX_NAME_UNITS).toWellFormed() : "";
  const status = text(payload.status);
  const sinceMs = state.report?.status === status ? state.report.sinceMs : entry.emittedAtMs;
  state.report = { status, detail: text(payload.detail), sinceMs };
  if (status === "running") state.closed = undefined;
  if (hasEnded(status)) closeConditions(state, (open) => open.lineageId !== undefined && detectors.has(open.condition));
}

function evolveUnread(state: RunState, record: JournalRecord, departure: Departure | undefined, atMs: number): void {
  if (record.type === ADMITTED && record.decision !== "rejected-full") {
    const { kind, targetLineageId } = record.notification;
    if (kind === "human-steer") openCondition(state, UNREAD, ownLineage(state, targetLineageId), atMs);
  }
  if (!departure) return;
  for (const lineageId of new Set(departure.items.map((item) => item.lineageId))) {
    if (state.queue.items.some((item) => item.lineageId === lineageId && isSteer(item))) continue;
    closeCondition(state, UNREAD, ownLineage(state, lineageId));
  }
}

function evolveService(state: RunState, record: JournalRecord, atMs: number): void {
  switch (record.type) {
    case "turnbox.run.closed":
      state.closed = { undelivered: record.undelivered };
      closeConditions(state, () => true);
      break;
    case "turnbox.health.opened":
      openCondition(state, record.condition, record.subject, atMs, record.summary);
      break;
    case "turnbox.health.closed":
      closeCondition(state, record.condition, record.subject);
      break;
    case "turnbox.channels.failed": {
      const { type: _, ...failure } = record;
      state.failingChannels.set(record.channel, failure);
      break;
    }
    case "turnbox.channels.recovered":
      state.failingChannels.delete(record.channel);
      break;
  }
}

/** Undefined for the lineage that is the run itself. An imported id may be ill-formed, and a key must encode it. */
function ownLineage(state: RunState, lineageId: string): string | undefined {
  return lineageId === state.runId || !isId(lineageId) ? undefined : lineageId;
}
