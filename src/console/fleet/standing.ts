// How a run stands, and the order of a fleet.
import { type OpenCondition, type RunSummary, Status } from "../../client/api.ts";
import { type Mark, markOf, nameOf, STATUS_MARKS } from "../ui/words.ts";

export const GROUPS = [
  { id: "attention", title: "Need attention", tone: "warning" },
  { id: "running", title: "Running", tone: "good" },
  { id: "idle", title: "Idle", tone: "neutral" },
  { id: "ended", title: "Ended", tone: "neutral" },
] as const;

export type Group = (typeof GROUPS)[number]["id"];

export interface Standing {
  readonly mark: Mark;
  readonly sinceMs: bigint | undefined;
  /** The conditions that need attention, the oldest first. */
  readonly troubles: readonly OpenCondition[];
}

export interface Filter {
  readonly text: string;
  readonly labels: readonly (readonly [string, string])[];
}

/** Open in every healthy run, between two signs of life or until the next boundary. They count only once due. */
const USUAL_CONDITIONS = ["silent", "unread"];
const ENDED = [Status.COMPLETED, Status.CANCELLED, Status.FAILED];

export function needsAttention({ attentionMs }: RunSummary, nowMs: number): boolean {
  return attentionMs !== undefined && attentionMs <= nowMs;
}

export function isTrouble({ condition, dueMs }: OpenCondition, nowMs: number): boolean {
  return dueMs <= nowMs || !USUAL_CONDITIONS.includes(condition);
}

export function standingOf(run: RunSummary, nowMs: number): Standing {
  const troubles = run.open
    .filter((open) => isTrouble(open, nowMs))
    .sort((one, other) => Number(one.sinceMs - other.sinceMs));
  if (troubles[0]) return { mark: markOf(troubles[0].condition), sinceMs: troubles[0].sinceMs, troubles };
  if (needsAttention(run, nowMs)) {
    return { mark: { text: "Page not delivered", tone: "danger" }, sinceMs: run.attentionMs, troubles };
  }
  if (run.closed && !ENDED.includes(run.status)) {
    return { mark: { text: "Closed", tone: "neutral" }, sinceMs: undefined, troubles };
  }
  return { mark: STATUS_MARKS[run.status] ?? STATUS_MARKS[Status.UNSPECIFIED], sinceMs: run.statusSinceMs, troubles };
}

/** Those that need attention by how long they have, and the rest by name, so that a heartbeat moves no row. */
export function groupRuns(runs: Iterable<RunSummary>, filter: Filter, nowMs: number): Record<Group, RunSummary[]> {
  const words = filter.text.toLowerCase().split(/\s+/).filter(Boolean);
  const groups: Record<Group, { run: RunSummary; order: string; sinceMs: number }[]> = {
    attention: [],
    running: [],
    idle: [],
    ended: [],
  };
  for (const run of runs) {
    const { order, text } = indexOf(run);
    if (!filter.labels.every(([key, value]) => run.labels[key] === value)) continue;
    const group = groupOf(run, nowMs);
    const standing = group === "attention" || words.length > 0 ? standingOf(run, nowMs) : undefined;
    if (!words.every((word) => text.includes(word) || standing?.mark.text.toLowerCase().includes(word))) continue;
    groups[group].push({ run, order, sinceMs: group === "attention" ? Number(standing?.sinceMs) : 0 });
  }
  const sorted = (group: Group): RunSummary[] =>
    groups[group]
      .sort((one, other) => one.sinceMs - other.sinceMs || (one.order < other.order ? -1 : 1))
      .map(({ run }) => run);
  return { attention: sorted("attention"), running: sorted("running"), idle: sorted("idle"), ended: sorted("ended") };
}

function groupOf(run: RunSummary, nowMs: number): Group {
  if (needsAttention(run, nowMs)) return "attention";
  if (run.closed || ENDED.includes(run.status)) return "ended";
  return run.status === Status.RUNNING ? "running" : "idle";
}

const indexes = new WeakMap<RunSummary, { order: string; text: string }>();

/** Made once per summary, since a fleet is sorted and searched several times a second. */
function indexOf(run: RunSummary): { order: string; text: string } {
  let index = indexes.get(run);
  if (index) return index;
  const { runId, labels, detail } = run;
  const name = nameOf(runId, labels).toLowerCase();
  const pairs = Object.entries(labels).map(([key, value]) => `${key}=${value}`);
  index = {
    order: `${name.replace(/\d+/g, (digits) => digits.padStart(12, "0"))}\0${runId}`,
    text: [runId, detail, ...pairs].join("\n").toLowerCase(),
  };
  indexes.set(run, index);
  return index;
}
