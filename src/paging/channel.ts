import type { NoticeKind, SendOutcome } from "../core/alerts/outbox.ts";
import type { Alert } from "../core/own-records.ts";
import type { ChannelTraits } from "../core/policy.ts";
import type { Labels } from "../core/run/labels.ts";

/** One thing to tell a channel about one alert. */
export interface Notice {
  /** A refresh repeats a firing alert, and goes only to a channel with `refreshMs`. */
  readonly kind: NoticeKind;
  /** The same on every try: the alert's id, followed by `:resolved` or `:reminder:<n>` for those. */
  readonly key: string;
  readonly alert: Alert;
  /** The run's labels, by which people know it. */
  readonly labels: Labels;
  /** What the host last said of its status, while the condition is open. Empty: nothing. */
  readonly detail: string;
  /** Set on a resolve notice, and on a page whose condition closed before it could be sent. */
  readonly clearedAtMs: number | undefined;
  /** When this channel accepted the page. Unset on the page itself. */
  readonly pagedAtMs?: number | undefined;
  /** The run in the console, if `http.publicUrl` is set. */
  readonly link: string | undefined;
}

export type Notices = readonly [Notice, ...Notice[]];

export interface SendOptions {
  readonly nowMs: number;
  /** Aborts when `timeoutMs` is up or the server stops. The send then ends at once, as `sink_timeout`. */
  readonly signal: AbortSignal;
}

/** A place that pages go. It makes one try and says how it went: retries, holds and records are the outbox's. */
export interface Channel extends ChannelTraits {
  readonly type: string;
  readonly timeoutMs: number;
  /**
   * A channel with `groupWaitMs` gets many notices, most urgent first, and makes one message. Any other gets one.
   * It never throws, and its outcome holds no text, so no URL, header or response body can leak through it.
   */
  send(notices: Notices, options: SendOptions): Promise<SendOutcome>;
}
