import type { SendOutcome } from "../core/alerts/outbox.ts";
import type { Clock } from "../runs/clock.ts";
import type { Channel, Notices } from "./channel.ts";

/** One try, cut off at the channel's timeout or when `stop` aborts. */
export async function tryChannel(
  channel: Channel,
  notices: Notices,
  clock: Clock,
  stop?: AbortSignal,
): Promise<SendOutcome> {
  const limit = new AbortController();
  const abort = (): void => limit.abort();
  const cancel = clock.after(channel.timeoutMs, abort);
  stop?.addEventListener("abort", abort);
  try {
    return await channel.send(notices, { nowMs: clock.nowMs(), signal: limit.signal });
  } catch {
    // What a channel throws may hold its URL, so it goes no further.
    return { accepted: false, code: "sink_unreachable" };
  } finally {
    cancel();
    stop?.removeEventListener("abort", abort);
  }
}
