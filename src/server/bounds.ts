/** The default of gRPC clients. */
export const MAX_REQUEST_BYTES = 4 * 1024 * 1024;

/** An HTTP/2 connection refuses new streams past this, queued output included, so it is well above a few replies. */
export const MAX_SESSION_MEMORY_MB = 256;

/** A peer that has vanished would otherwise keep its place for a stream or a waiting drain. */
export const KEEP_ALIVE_PING_MS = 60_000;
