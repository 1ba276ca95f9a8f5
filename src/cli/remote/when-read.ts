import { Kind, type Notification, type RunSummary, Status } from "../../client/index.ts";
import { count, nameOf, span } from "../wording.ts";

/** Tells a sender what to expect. `run` is as it was just before the send, if that is known. */
export function whenRead(
  { kind, targetLineageId }: Notification,
  run: RunSummary | undefined,
  nowMs: bigint,
): string[] {
  const reader = targetLineageId ? `subagent ${targetLineageId}` : "the run";
  const ahead = run ? run.pendingFollowups + run.pendingEvents : 0;
  const usual =
    kind === Kind.STEER
      ? `It will be read when ${reader} next ends a turn.`
      : `It will be read when ${reader} would go idle${ahead > 0 ? `, with ${count(ahead, "other")} in the queue` : ""}.`;
  if (!run || targetLineageId) return [usual];

  const silent = run.open.find(({ condition, dueMs }) => condition === "silent" && dueMs <= nowMs);
  if (silent)
    return [`Its host has been silent for ${span(silent.sinceMs, nowMs)}. It will be read if the host comes back.`];
  if (run.lastSeenMs === undefined)
    return ["No host has been heard from yet. It will be read when one drains the run."];
  const state = `${nameOf(Status, run.status)} for ${span(run.statusSinceMs ?? nowMs, nowMs)}`;
  switch (run.status) {
    case Status.IDLE:
      return [
        `The run has been ${state}. It will be read at once if its host is waiting`,
        "for messages, and otherwise when its next turn starts.",
      ];
    case Status.WAITING_APPROVAL:
    case Status.QUOTA_PARKED:
    case Status.STALLED:
      return [
        `The run has been ${state}.`,
        "Unless its host is waiting for messages, it will be read when the run goes on.",
      ];
    case Status.FAILED:
    case Status.COMPLETED:
    case Status.CANCELLED:
      return [`The run has ended as ${nameOf(Status, run.status)}. It will be read only if its host resumes it.`];
    default:
      return [usual];
  }
}
