import { z } from "zod";
import type { SendOutcome } from "../core/alerts/outbox.ts";
import { parseJson } from "../core/json.ts";
import { post, withPath } from "./post.ts";
import { type Sender, waitOn429 } from "./sender.ts";
import { filled, forPeople, httpUrl, wholeNumber } from "./settings.ts";
import { joinLines, type Line, plainText, type Room, type Span, textOf } from "./wording/text.ts";
import { wordMessage } from "./wording/word-message.ts";

/** Bot API, "sendMessage". */
const MAX_TEXT_UNITS = 4096;
/** Telegram ignores any more than these (python-telegram-bot, MAX_MESSAGE_ENTITIES). */
const MAX_ENTITIES = 100;

/** Even in plain text, Telegram makes links of mentions, commands, tags and domains, unless they are marked as code. */
const WOULD_LINK = /[@#$]|(?<![\p{L}\p{N}])\/|[\p{L}\p{N}]\.[\p{L}\p{N}]/u;

const ROOM: Room = {
  limit: MAX_TEXT_UNITS,
  // An entity takes at least its share of the text, so the one limit keeps the other.
  sizeOf: (span) => Math.max(textOf(span).length, isCode(span) ? MAX_TEXT_UNITS / MAX_ENTITIES : 0),
};

const BAD_CHAT = "must be a chat's number, or a channel's @name";
const answer = z.object({
  ok: z.boolean(),
  parameters: z.object({ retry_after: z.number().positive().optional() }).optional(),
});

export const telegramConfig = z.strictObject({
  type: z.literal("telegram"),
  token: filled.regex(/^\d+:[\w-]+$/, "must be a bot's token: digits, a colon, then letters and digits"),
  chatId: z.union(
    [
      z.int(),
      z
        .string()
        .trim()
        .regex(/^(-?\d+|@\w+)$/, BAD_CHAT),
    ],
    BAD_CHAT,
  ),
  threadId: wholeNumber(1, Number.MAX_SAFE_INTEGER, "must be a topic's number").optional(),
  url: httpUrl.default("https://api.telegram.org"),
  ...forPeople,
});

export function telegram({ token, chatId, threadId, url }: z.output<typeof telegramConfig>): Sender {
  return {
    send(notices, options) {
      const { title, body } = wordMessage(notices, options.nowMs, ROOM);
      const json = JSON.stringify({
        chat_id: chatId,
        message_thread_id: threadId,
        text: plainText(title, ...body),
        entities: codeEntities(joinLines([title, ...body])),
        link_preview_options: { is_disabled: true },
      });
      return post({ url: withPath(url, `/bot${token}/sendMessage`), json, interpret }, options);
    },
  };
}

function interpret(outcome: SendOutcome, body: string, status: number): SendOutcome {
  const { data } = answer.safeParse(parseJson(body));
  if (outcome.accepted && !data?.ok) return { accepted: false, code: "sink_rejected", status };
  const waitSeconds = data?.parameters?.retry_after;
  return waitOn429(waitSeconds && waitSeconds * 1000, outcome);
}

function isCode(span: Span): boolean {
  return typeof span !== "string" && "quoted" in span && WOULD_LINK.test(span.quoted);
}

function codeEntities(spans: Line): object[] {
  const entities: object[] = [];
  let offset = 0;
  for (const span of spans) {
    const { length } = textOf(span);
    if (isCode(span)) entities.push({ type: "code", offset, length });
    offset += length;
  }
  return entities;
}
