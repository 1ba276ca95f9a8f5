import { randomBytes } from "node:crypto";
import { create, toBinary } from "@bufbuild/protobuf";
import { ConnectError } from "@connectrpc/connect";
import * as api from "../../client/index.ts";
import { CliError } from "../cli-error.ts";
import type { FleetFlags } from "../client-options.ts";
import { refusal } from "../explain.ts";
import type { Session } from "../session.ts";
import { note, print, styled } from "../terminal.ts";
import { count, kindOf } from "../wording.ts";
import { type Content, type ContentFlags, readContent } from "./content.ts";
import { listRuns } from "./list-runs.ts";
import { whenRead } from "./when-read.ts";

interface SendFlags extends FleetFlags, ContentFlags {
  readonly id?: string;
  readonly lineage?: string;
  readonly actor?: string;
  readonly create?: boolean;
}

type Send = (session: Session, run: string | undefined, text: string | undefined, flags: SendFlags) => Promise<void>;

const MAX_BATCH_ADMISSIONS = 1000;
/** A request may be 4 MiB. */
const MAX_BATCH_BYTES = 3 * 1024 * 1024;

export const steer: Send = sender(api.Kind.STEER);
export const followup: Send = sender(api.Kind.FOLLOWUP);
export const event: Send = sender(api.Kind.SYSTEM_EVENT);

function sender(kind: api.Kind): Send {
  return async (session, first, second, flags) => {
    const isToMany = flags.label !== undefined || flags.prefix !== undefined;
    if (isToMany && second !== undefined) throw runAndFilter();
    if (!isToMany && !first) throw new CliError("failed", "name a run, or choose many with --label or --prefix");
    const text = isToMany ? first : second;
    const notification = compose(kind, await readContent(kind, text, flags), flags);
    if (isToMany) await sendToMany(session, notification, flags, text);
    else await sendToOne(session, first as string, notification, flags);
  };
}

function runAndFilter(): CliError {
  return new CliError("failed", "give a run, or --label or --prefix, but not both");
}

function compose(kind: api.Kind, content: Content, { id, lineage, actor }: SendFlags): api.Notification {
  return create(api.NotificationSchema, {
    ...content,
    kind,
    // Short enough to type, and it need only be unique in its run.
    id: id ?? randomBytes(6).toString("hex"),
    targetLineageId: lineage,
    provenance: { sourceActor: actor || "cli" },
  });
}

async function sendToOne(
  session: Session,
  runId: string,
  notification: api.Notification,
  flags: SendFlags,
): Promise<void> {
  const run = flags.create
    ? undefined
    : await session.findRunIfAllowed(runId, "To send ahead of its start, add --create.");
  const receipt = await session.client.notifications.admit({ runId, notification }).catch(unsure(notification));
  const isJson = session.printedJson(api.AdmitResponseSchema, receipt);
  if (receipt.decision === api.Decision.REJECTED_FULL) throw queueFull(runId);
  if (!run && !flags.create)
    note(styled("yellow", `This token may not read runs, so "${runId}" was not checked to exist.`));
  if (isJson) return;

  const what = [`${kindOf(notification.kind)} `, styled("bold", notification.id)];
  if (receipt.duplicate) return print("Already sent ", ...what, ` to ${runId}. Nothing was added.`);
  const replaced = receipt.decision === api.Decision.COALESCED ? ", in place of the last with its key" : "";
  print("Sent ", ...what, ` to ${runId}${replaced}.`);
  for (const line of whenRead(notification, run, session.nowMs())) print(line);
}

async function sendToMany(
  session: Session,
  notification: api.Notification,
  flags: SendFlags,
  text: string | undefined,
): Promise<void> {
  const runIds = (await listRuns(session, flags)).flatMap(({ runId, closed }) => (closed ? [] : runId));
  if (runIds.length === 0) throw new CliError("notFound", "no open run matches", "`turnbox runs` lists them.");
  if (text !== undefined && runIds.includes(text)) throw runAndFilter();

  // Nothing is printed until all are sent, since a closed pipe would end the command halfway.
  const results: api.AdmitResult[] = [];
  for (const admissions of batches(runIds, notification)) {
    const reply = await session.client.notifications.admitBatch({ admissions }).catch(unsure(notification));
    results.push(...reply.results);
  }
  const failures: CliError[] = [];
  let duplicates = 0;
  for (const [index, result] of results.entries()) {
    const runId = runIds[index] as string;
    const failure = failureOf(runId, result);
    session.printedJson(api.AdmitResultSchema, result, { runId });
    if (failure) failures.push(failure);
    else if (result.outcome.case === "receipt" && result.outcome.value.duplicate) duplicates++;
  }
  if (!session.isJson) {
    const reached = `${failures.length > 0 ? `${runIds.length - failures.length} of ` : ""}${count(runIds.length, "run")}`;
    const known = duplicates > 0 ? `, of which ${duplicates} had it already` : "";
    print(`Sent ${kindOf(notification.kind)} `, styled("bold", notification.id), ` to ${reached}${known}.`);
  }
  const last = failures.pop();
  if (!last) return;
  for (const { message } of failures) note(`turnbox: ${message}`);
  last.advice.push(`Repeat the command with --id ${notification.id} to reach only the runs that were missed.`);
  throw last;
}

function* batches(runIds: readonly string[], notification: api.Notification): Generator<api.AdmitRequest[]> {
  const longestId = "\uffff".repeat(1024);
  const admission = (runId: string): api.AdmitRequest => create(api.AdmitRequestSchema, { runId, notification });
  const mostBytes = toBinary(api.AdmitRequestSchema, admission(longestId)).length;
  const size = Math.max(1, Math.min(MAX_BATCH_ADMISSIONS, Math.floor(MAX_BATCH_BYTES / mostBytes)));
  for (let start = 0; start < runIds.length; start += size) yield runIds.slice(start, start + size).map(admission);
}

function failureOf(runId: string, { outcome }: api.AdmitResult): CliError | undefined {
  if (outcome.case === "error") {
    const reason = api.ErrorReason[outcome.value.reason] as api.ErrorInfo["reason"];
    return refusal(reason, `${runId}: ${outcome.value.message}`);
  }
  return outcome.value?.decision === api.Decision.REJECTED_FULL ? queueFull(runId) : undefined;
}

function queueFull(runId: string): CliError {
  return new CliError(
    "queueFull",
    `the queue of "${runId}" is full, so nothing was stored`,
    "Try again once it has drained, or make room: see `turnbox pending` and `turnbox withdraw`.",
  );
}

/** A reply that was lost leaves it open whether the message was stored. */
function unsure({ id }: api.Notification): (error: unknown) => never {
  return (error) => {
    if (error instanceof ConnectError && (api.isTransient(error) || !api.errorInfo(error))) {
      note(`It may have been stored. To try again without sending it twice, add --id ${id}`);
    }
    throw error;
  };
}
