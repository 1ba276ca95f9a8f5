import type { Head } from "./journal.ts";

/** A head as either store keeps it. SQLite has no booleans. */
export type HeadRow = [
  key: number,
  revision: number,
  seq: number,
  policyStamp: string,
  dueMs: number | null,
  importing: boolean | number,
  waivedThroughMs: number | null,
];

export function toHead([key, revision, seq, policyStamp, dueMs, importing, waivedThroughMs]: HeadRow): Head {
  return {
    key,
    revision,
    seq,
    policyStamp,
    dueMs: dueMs ?? undefined,
    importing: Boolean(importing),
    waivedThroughMs: waivedThroughMs ?? undefined,
  };
}

export function toHeadRow({ key, revision, seq, policyStamp, dueMs, importing, waivedThroughMs }: Head): HeadRow {
  return [key, revision, seq, policyStamp, dueMs ?? null, Number(importing), waivedThroughMs ?? null];
}
