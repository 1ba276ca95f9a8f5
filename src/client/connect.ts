import { createConnectTransport } from "@connectrpc/connect-node";
import { type ClientOptions, interceptors } from "./interceptors.ts";
import { Turnbox } from "./turnbox.ts";

export const DEFAULT_URL = "http://127.0.0.1:7412";

export interface ConnectOptions extends ClientOptions {
  /** The server's HTTP port. */
  readonly url?: string | undefined;
}

/** A client for Node. The URL and the token default to `TURNBOX_URL` and `TURNBOX_TOKEN`. There is nothing to close. */
export function connect(options: ConnectOptions = {}): Turnbox {
  const {
    url = process.env.TURNBOX_URL || DEFAULT_URL,
    token = process.env.TURNBOX_TOKEN?.trim(),
    retryForMs,
  } = options;
  // Otherwise each call would fail with an error that looks like the network's, and be retried.
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) {
    throw new TypeError(`the server's URL must be an http or https URL, such as ${DEFAULT_URL}`);
  }
  // HTTP/1.1 has no GOAWAY, on which connect-node's HTTP/2 client is known to crash when idle.
  return new Turnbox(
    createConnectTransport({ baseUrl: url, httpVersion: "1.1", interceptors: interceptors({ token, retryForMs }) }),
  );
}
