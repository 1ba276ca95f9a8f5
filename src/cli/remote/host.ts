import { CloseRunResponseSchema, DrainResponseSchema } from "../../client/index.ts";
import { CliError } from "../cli-error.ts";
import { readDuration } from "../read-duration.ts";
import type { Session } from "../session.ts";
import { note, print, styled } from "../terminal.ts";
import { contentOf, count, kindOf } from "../wording.ts";

interface DrainFlags {
  readonly idle?: boolean;
  readonly wait?: string;
  readonly cutoff?: number;
  readonly lineage?: string;
}

const MAX_WAIT_MS = 600_000;

/** Stdout is empty when nothing is due, so that a script can test it. */
export async function drain(session: Session, runId: string, boundary: string, flags: DrainFlags): Promise<void> {
  const waitMs = flags.wait === undefined ? 0 : await readDuration(flags.wait, "--wait");
  if (waitMs > MAX_WAIT_MS) throw new CliError("failed", "--wait must be 10m at most");
  const reply = await session.client.notifications.drain({
    runId,
    boundary,
    waitMs,
    wouldIdle: flags.idle,
    targetLineageId: flags.lineage,
    cutoffSeq: flags.cutoff === undefined ? undefined : BigInt(flags.cutoff),
  });
  if (session.printedJson(DrainResponseSchema, reply)) return;
  if (reply.duplicate) note(styled("yellow", `${boundary} was drained before. This is what it was handed then.`));
  if (reply.notifications.length === 0) {
    if (process.stdout.isTTY) note(`Nothing is due${reply.pendingCount > 0 ? `; ${reply.pendingCount} pending` : ""}.`);
    return;
  }
  const { printHanging } = await import("../layout.ts");
  for (const each of reply.notifications) printHanging([styled("cyan", `${kindOf(each.kind)}: `)], contentOf(each));
}

export async function close(session: Session, runId: string, { force }: { force?: boolean }): Promise<void> {
  await session.findRun(runId);
  const reply = await session.client.runs.closeRun({ runId, force });
  const isJson = session.printedJson(CloseRunResponseSchema, reply);
  if (!reply.closed) {
    throw new CliError(
      "notDone",
      `"${runId}" stays open, because a steer or follow-up is pending`,
      "Drain it and close it again, or add --force to leave them undelivered.",
    );
  }
  if (isJson) return;
  const { undelivered } = reply;
  print(`Closed ${runId}.`);
  if (undelivered.length > 0)
    print(`${count(undelivered.length, "message")} left undelivered: ${undelivered.join(", ")}`);
}
