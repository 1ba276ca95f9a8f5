import { type RunSummary, RunSummarySchema, Status } from "../../client/index.ts";
import type { FleetFlags } from "../client-options.ts";
import { type Column, printTable } from "../layout.ts";
import type { Session } from "../session.ts";
import { note, print, styled } from "../terminal.ts";
import { count, listLabels, span, withLineage } from "../wording.ts";
import { listRuns } from "./list-runs.ts";
import { type Standing, standingOf } from "./standing.ts";

interface RunsFlags extends FleetFlags {
  readonly stuck?: boolean;
  readonly all?: boolean;
}

interface Row extends Standing {
  readonly run: RunSummary;
}

/** The command, the header, the summary and the next prompt. */
const LINES_AROUND_TABLE = 6;
const MIN_ROWS = 10;

export async function runs(session: Session, flags: RunsFlags): Promise<void> {
  const found = await listRuns(session, flags, flags.stuck);
  const nowMs = session.nowMs();
  const rows = found.map((run) => ({ run, ...standingOf(run, nowMs) })).sort(byUrgency);
  if (session.isJson) {
    for (const { run } of rows) session.printedJson(RunSummarySchema, run);
    return;
  }
  if (rows.length === 0) return note(whyEmpty(flags));

  // The healthy must not scroll the stuck off the screen.
  const stuck = rows.filter(({ isStuck }) => isStuck);
  const screenRows = flags.all || !process.stdout.rows ? Infinity : process.stdout.rows - LINES_AROUND_TABLE;
  const shown = rows.slice(0, Math.max(stuck.length, screenRows, MIN_ROWS));
  printTable(shown, columns(nowMs));
  if (!process.stdout.isTTY) return;
  print(styled("dim", `${count(rows.length, "run")}, ${summarize(stuck)}`));
  if (shown.length < rows.length) print(styled("dim", `Add --all to see the other ${rows.length - shown.length}.`));
}

/** So that one failure is seen among two hundred runs that one quota has parked. */
function summarize(stuck: readonly Row[]): string {
  if (stuck.length === 0) return "none stuck.";
  const counts = new Map<string, number>();
  for (const { word } of stuck) counts.set(word, (counts.get(word) ?? 0) + 1);
  return `${stuck.length} stuck: ${Array.from(counts, ([word, amount]) => `${amount} ${word}`).join(", ")}.`;
}

/** The longest stuck first. Then the running, the resting and the closed, each left in the order of their ids. */
function byUrgency(one: Row, other: Row): number {
  if (one.isStuck && other.isStuck) return Number(one.sinceMs - other.sinceMs);
  return rankOf(one) - rankOf(other);
}

function rankOf({ isStuck, run }: Row): number {
  return [isStuck, !run.closed && run.status === Status.RUNNING, !run.closed, true].indexOf(true);
}

function columns(nowMs: bigint): Column<Row>[] {
  const pending = ({ pendingSteers, pendingFollowups, pendingEvents }: RunSummary): number =>
    pendingSteers + pendingFollowups + pendingEvents;
  return [
    { title: "RUN", cell: ({ run, isStuck }) => styled(isStuck ? "bold" : undefined, run.runId), minWidth: 44 },
    { title: "STATE", cell: ({ isStuck, word, style }) => styled(style, isStuck ? `! ${word}` : word), minWidth: 18 },
    { title: "FOR", cell: ({ sinceMs }) => span(sinceMs, nowMs) },
    { title: "QUEUE", cell: ({ run }) => String(pending(run) || ""), worth: 3 },
    { title: "NAME", cell: ({ run }) => run.labels.name ?? "", minWidth: 20, worth: 2 },
    { title: "DETAIL", cell: detailOf, minWidth: 24 },
    { title: "LABELS", cell: ({ run }) => styled("dim", listLabels(run.labels, "name")), minWidth: 24, worth: 1 },
  ];
}

function detailOf({ run, troubles }: Row): string {
  const [first, ...others] = troubles;
  const where = first?.lineageId && first.lineageId !== run.runId ? `in ${first.lineageId}` : "";
  const also = others.length > 0 ? `also ${others.map((each) => withLineage(each, run.runId)).join(", ")}` : "";
  return [where, run.detail, also].filter(Boolean).join("; ");
}

function whyEmpty({ stuck, label, prefix }: RunsFlags): string {
  if (stuck) return "No run needs attention.";
  return label || prefix
    ? "No run matches."
    : "There are no runs yet. One appears when its host first reports or drains.";
}
