import { type OpenCondition, type RunSummary, Status } from "../../client/index.ts";
import type { Style } from "../terminal.ts";
import { nameOf } from "../wording.ts";

/** How a run is doing, in a word. */
export interface Standing {
  readonly isStuck: boolean;
  readonly word: string;
  readonly style: Style | undefined;
  readonly sinceMs: bigint;
  readonly troubles: readonly OpenCondition[];
}

export const STATUS_STYLES: Partial<Record<Status, Style>> = {
  [Status.RUNNING]: "green",
  [Status.WAITING_APPROVAL]: "yellow",
  [Status.QUOTA_PARKED]: "yellow",
  [Status.STALLED]: "yellow",
  [Status.FAILED]: "red",
};

export function standingOf(run: RunSummary, nowMs: bigint): Standing {
  // Every working run is `silent` between two signs of life, and every steer `unread` for a while.
  const troubles = run.open
    .filter(({ condition, dueMs }) => dueMs <= nowMs || (condition !== "silent" && condition !== "unread"))
    .sort((one, other) => Number(one.sinceMs - other.sinceMs));
  const [oldest] = troubles;
  if (oldest) {
    const style = troubles.some(({ dueMs }) => dueMs <= nowMs) ? "red" : "yellow";
    return { isStuck: true, word: oldest.condition, style, sinceMs: oldest.sinceMs, troubles };
  }
  if (run.attentionMs !== undefined && run.attentionMs <= nowMs) {
    return { isStuck: true, word: "dead letter", style: "red", sinceMs: run.attentionMs, troubles };
  }
  const hasEnded = [Status.FAILED, Status.COMPLETED, Status.CANCELLED].includes(run.status);
  const isJustClosed = run.closed && !hasEnded;
  return {
    isStuck: false,
    word: isJustClosed ? "closed" : nameOf(Status, run.status),
    style: run.closed ? "dim" : STATUS_STYLES[run.status],
    sinceMs: isJustClosed ? run.updatedAtMs : (run.statusSinceMs ?? run.updatedAtMs),
    troubles,
  };
}
