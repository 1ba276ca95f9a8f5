import type { Database, Statement } from "better-sqlite3";
import { TurnboxError } from "../../core/errors.ts";
import { parseJson } from "../../core/json.ts";
import type { Head } from "../journal.ts";
import { type HeadRow, toHead, toHeadRow } from "../rows.ts";

/** Entries' ids, and at the same positions the keys that the indexes will have for them. */
export interface Places {
  readonly ids: number[];
  readonly seqs: number[];
  /** `NO_HASH` for an entry without an identity. Plain numbers are searched many times faster than objects. */
  readonly hashes: number[];
}

export const NO_HASH = -1;

/** A run as its latest commit left it, with the entries that no index has yet. */
export interface RecentRun {
  readonly runId: string;
  readonly head: Head;
  readonly policyLoadedAtMs: number;
  readonly summaryJson: string;
  readonly places: Places;
}

/** Part of the file's format. */
type Stored = [
  runId: string,
  head: HeadRow,
  policyLoadedAtMs: number,
  summaryJson: string,
  ids: number[],
  seqs: number[],
  hashes: number[],
];

/** More would make filing cheaper for each entry, but a longer pause. */
const MAX_ENTRIES = 8192;
const MAX_BYTES = 4 * 1024 * 1024;

/**
 * The commits that are durable but not yet filed. Updating a run's row and two indexes would dirty three scattered pages
 * for each entry, so a commit appends one row here, and thousands are filed at once. Until then each process finds them
 * through this copy in memory, which it brings up to date at the start of every transaction.
 */
export class RecentCommits {
  readonly #lastId: Statement<[], number>;
  readonly #from: Statement<[number], [number, string]>;
  readonly #insert: Statement<[number, string]>;
  readonly #delete: Statement<[]>;
  readonly #runs = new Map<string, RecentRun>();
  #unsaved: Stored[] = [];
  /** Ids only rise, and the table is never empty. So if this row has gone, all that was in memory has been filed. */
  #seenId = 0;
  #entries = 0;
  #bytes = 0;

  constructor(db: Database) {
    this.#lastId = db.prepare<[], number>("SELECT max(id) FROM recent_commits").pluck();
    this.#from = db.prepare<[number], [number, string]>("SELECT * FROM recent_commits WHERE id >= ? ORDER BY id").raw();
    this.#insert = db.prepare("INSERT INTO recent_commits VALUES (?, ?)");
    this.#delete = db.prepare("DELETE FROM recent_commits");
  }

  get runs(): ReadonlyMap<string, RecentRun> {
    return this.#runs;
  }

  get isFull(): boolean {
    return this.#entries >= MAX_ENTRIES || this.#bytes >= MAX_BYTES;
  }

  catchUp(): void {
    if (this.#lastId.get() === this.#seenId) return;
    const rows = this.#from.all(this.#seenId);
    if (rows[0]?.[0] === this.#seenId) rows.shift();
    else this.forget();
    for (const [id, json] of rows) {
      const runs = parseJson(json);
      if (!Array.isArray(runs)) throw new TurnboxError("journal_corrupt", `row ${id} of recent_commits cannot be read`);
      for (const stored of runs) this.#note(fromStored(stored));
      this.#seenId = id;
      this.#bytes += json.length;
    }
  }

  /** Takes effect in memory at once, so that the next write of the same commit sees it. */
  add(run: RecentRun): void {
    // What a row cannot hold is refused now. Later it would fail the filing of every run.
    const { seq, dueMs = 0, waivedThroughMs = 0 } = run.head;
    if (![seq, dueMs, waivedThroughMs, run.policyLoadedAtMs].every(isInt64)) {
      throw new Error("a run's seq and times must be whole numbers");
    }
    this.#unsaved.push(toStored(run));
    this.#note(run);
  }

  /** Writes what was added, as one row. */
  save(): void {
    if (this.#unsaved.length === 0) return;
    const json = JSON.stringify(this.#unsaved.splice(0));
    this.#insert.run(++this.#seenId, json);
    this.#bytes += json.length;
  }

  /** For when they have been filed. */
  clear(): void {
    const id = this.#seenId + 1;
    this.#delete.run();
    this.#insert.run(id, "[]");
    this.forget();
    this.#seenId = id;
  }

  /** For when memory may hold what the file does not. */
  forget(): void {
    this.#runs.clear();
    this.#unsaved = [];
    this.#seenId = 0;
    this.#entries = 0;
    this.#bytes = 0;
  }

  #note({ runId, head, policyLoadedAtMs, summaryJson, places: { ids, seqs, hashes } }: RecentRun): void {
    const known = this.#runs.get(runId)?.places;
    const places = {
      ids: joined(known?.ids, ids),
      seqs: joined(known?.seqs, seqs),
      hashes: joined(known?.hashes, hashes),
    };
    this.#runs.set(runId, { runId, head, policyLoadedAtMs, summaryJson, places });
    this.#entries += ids.length;
  }
}

/** Most runs of a large fleet get one entry, and an array that is pushed to takes room for seventeen. */
function joined(known: number[] | undefined, added: readonly number[]): number[] {
  if (!known) return added.slice();
  for (const value of added) known.push(value);
  return known;
}

function isInt64(value: number): boolean {
  return Number.isInteger(value) && Math.abs(value) < 2 ** 63;
}

function toStored({ runId, head, policyLoadedAtMs, summaryJson, places }: RecentRun): Stored {
  return [runId, toHeadRow(head), policyLoadedAtMs, summaryJson, places.ids, places.seqs, places.hashes];
}

function fromStored([runId, head, policyLoadedAtMs, summaryJson, ids, seqs, hashes]: Stored): RecentRun {
  return { runId, head: toHead(head), policyLoadedAtMs, summaryJson, places: { ids, seqs, hashes } };
}
