// A channel's `post` will not do here: for it the status is the answer, while a model's body may come long after.
import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
import { request } from "../../channels/post.ts";

export const MAX_REPLY_BYTES = 1024 * 1024;

export interface Reply {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  /** Undefined: it is too large. */
  readonly body: string | undefined;
}

/** Posts JSON, and follows no redirect. An error may name the host. */
export async function exchange(
  url: string,
  key: string | undefined,
  json: string,
  signal: AbortSignal,
): Promise<Reply> {
  const headers = key === undefined ? undefined : { Authorization: `Bearer ${key}` };
  const response = await request({ url, headers, json }, signal);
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
