// node:http rather than fetch, which refuses some ports and any URL with a password. Its default agent keeps
// connections alive, and it follows no redirect.
import { type IncomingMessage, request as requestHttp } from "node:http";
import { request as requestHttps } from "node:https";
import type { SendFailure, SendOutcome } from "../core/alerts/outbox.ts";
import type { SendOptions } from "../paging/channel.ts";

const MAX_ANSWER_BYTES = 64 * 1024;
/** The status is the answer. A body that drags on after it is not waited for. */
const MAX_ANSWER_WAIT_MS = 1000;

type Headers = Readonly<Record<string, string>>;

export interface Post {
  readonly url: string;
  /** From the config. */
  readonly headers?: Headers;
  /** These win over `headers`, in any letter case. */
  readonly ownHeaders?: Headers;
  /** Undefined: a GET, for the health ping. */
  readonly json: string | undefined;
  /** A vendor's own reading of an answer. The body goes no further than this. */
  readonly interpret?: (outcome: SendOutcome, body: string, status: number) => SendOutcome;
}

/** Makes one try. Errors are dropped unread, since they name the host. */
export async function post(what: Post, { nowMs, signal }: SendOptions): Promise<SendOutcome> {
  const response = await request(what, signal).catch(() => undefined);
  if (!response) return unanswered(signal);
  const status = response.statusCode as number;
  const outcome: SendOutcome = status >= 200 && status < 300 ? { accepted: true } : rejection(response, nowMs);
  const body = await readBody(response);
  return what.interpret?.(outcome, body, status) ?? outcome;
}

export function unanswered(signal: AbortSignal): SendFailure {
  return { accepted: false, code: signal.aborted ? "sink_timeout" : "sink_unreachable" };
}

/** Adds an API's path to a server's address, unless it is there already. */
export function withPath(address: string, path: string): string {
  const url = new URL(address);
  const base = url.pathname.replace(/\/$/, "");
  url.pathname = base.endsWith(path) ? base : base + path;
  return url.href;
}

/** Resolves with the answer's head, and leaves its body to the caller. An error may name the host. */
export function request({ url, headers, ownHeaders, json }: Post, signal: AbortSignal): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const target = new URL(url);
    const send = target.protocol === "https:" ? requestHttps : requestHttp;
    // Of two names that differ only in case, the later one is sent.
    const layers = [{ "Content-Type": "application/json", "User-Agent": "turnbox" }, headers, ownHeaders];
    const entries = layers.flatMap((layer) => Object.entries(layer ?? {}));
    const byName = new Map(entries.map((entry) => [entry[0].toLowerCase(), entry]));
    send(
      target,
      { method: json === undefined ? "GET" : "POST", headers: Object.fromEntries(byName.values()), signal },
      resolve,
    )
      .on("error", reject)
      .on("close", reject)
      .end(json && Buffer.from(json));
  });
}

function rejection({ statusCode: status, headers }: IncomingMessage, nowMs: number): SendFailure {
  const failure = { accepted: false, code: "sink_rejected", status } as const;
  const asked = headers["retry-after"];
  if (asked === undefined || (status !== 429 && status !== 503)) return failure;
  const retryAfterMs = /^\d+(\.\d+)?$/.test(asked) ? Math.ceil(Number(asked) * 1000) : Date.parse(asked) - nowMs;
  return retryAfterMs > 0 ? { ...failure, retryAfterMs } : failure;
}

/** As much of the body as comes promptly. Reading it to its end frees the connection for the next send. */
function readBody(response: IncomingMessage): Promise<string> {
  return new Promise((resolve) => {
    const chunks: Buffer[] = [];
    let sizeBytes = 0;
    const timer = setTimeout(() => response.destroy(), MAX_ANSWER_WAIT_MS);
    response.on("data", (chunk: Buffer) => {
      sizeBytes += chunk.length;
      if (sizeBytes > MAX_ANSWER_BYTES) response.destroy();
      else chunks.push(chunk);
    });
    response.on("close", () => {
      clearTimeout(timer);
      resolve(Buffer.concat(chunks).toString());
    });
  });
}
