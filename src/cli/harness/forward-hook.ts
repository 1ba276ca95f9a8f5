import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { addAbortSignal } from "node:stream";
import { buffer, text } from "node:stream/consumers";
import { isObject, parseJson } from "../../core/json.ts";
import { note } from "../terminal.ts";
import { awayMsOf, type HookOptions, hookUrl, PATIENCE_MS } from "./hook-options.ts";

const MAX_QUOTED_UNITS = 200;

/** Never fails: with no output and exit code 0, a harness goes on as if there were no hook. */
export async function forwardHook(harness: string, options: HookOptions): Promise<void> {
  try {
    const url = hookUrl(harness, options);
    const event = await buffer(addAbortSignal(AbortSignal.timeout(PATIENCE_MS), process.stdin));
    const awayMs = await awayMsOf(options);
    const isHeld = awayMs > 0 && isStop(event);
    process.stdout.write(await post(url, event, AbortSignal.timeout(PATIENCE_MS + (isHeld ? awayMs : 0))));
  } catch (error) {
    const { name, message, code } = error as NodeJS.ErrnoException;
    note(`turnbox: the hook was skipped: ${name === "AbortError" ? "it took too long" : message || code}`);
  }
}

function isStop(event: Buffer): boolean {
  const input = parseJson(event.toString());
  return isObject(input) && input.hook_event_name === "Stop";
}

async function post(url: URL, event: Buffer, signal: AbortSignal): Promise<string> {
  const { request } = url.protocol === "https:" ? await import("node:https") : await import("node:http");
  const token = process.env.TURNBOX_TOKEN?.trim();
  const headers = { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) };
  const sent = request(url, { method: "POST", headers, signal });
  // A server that refuses a large event may hang up while it is still being sent.
  sent.on("error", () => {}).end(event);
  try {
    const [response] = (await once(sent, "response")) as [IncomingMessage];
    const reply = await text(response);
    if (response.statusCode === 200 && isObject(parseJson(reply))) return reply;
    throw new Error(`${url.origin} answered ${response.statusCode}: ${reply.trim().slice(0, MAX_QUOTED_UNITS)}`);
  } finally {
    sent.destroy();
  }
}
