import { Status } from "../../client/api.ts";

export type Tone = "danger" | "warning" | "good" | "accent" | "neutral";

/** A state in a few words, and its colour. */
export interface Mark {
  readonly text: string;
  readonly tone: Tone;
}

export type LabelMap = Readonly<Record<string, string>>;

export const STATUS_MARKS: Readonly<Record<Status, Mark>> = {
  [Status.UNSPECIFIED]: { text: "No status", tone: "neutral" },
  [Status.RUNNING]: { text: "Running", tone: "good" },
  [Status.IDLE]: { text: "Idle", tone: "neutral" },
  [Status.WAITING_APPROVAL]: { text: "Waiting for approval", tone: "warning" },
  [Status.QUOTA_PARKED]: { text: "Parked on quota", tone: "warning" },
  [Status.STALLED]: { text: "Stalled", tone: "danger" },
  [Status.FAILED]: { text: "Failed", tone: "danger" },
  [Status.COMPLETED]: { text: "Completed", tone: "neutral" },
  [Status.CANCELLED]: { text: "Cancelled", tone: "neutral" },
};

/** Statuses and conditions, by their names in a journal. A built-in condition is named after its status. */
const NAMED_MARKS = new Map<string, Mark>([
  ...Object.entries(STATUS_MARKS).map(([status, mark]) => [nameOfStatus(Number(status)), mark] as const),
  ["silent", { text: "Gone silent", tone: "danger" }],
  ["unread", { text: "Steer unread", tone: "warning" }],
  ["finding", { text: "Finding", tone: "accent" }],
]);

const NAME_LABELS = ["name", "title"];

export function markOf(name: string): Mark {
  return NAMED_MARKS.get(name) ?? { text: name, tone: "warning" };
}

/** What people call a run, as in its pages. */
export function nameOf(runId: string, labels: LabelMap): string {
  return NAME_LABELS.map((key) => labels[key]).find((name) => name?.trim()) ?? runId;
}

/** The labels, less the one that is shown as the name. */
export function otherLabels(labels: LabelMap): [string, string][] {
  const name = nameOf("", labels);
  return Object.entries(labels)
    .filter(([key, value]) => !(NAME_LABELS.includes(key) && value === name))
    .sort(([one], [other]) => (one < other ? -1 : 1));
}

export function count(amount: number, one: string, many: string = `${one}s`): string {
  return `${amount.toLocaleString("en")} ${amount === 1 ? one : many}`;
}

/** Joins the parts that are there. */
export function dotted(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join(" · ");
}

function nameOfStatus(status: Status): string {
  return Status[status].toLowerCase().replace("_", "-");
}
