import { clone, type DescMethod, isMessage, type Message } from "@bufbuild/protobuf";
import { MethodOptions_IdempotencyLevel } from "@bufbuild/protobuf/wkt";
import type { Interceptor } from "@connectrpc/connect";
import { AppendRequestSchema, ReportStatusRequestSchema } from "./api.ts";
import { backOff } from "./backoff.ts";
import { isTransient } from "./errors.ts";

export interface ClientOptions {
  /** Sent as a bearer token. */
  readonly token?: string | undefined;
  /** How long a call is retried while the server is away or busy. Default: 30 s. */
  readonly retryForMs?: number | undefined;
}

const DEFAULT_RETRY_FOR_MS = 30_000;

/** What a transport needs for turnbox: the token, and retries of the calls that are safe to repeat. */
export function interceptors({ token, retryForMs = DEFAULT_RETRY_FOR_MS }: ClientOptions): Interceptor[] {
  // A header that cannot hold it would throw an error that quotes it.
  if (token && !/^[!-~]+$/.test(token)) throw new TypeError("the token must be ASCII without spaces or line breaks");
  const authorize: Interceptor = (next) => (request) => {
    if (token) request.header.set("authorization", `Bearer ${token}`);
    return next(request);
  };
  const retry: Interceptor = (next) => async (request) => {
    const message = request.stream ? undefined : repeatable(request.method, request.message);
    if (request.stream || !message) return next(request);
    let giveUpAtMs: number | undefined;
    for (let failures = 0; ; failures++) {
      try {
        return await next({ ...request, message });
      } catch (error) {
        // Counted from the first failure, so that a drain that had been waiting for minutes still gets all of it.
        giveUpAtMs ??= Date.now() + retryForMs;
        if (!isTransient(error) || Date.now() >= giveUpAtMs) throw error;
        await backOff(failures, request.signal, giveUpAtMs - Date.now());
      }
    }
  };
  return [authorize, retry];
}

/** The request in a form that is safe to send twice. Undefined: there is none. */
function repeatable(method: DescMethod, request: Message): Message | undefined {
  if (isMessage(request, AppendRequestSchema)) {
    const copy = clone(AppendRequestSchema, request);
    for (const entry of copy.entries) entry.sourceSeq ??= random53Bits();
    return copy;
  }
  if (isMessage(request, ReportStatusRequestSchema)) {
    const copy = clone(ReportStatusRequestSchema, request);
    copy.reportId ||= randomId();
    return copy;
  }
  return method.idempotency === MethodOptions_IdempotencyLevel.IDEMPOTENCY_UNKNOWN ? undefined : request;
}

/** `crypto.randomUUID` is missing from a browser page that is not on HTTPS or localhost. */
export function randomId(): string {
  return Array.from(crypto.getRandomValues(new Uint8Array(12)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

function random53Bits(): bigint {
  return (crypto.getRandomValues(new BigUint64Array(1))[0] as bigint) >> 11n;
}
