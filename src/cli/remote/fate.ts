import {
  Fate,
  type GetNotificationResponse,
  GetNotificationResponseSchema,
  WithdrawResponseSchema,
} from "../../client/index.ts";
import { CliError } from "../cli-error.ts";
import type { Session } from "../session.ts";
import { print, type Span, styled } from "../terminal.ts";
import { contentOf, kindOf, nameOf } from "../wording.ts";

export async function withdraw(session: Session, runId: string, notificationId: string): Promise<void> {
  const reply = await session.client.notifications.withdraw({ runId, notificationId });
  const isJson = session.printedJson(WithdrawResponseSchema, reply);
  if (reply.fate !== Fate.WITHDRAWN) {
    const advice = reply.fate === Fate.DELIVERED ? ["To take it back, send a steer that says so."] : [];
    throw new CliError("notDone", `too late: ${notificationId} is already ${nameOf(Fate, reply.fate)}`, ...advice);
  }
  if (!isJson) print(`Withdrew ${notificationId}. It will not be read.`);
}

export async function fate(session: Session, runId: string, notificationId: string): Promise<void> {
  const reply = await session.client.notifications.getNotification({ runId, notificationId });
  const { notification } = reply;
  if (session.printedJson(GetNotificationResponseSchema, reply) || !notification) return;
  const { printFields } = await import("../layout.ts");
  printFields([
    ["Fate", wordFate(reply)],
    ["Kind", kindOf(notification.kind)],
    ["Lineage", notification.targetLineageId === runId ? "" : notification.targetLineageId],
    ["From", notification.provenance?.sourceActor ?? ""],
    ["Key", notification.coalescingKey ?? ""],
    ["Text", contentOf(notification)],
  ]);
}

function wordFate({ fate, boundary, replacedBy, reason }: GetNotificationResponse): Span {
  const name = nameOf(Fate, fate);
  if (fate === Fate.DELIVERED) return styled("green", `delivered at boundary ${boundary}`);
  if (fate === Fate.REPLACED) return `replaced by ${replacedBy}`;
  return styled(fate === Fate.UNDELIVERED ? "red" : undefined, reason && reason !== name ? `${name}: ${reason}` : name);
}
