/** A reply may hold an entry three times over: as text, as a decoded record and as an item. This keeps it under 4 MiB. */
export const PAGE_BYTES = 1.25 * 1024 * 1024;

/** The most entries that one load folds, so that a long replay takes turns with other runs. */
export const TAIL_ROWS = 2000;

/** The most entries that one filtered read looks at. */
export const SCAN_ROWS = 20_000;

/** Takes rows until `limit` or `PAGE_BYTES` is reached, and at least one. It reads one row more, to tell if there is. */
export function takePage<Row>(
  source: Iterable<Row>,
  limit: number,
  bytesOf: (row: Row) => number,
): { rows: Row[]; hasMore: boolean } {
  const rows: Row[] = [];
  let bytes = 0;
  for (const row of source) {
    bytes += bytesOf(row);
    if (rows.length === limit || (rows.length > 0 && bytes > PAGE_BYTES)) return { rows, hasMore: true };
    rows.push(row);
  }
  return { rows, hasMore: false };
}
