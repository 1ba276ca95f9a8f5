// Date.parse finds a date in nearly anything, such as "build 7", and reads one without a zone in the server's own.
const YEAR = /\b\d{4}\b/;
const ZONE = /(\dZ|\b(UTC?|GMT|Z|[ECMP][SD]T)|:\d\d(\.\d+)? ?((GMT|UTC) ?)?[+-]\d\d(:?\d\d)?)( \(.*\))?$/i;

/** Reads an ISO 8601 or RFC 822 date. One without a zone is in UTC. */
export function readDate(written: string | null | undefined): number | undefined {
  const text = written?.trim() ?? "";
  if (text.length > 80 || !YEAR.test(text)) return undefined;
  const dateMs = Date.parse(ZONE.test(text) ? text : text + (/\dT\d/i.test(text) ? "Z" : " UTC"));
  return Number.isNaN(dateMs) ? undefined : dateMs;
}
