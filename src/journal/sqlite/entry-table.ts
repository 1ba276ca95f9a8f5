import type { Database, Statement } from "better-sqlite3";
import { type Entry, entryBytes, type Identity } from "../../core/entry.ts";
import { SCAN_ROWS, takePage } from "../bounds.ts";
import { identityHash } from "../identity-hash.ts";
import type { EntryPage, ReadQuery } from "../journal.ts";

type Row = [number, string, number | null, number, string, string, string];

const COLUMNS = "seq, source_id, source_seq, emitted_at_ms, event_type, payload_json, meta_json";

export class EntryTable {
  readonly #insert: Statement;
  readonly #byIdentity: Statement<unknown[], Row>;
  readonly #after: Statement<unknown[], Row>;
  readonly #ofTypes: Statement<unknown[], Row>;
  readonly #scanEnd: Statement<unknown[], number>;

  constructor(db: Database) {
    const select = (where: string): Statement<unknown[], Row> =>
      db.prepare<unknown[], Row>(`SELECT ${COLUMNS} FROM entries WHERE run = ? AND ${where}`).raw();
    this.#insert = db.prepare(
      `INSERT INTO entries (run, identity_hash, ${COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`,
    );
    this.#byIdentity = select("identity_hash = ? AND source_id = ? AND source_seq = ?");
    this.#after = select("seq > ? ORDER BY seq");
    this.#ofTypes = select("seq > ? AND seq <= ? AND event_type IN (SELECT value FROM json_each(?)) ORDER BY seq");
    this.#scanEnd = db
      .prepare<unknown[], number>("SELECT seq FROM entries WHERE run = ? AND seq > ? ORDER BY seq LIMIT 1 OFFSET ?")
      .pluck();
  }

  insert(run: number, entries: readonly Entry[]): void {
    for (const { seq, sourceId, sourceSeq, emittedAtMs, eventType, payloadJson, metaJson } of entries) {
      const hash = sourceSeq === undefined ? null : identityHash({ sourceId, sourceSeq });
      this.#insert.run(run, hash, seq, sourceId, sourceSeq, emittedAtMs, eventType, payloadJson, metaJson);
    }
  }

  find(run: number, identities: readonly Identity[]): Entry[] {
    const found: Entry[] = [];
    for (const identity of identities) {
      const row = this.#byIdentity.get(run, identityHash(identity), identity.sourceId, identity.sourceSeq);
      if (row) found.push(toEntry(row));
    }
    return found;
  }

  read(run: number, { afterSeq, limit, eventTypes }: Omit<ReadQuery, "runId">, maxBytes?: number): EntryPage {
    const scanEnd = eventTypes && this.#scanEnd.get(run, afterSeq, SCAN_ROWS);
    const rows = eventTypes
      ? this.#ofTypes.iterate(run, afterSeq, scanEnd ?? Number.MAX_SAFE_INTEGER, JSON.stringify(eventTypes))
      : this.#after.iterate(run, afterSeq);
    const { rows: entries, hasMore } = takePage(toEntries(rows), limit, entryBytes, maxBytes);
    if (!hasMore && scanEnd !== undefined) return { entries, hasMore: true, nextAfterSeq: scanEnd };
    return { entries, hasMore, nextAfterSeq: entries.at(-1)?.seq ?? afterSeq };
  }
}

function toEntry([seq, sourceId, sourceSeq, emittedAtMs, eventType, payloadJson, metaJson]: Row): Entry {
  return { sourceId, sourceSeq: sourceSeq ?? undefined, eventType, payloadJson, seq, emittedAtMs, metaJson };
}

function* toEntries(rows: Iterable<Row>): Generator<Entry> {
  for (const row of rows) yield toEntry(row);
}
