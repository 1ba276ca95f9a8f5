import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Database } from "./database.ts";

/** A busy server announces its writes this often, not one by one. */
const ANNOUNCE_GAP_MS = 25;
/** How late a write may be seen when its announcement is lost. */
const POLL_MS = 1000;

/** Tells other servers of this one's writes, and hears of theirs. The channel has the name of the schema. */
export class Hints {
  readonly #db: Database;
  readonly #sender = randomUUID();
  readonly #listeners = new Set<() => void>();
  readonly #stopping = new AbortController();
  #following: Promise<void> | undefined;
  #announcing: Promise<void> | undefined;
  #hasNews = false;

  constructor(db: Database) {
    this.#db = db;
  }

  listen(listener: () => void): () => void {
    this.#listeners.add(listener);
    this.#following ??= this.#follow();
    return () => this.#listeners.delete(listener);
  }

  /** Apart from the commit: one that notifies holds a lock on the whole cluster while its log is flushed. */
  announce(): void {
    this.#hasNews = true;
    this.#announcing ??= this.#sendNews();
  }

  /** Gives the last announcement a moment to go out. */
  async stop(): Promise<void> {
    this.#stopping.abort();
    await Promise.race([this.#announcing, sleep(10 * ANNOUNCE_GAP_MS, undefined, { ref: false })]);
  }

  async #sendNews(): Promise<void> {
    while (this.#hasNews) {
      this.#hasNews = false;
      // If this fails, the others still poll.
      await this.#db.query("SELECT pg_notify($1, $2)", [this.#db.schema, this.#sender]).catch(() => {});
      await this.#pause(ANNOUNCE_GAP_MS);
    }
    this.#announcing = undefined;
  }

  async #follow(): Promise<void> {
    while (!this.#stopping.signal.aborted) {
      // Without a connection anything may have been written. Callers hear of a failure from their own calls.
      await this.#followOneConnection().catch(() => this.#hint());
      await this.#pause(POLL_MS);
    }
  }

  /** The snapshot changes whenever a transaction ends. Asking for it also finds a connection that died in silence. */
  async #followOneConnection(): Promise<void> {
    const client = await this.#db.connect();
    try {
      client.on("notification", ({ payload }) => payload !== this.#sender && this.#hint());
      await client.query(`LISTEN "${this.#db.schema}"`);
      for (let seen = ""; !this.#stopping.signal.aborted; await this.#pause(POLL_MS)) {
        const [{ snapshot }] = (await client.query("SELECT pg_current_snapshot()::text AS snapshot")).rows;
        if (snapshot !== seen) this.#hint();
        seen = snapshot;
      }
    } finally {
      client.release(true);
    }
  }

  #hint(): void {
    if (!this.#stopping.signal.aborted) for (const listener of this.#listeners) listener();
  }

  /** Ends early when the journal is closed. */
  #pause(ms: number): Promise<void> {
    return sleep(ms, undefined, { signal: this.#stopping.signal, ref: false }).catch(() => {});
  }
}
