import type { MessageInitShape as Init } from "@bufbuild/protobuf";
import { Kind, type SteerItemSchema, ThinkingLevel } from "../../client/index.ts";
import { CliError } from "../cli-error.ts";
import { valueNamed } from "../wording.ts";

export interface ContentFlags {
  readonly seat?: string;
  readonly thinking?: string;
  readonly tools?: string;
  readonly key?: string;
  readonly as?: "json" | "text";
}

export interface Content {
  readonly item?: Init<typeof SteerItemSchema>;
  readonly payloadJson?: string;
  readonly coalescingKey?: string | undefined;
}

const MAX_TEXT_BYTES = 1024 * 1024;

/** What a message is to say, from its argument, standard input or flags. */
export async function readContent(kind: Kind, argument: string | undefined, flags: ContentFlags): Promise<Content> {
  const item = settingIn(flags);
  if (item && argument !== undefined) throw new CliError("failed", "give text or a setting, and send the other next");
  if (item) return { item };

  const text = argument === undefined || argument === "-" ? await readInput(argument === "-") : argument;
  if (text.trim() === "") throw noText();
  if (Buffer.byteLength(text) > MAX_TEXT_BYTES) throw new CliError("failed", "the text is longer than 1 MiB");
  if (kind === Kind.SYSTEM_EVENT) return { payloadJson: payloadOf(text, flags.as), coalescingKey: flags.key };
  return { item: { value: { case: "message", value: { body: text } } } };
}

function settingIn({ seat, thinking, tools }: ContentFlags): Content["item"] {
  if (seat) return { value: { case: "seat", value: { seat } } };
  if (thinking) return { value: { case: "thinking", value: { level: valueNamed(ThinkingLevel, thinking) } } };
  if (tools) return { value: { case: "tools", value: { toolNames: tools.split(",").map((name) => name.trim()) } } };
  return undefined;
}

async function readInput(isAskedFor: boolean): Promise<string> {
  if (process.stdin.isTTY && !isAskedFor) throw noText();
  const { readText } = await import("../read-text.ts");
  return readText(process.stdin, "standard input");
}

function noText(): CliError {
  return new CliError("failed", "there is no text to send", "Give it in quotes after the run, or on standard input.");
}

/** JSON is passed on as it was written, so that its numbers keep every digit. */
function payloadOf(text: string, format: ContentFlags["as"]): string {
  if (format === "text" || (format === undefined && !text.trimStart().startsWith("{"))) return JSON.stringify(text);
  try {
    JSON.parse(text);
  } catch (error) {
    throw new CliError(
      "failed",
      `the event is not JSON: ${(error as Error).message}`,
      "To send it as text, add --as text.",
    );
  }
  return text;
}
