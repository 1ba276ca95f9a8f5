import type { Database, Statement } from "better-sqlite3";
import { PRIORITIES, type Work, type WorkChange } from "../../core/work.ts";
import type { Claim } from "../journal.ts";

type Row = Omit<Work, "lease"> & { rowid: number; lease: string | null };

const SELECT = `SELECT work.rowid, runs.id AS "runId", lane, work.key, priority, work.due_ms AS "dueMs", attempts, lease
  FROM work JOIN runs ON runs.key = run`;
const CLAIMABLE = "lane = :lane AND work.due_ms <= :horizonMs AND (lease IS NULL OR work.due_ms <= :nowMs)";
const IN_TURN = "ORDER BY priority, work.due_ms LIMIT :limit";
// Naming each priority lets SQLite seek to its due rows instead of scanning the lane.
const ANY_PRIORITY = `priority IN (${PRIORITIES.join()})`;
const THIS_ROW = "run = :run AND key = :key AND lane = :lane";
const INSERT =
  "INSERT INTO work (run, key, lane, priority, due_ms, attempts) VALUES (:run, :key, :lane, :priority, :dueMs";

export class WorkTable {
  readonly #want: Statement;
  readonly #put: Statement;
  readonly #release: Statement;
  readonly #delete: Statement;
  readonly #wake: Statement;
  readonly #due: Statement<[object], Row>;
  readonly #dueOfRun: Statement<[object], Row>;
  readonly #lease: Statement;
  readonly #nextDue: Statement<[string, number], number | null>;
  readonly #byKey: Statement<[string, string], Row>;

  constructor(db: Database) {
    this.#want = db.prepare(`${INSERT}, 0) ON CONFLICT DO UPDATE SET priority = :priority,
      due_ms = iif(lease IS NULL AND attempts = 0, min(due_ms, :dueMs), due_ms)`);
    this.#put = db.prepare(`${INSERT}, :attempts)
      ON CONFLICT DO UPDATE SET priority = :priority, due_ms = :dueMs, attempts = :attempts, lease = NULL`);
    this.#release = db.prepare(`UPDATE work SET due_ms = :dueMs, attempts = :attempts, lease = NULL
      WHERE ${THIS_ROW} AND lease = :lease`);
    this.#delete = db.prepare(`DELETE FROM work WHERE ${THIS_ROW} AND (:lease IS NULL OR lease = :lease)`);
    this.#wake = db.prepare(`UPDATE work SET due_ms = :dueMs
      WHERE lane = :lane AND attempts > 0 AND lease IS NULL AND due_ms > :dueMs`);
    this.#due = db.prepare(`${SELECT} WHERE ${CLAIMABLE} AND ${ANY_PRIORITY} ${IN_TURN}`);
    this.#dueOfRun = db.prepare(`${SELECT} WHERE runs.id = :runId AND work.key IN (SELECT value FROM json_each(:keys))
      AND ${CLAIMABLE} ${IN_TURN}`);
    this.#lease = db.prepare("UPDATE work SET lease = ?, due_ms = ? WHERE rowid = ?");
    this.#nextDue = db
      .prepare<[string, number], number | null>("SELECT min(due_ms) FROM work WHERE lane = ? AND priority = ?")
      .pluck();
    this.#byKey = db.prepare(`${SELECT} WHERE runs.id = ? AND work.key = ?`);
  }

  apply(run: number, changes: readonly WorkChange[]): void {
    for (const change of changes) this.#statementFor(change).run({ ...change, run });
  }

  claim(claim: Claim): Work[] {
    const { only, lease, leaseUntilMs } = claim;
    const rows = only
      ? this.#dueOfRun.all({ ...claim, runId: only.runId, keys: JSON.stringify(only.keys) })
      : this.#due.all(claim);
    for (const { rowid } of rows) this.#lease.run(lease, leaseUntilMs, rowid);
    return rows.map((row) => ({ ...toWork(row), lease }));
  }

  nextDueMs(lanes: readonly string[]): Map<string, number> {
    const earliest = (lane: string): number =>
      Math.min(...PRIORITIES.map((priority) => this.#nextDue.get(lane, priority) ?? Infinity));
    return new Map(lanes.map((lane) => [lane, earliest(lane)] as const).filter(([, dueMs]) => dueMs !== Infinity));
  }

  list(rows: readonly Pick<Work, "runId" | "key">[]): Work[] {
    return rows.flatMap(({ runId, key }) => this.#byKey.all(runId, key).map(toWork));
  }

  #statementFor(change: WorkChange): Statement {
    if (change.op !== "settle") return change.op === "want" ? this.#want : this.#wake;
    if (change.dueMs === undefined) return this.#delete;
    return change.lease === undefined ? this.#put : this.#release;
  }
}

function toWork({ rowid: _, lease, ...work }: Row): Work {
  return { ...work, lease: lease ?? undefined };
}
