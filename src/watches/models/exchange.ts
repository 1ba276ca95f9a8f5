// A channel's `post` will not do here: for it the status is the answer, while a model's body may come long after.
import { type IncomingHttpHeaders, type IncomingMessage, request as requestHttp } from "node:http";
import { request as requestHttps } from "node:https";

export const MAX_REPLY_BYTES = 1024 * 1024;

export interface Reply {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  /** Undefined: it is too large. */
  readonly body: string | undefined;
}

/** Posts JSON, and follows no redirect. An error may name the host. */
export async function exchange(url: URL, key: string | undefined, json: string, signal: AbortSignal): Promise<Reply> {
  signal.throwIfAborted();
  const send = url.protocol === "https:" ? requestHttps : requestHttp;
  const authorization = key === undefined ? {} : { Authorization: `Bearer ${key}` };
  const headers = { "Content-Type": "application/json", "User-Agent": "turnbox", ...authorization };
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    send(url, { method: "POST", headers, signal }, resolve).on("error", reject).on("close", reject).end(json);
  });
  return { status: response.statusCode as number, headers: response.headers, body: await readBody(response) };
}

async function readBody(response: IncomingMessage): Promise<string | undefined> {
  const chunks: Buffer[] = [];
  let sizeBytes = 0;
  for await (const chunk of response) {
    sizeBytes += chunk.length;
    if (sizeBytes > MAX_REPLY_BYTES) return undefined;
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}
