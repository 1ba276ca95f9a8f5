import type { Journal, RunVersion, Version } from "../journal/journal.ts";
import { Bell } from "./bell.ts";
import { breathe, type Clock } from "./clock.ts";
import type { Committed, Runs } from "./runs.ts";

/** The commit is undefined for a change that was found by comparing heads. */
export type ChangeListener = (commit: Committed | undefined) => void;

interface Watched {
  readonly listeners: Set<ChangeListener>;
  seen: string | undefined;
}

const HEADS_PER_PAGE = 5000;
const RETRY_MS = 1000;
/** Comparing a whole fleet's heads may take one part of the time in this many. */
const REST_FACTOR = 10;

/**
 * Tells watchers that a run has changed. It hears of this process's commits at once. For those of others it compares
 * heads when the journal hints that there may be some, so a lost hint delays a watcher and never misleads it.
 */
export class Changes {
  readonly #journal: Journal;
  readonly #clock: Clock;
  readonly #watched = new Map<string, Watched>();
  readonly #fleetListeners = new Set<(runId: string) => void>();
  /** Every run's version, kept only while someone watches the fleet. */
  #fleet: Promise<Map<string, string>> | undefined;
  #knownFleet: Map<string, string> | undefined;
  readonly #hint: Bell;
  #isStopped = false;

  constructor(journal: Journal, runs: Runs, clock: Clock) {
    this.#journal = journal;
    this.#clock = clock;
    this.#hint = new Bell(clock);
    journal.onHint(this.#hint.ring);
    runs.onCommit((commits) => this.#onCommit(commits));
    void this.#followHints();
  }

  /** The bell rings after each change to the run, and when the signal aborts, which also ends the watch. */
  watch(runId: string, signal: AbortSignal, beforeRing?: ChangeListener): Bell {
    signal.throwIfAborted();
    const bell = new Bell(this.#clock);
    const listener: ChangeListener = (commit) => {
      beforeRing?.(commit);
      bell.ring();
    };
    const watched = this.#watched.get(runId) ?? { listeners: new Set(), seen: undefined };
    this.#watched.set(runId, watched);
    watched.listeners.add(listener);
    signal.addEventListener("abort", () => {
      watched.listeners.delete(listener);
      if (watched.listeners.size === 0) this.#watched.delete(runId);
      bell.ring();
    });
    return bell;
  }

  /** From when this resolves until the signal aborts, the listener hears of every run that changes. */
  async watchFleet(listener: (runId: string) => void, signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    this.#fleetListeners.add(listener);
    signal.addEventListener("abort", () => {
      this.#fleetListeners.delete(listener);
      if (this.#fleetListeners.size === 0) this.#fleet = this.#knownFleet = undefined;
    });
    this.#fleet ??= this.#fleetHeads();
    const fleet = this.#fleet;
    try {
      const heads = await fleet;
      if (this.#fleet === fleet) this.#knownFleet ??= heads;
      // A hint that came during the first scan had nothing to be compared with.
      this.#hint.ring();
    } catch (error) {
      this.#fleet = undefined;
      throw error;
    }
  }

  /** For a change that no commit of this process made, such as the removal of a run. */
  lookAgain(): void {
    this.#hint.ring();
  }

  stop(): void {
    this.#isStopped = true;
    this.#hint.ring();
  }

  #onCommit(commits: readonly Committed[]): void {
    if (this.#watched.size === 0 && this.#fleetListeners.size === 0) return;
    for (const commit of commits) {
      const { write, version } = commit;
      this.#noteVersion(write.runId, nameOf(version), commit);
      this.#knownFleet?.set(write.runId, nameOf(version));
      for (const listener of this.#fleetListeners) listener(write.runId);
    }
  }

  #noteVersion(runId: string, version: string | undefined, commit?: Committed): void {
    const watched = this.#watched.get(runId);
    if (!watched || watched.seen === (version ?? "none")) return;
    watched.seen = version ?? "none";
    for (const listener of watched.listeners) listener(commit);
  }

  async #followHints(): Promise<void> {
    let isFleetStale = false;
    let fleetRestsUntilMs = 0;
    let waitMs = Infinity;
    for (;;) {
      const wasHinted = await this.#hint.wait(waitMs);
      isFleetStale = this.#knownFleet !== undefined && (wasHinted || isFleetStale);
      if (this.#isStopped) return;
      try {
        await this.#compareWatched();
        const startedMs = performance.now();
        if (isFleetStale && startedMs >= fleetRestsUntilMs) {
          await this.#compareFleet();
          isFleetStale = false;
          fleetRestsUntilMs = startedMs + (performance.now() - startedMs) * REST_FACTOR;
        }
        waitMs = isFleetStale ? fleetRestsUntilMs - startedMs : Infinity;
      } catch {
        // Storage is down. Callers hear of that from their own calls; here it only means looking again.
        waitMs = RETRY_MS;
      }
    }
  }

  async #compareWatched(): Promise<void> {
    if (this.#watched.size === 0) return;
    const runIds = [...this.#watched.keys()];
    const versions = byRun(await this.#journal.heads(runIds));
    for (const runId of runIds) this.#noteVersion(runId, versions.get(runId));
  }

  async #compareFleet(): Promise<void> {
    const before = this.#knownFleet;
    if (!before) return;
    const after = await this.#fleetHeads();
    if (this.#knownFleet !== before) return;
    this.#knownFleet = after;
    this.#fleet = Promise.resolve(after);
    const changed = [...after.keys()].filter((runId) => after.get(runId) !== before.get(runId));
    const removed = [...before.keys()].filter((runId) => !after.has(runId));
    for (const runId of [...changed, ...removed]) for (const listener of this.#fleetListeners) listener(runId);
  }

  async #fleetHeads(): Promise<Map<string, string>> {
    const versions = new Map<string, string>();
    for (let afterKey = 0; ; await breathe(this.#clock)) {
      const heads = await this.#journal.listHeads({ afterKey, limit: HEADS_PER_PAGE });
      byRun(heads, versions);
      if (heads.length < HEADS_PER_PAGE) return versions;
      afterKey = (heads.at(-1) as RunVersion).key;
    }
  }
}

function nameOf({ key, revision }: Version): string {
  return `${key}.${revision}`;
}

function byRun(heads: readonly RunVersion[], versions: Map<string, string> = new Map()): Map<string, string> {
  for (const head of heads) versions.set(head.runId, nameOf(head));
  return versions;
}
