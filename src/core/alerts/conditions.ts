import type { Entry } from "../entry.ts";
import type { JsonObject } from "../json.ts";
import type { Detector } from "../policy.ts";
import type { RunState } from "../run/state.ts";

export interface OpenCondition {
  readonly condition: string;
  /** Undefined: it is the run's own. */
  readonly lineageId: string | undefined;
  readonly sinceMs: number;
  /** Only the service's own troubles have one. */
  readonly summary: string | undefined;
}

/** These two come from the fold and need no detector, because a dead host reports nothing. */
export const SILENT = "silent";
export const UNREAD = "unread";

const CONTROL = ["control.*"];

export const BUILT_IN_DETECTORS: ReadonlyMap<string, Detector> = new Map([
  ["waiting-approval", { field: "status", value: "waiting-approval", eventTypes: CONTROL }],
  ["failed", { field: "status", value: "failed", eventTypes: CONTROL }],
  ["stalled", { field: "health", value: "stalled", eventTypes: CONTROL }],
  ["quota-parked", { field: "waitingReason", value: "quota", eventTypes: CONTROL }],
]);

const REOPEN_WINDOW_MS = 1000;
const MAX_REMEMBERED_CLOSINGS = 256;

export function conditionKey(condition: string, lineageId: string | undefined): string {
  return lineageId === undefined ? condition : `${condition}\0${lineageId}`;
}

export function isDetected(eventType: string, detectors: ReadonlyMap<string, Detector>): boolean {
  for (const detector of detectors.values()) if (reads(detector, eventType)) return true;
  return false;
}

export function detect(
  state: RunState,
  entry: Entry,
  payload: JsonObject,
  lineageId: string | undefined,
  detectors: ReadonlyMap<string, Detector>,
): void {
  for (const [condition, detector] of detectors) {
    if (!reads(detector, entry.eventType) || !Object.hasOwn(payload, detector.field)) continue;
    if (payload[detector.field] === detector.value) openCondition(state, condition, lineageId, entry.emittedAtMs);
    else closeCondition(state, condition, lineageId);
  }
}

/** Starts `silent` afresh if the run says that it is running. */
export function noteSignOfLife(state: RunState, atMs: number, detectors: ReadonlyMap<string, Detector>): void {
  state.lastSeenMs = atMs;
  if (detectors.has(SILENT)) return;
  state.open.delete(SILENT);
  if (state.report?.status === "running" && !state.closed) {
    state.open.set(SILENT, { condition: SILENT, lineageId: undefined, sinceMs: atMs, summary: undefined });
  }
}

export function openCondition(
  state: RunState,
  condition: string,
  lineageId: string | undefined,
  atMs: number,
  summary?: string,
): void {
  const key = conditionKey(condition, lineageId);
  // An alert's id holds its `since`, so a second wait in the same instant must not share the first one's.
  const lastMs = state.lastSince.get(key) ?? -Infinity;
  const collides = atMs <= lastMs && atMs >= lastMs - REOPEN_WINDOW_MS;
  const sinceMs = state.open.get(key)?.sinceMs ?? (collides ? lastMs + 1 : atMs);
  state.open.set(key, { condition, lineageId, sinceMs, summary });
  state.lastSince.delete(key);
}

export function closeCondition(state: RunState, condition: string, lineageId: string | undefined): void {
  const key = conditionKey(condition, lineageId);
  const open = state.open.get(key);
  if (!open) return;
  state.open.delete(key);
  state.lastSince.set(key, open.sinceMs);
  for (const oldest of state.lastSince.keys()) {
    if (state.lastSince.size <= MAX_REMEMBERED_CLOSINGS) break;
    state.lastSince.delete(oldest);
  }
}

export function closeConditions(state: RunState, matches: (open: OpenCondition) => boolean): void {
  for (const open of state.open.values()) if (matches(open)) closeCondition(state, open.condition, open.lineageId);
}

function reads({ eventTypes }: Detector, eventType: string): boolean {
  if (eventTypes && !matchesAny(eventTypes, eventType)) return false;
  // A failed page's HTTP `status` would otherwise close the very condition that it is about.
  return !eventType.startsWith("flows.alerts.") && !eventType.startsWith("turnbox.alerts.");
}

function matchesAny(patterns: readonly string[], eventType: string): boolean {
  for (const pattern of patterns) {
    if (pattern[0] !== eventType[0]) continue;
    if (pattern.endsWith(".*") ? eventType.startsWith(pattern.slice(0, -1)) : eventType === pattern) return true;
  }
  return false;
}
