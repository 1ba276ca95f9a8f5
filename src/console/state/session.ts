import type { Interceptor } from "@connectrpc/connect";
import { createConnectTransport } from "@connectrpc/connect-web";
import { signal } from "@preact/signals";
import { errorInfo } from "../../client/errors.ts";
import { interceptors } from "../../client/interceptors.ts";
import { Turnbox } from "../../client/turnbox.ts";

/** Relative, for a proxy that serves the console under a path. */
const BASE_URL = new URL(".", location.href).href;
/** Two servers behind one proxy share an origin, and must not get each other's token. */
const TOKEN_KEY = `turnbox token ${BASE_URL}`;
/** Short, because a person is waiting and can try again. */
const RETRY_FOR_MS = 3000;
const CALL_TIMEOUT_MS = 60_000;

const storedToken = sessionStorage.getItem(TOKEN_KEY) ?? undefined;
let current = connect(storedToken);

export const hasToken = signal(storedToken !== undefined);
export const needsToken = signal(false);

export function client(): Turnbox {
  return current;
}

/** Keeps the token if the server knows it, and throws if not. */
export async function tryToken(token: string): Promise<undefined> {
  const candidate = connect(token);
  await candidate.runs.listRuns({ limit: 1 }).catch((error: unknown) => {
    if (errorInfo(error)?.reason !== "ACCESS_DENIED") throw error;
  });
  sessionStorage.setItem(TOKEN_KEY, token);
  current = candidate;
  hasToken.value = true;
  needsToken.value = false;
}

/** The reload also drops all that the token was shown. */
export function forgetToken(): void {
  sessionStorage.removeItem(TOKEN_KEY);
  location.reload();
}

export function askForTokenIfRefused(error: unknown): void {
  if (errorInfo(error)?.reason !== "TOKEN_INVALID") return;
  sessionStorage.removeItem(TOKEN_KEY);
  needsToken.value = true;
}

function connect(token: string | undefined): Turnbox {
  const timeOut: Interceptor = (next) => (request) =>
    request.stream
      ? next(request)
      : next({ ...request, signal: AbortSignal.any([request.signal, AbortSignal.timeout(CALL_TIMEOUT_MS)]) });
  return new Turnbox(
    createConnectTransport({
      baseUrl: BASE_URL,
      useBinaryFormat: true,
      interceptors: [timeOut, ...interceptors({ token, retryForMs: RETRY_FOR_MS })],
    }),
  );
}
