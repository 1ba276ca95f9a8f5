import { Code, ConnectError } from "@connectrpc/connect";
import { ErrorInfoSchema } from "../../gen/ts/google/rpc/error_details_pb.ts";
import type { ErrorReason } from "./api.ts";

export interface ErrorInfo {
  readonly reason: keyof typeof ErrorReason;
  /** The field at fault. */
  readonly path: string | undefined;
  readonly notificationId: string | undefined;
}

/** Why the server refused a call. Undefined for an error that did not come from turnbox, such as a lost connection. */
export function errorInfo(error: unknown): ErrorInfo | undefined {
  const details = ConnectError.from(error).findDetails(ErrorInfoSchema);
  const info = details.find(({ domain }) => domain === "turnbox");
  return (
    info && {
      reason: info.reason as ErrorInfo["reason"],
      path: info.metadata.path,
      notificationId: info.metadata.notification_id,
    }
  );
}

/** Faults of the network that connect-node reports as Internal. */
const NETWORK_FAULTS = ["EPIPE", "ECONNABORTED", "EHOSTUNREACH", "EHOSTDOWN", "ENETUNREACH", "ENETDOWN"];

/** Whether the same call may succeed later: the server is away, stopping or busy. */
export function isTransient(error: unknown): boolean {
  // A browser's fetch fails with a bare TypeError, which interceptors see before it is wrapped.
  if (!(error instanceof ConnectError)) return error instanceof TypeError;
  const reason = errorInfo(error)?.reason;
  const { code, rawMessage, cause } = error;
  if (reason) return code === Code.Unavailable || reason === "OVERLOADED";
  if (NETWORK_FAULTS.includes((cause as { code?: string } | undefined)?.code ?? "")) return true;
  // These are how transports report a connection that broke, at the start of a reply or in the middle of one.
  const isCutOff = /^protocol error: (missing EndStreamResponse|incomplete envelope|promised)/.test(rawMessage);
  return isCutOff || code === Code.Unavailable || code === Code.Aborted || code === Code.Unknown;
}

/** The run's queue stayed full. Nothing was stored, and the same notification may be sent again. */
export class QueueFullError extends Error {
  override readonly name = "QueueFullError";
  readonly runId: string;
  readonly notificationId: string;

  constructor(runId: string, notificationId: string) {
    super(`the queue of run ${runId} is full, so notification ${notificationId} was not admitted`);
    this.runId = runId;
    this.notificationId = notificationId;
  }
}
