import type { RunVersion } from "../../journal/journal.ts";
import type { Store } from "../../runs/store.ts";
import { headOf, RunDeleted, runsUnder } from "../read-runs.ts";
import { countRuns, type Progress, type Totals } from "../wording.ts";
import { rebuild } from "./rebuild.ts";
import { type Problem, Replay } from "./replay.ts";
import { readStored } from "./stored.ts";

export interface VerifyOptions {
  readonly prefix: string;
  readonly rebuild: boolean;
  /** After a start, a server puts off `silent` by this long. */
  readonly startGraceMs: number;
  readonly progress: Progress;
  onProblem(problem: Problem & { readonly runId: string; readonly isMended: boolean }): void;
}

export interface VerifyTotals extends Totals {
  mended: number;
  /** Those that are left. */
  problems: number;
  /** Runs that were last derived under another config, whose due times and open conditions were not compared. */
  underOtherPolicy: number;
}

type Reader = Pick<Store, "journal" | "runs" | "clock">;

const CLOCK_SKEW_MS = 60_000;
const IN_THE_ENTRIES: readonly Problem["kind"][] = ["entries", "drain", "import"];

/** Replays every run under the prefix. Without `rebuild` it writes nothing. */
export async function verify(store: Reader, options: VerifyOptions): Promise<VerifyTotals> {
  const { journal, clock } = store;
  const totals = { runs: 0, entries: 0, mended: 0, problems: 0, underOtherPolicy: 0 };
  const { total, runs } = await runsUnder(journal, options.prefix);

  async function examine(run: RunVersion): Promise<{ replay: Replay; problems: Problem[] }> {
    const { policy } = store.runs;
    const replay = new Replay(journal, run, await readStored(journal, run, policy.shape), policy);
    await replay.catchUp(() =>
      options.progress(`verified ${countRuns({ ...totals, entries: totals.entries + replay.entries }, total)}`),
    );
    const head = await headOf(journal, run);
    if (!head) throw new RunDeleted(run.runId);
    return { replay, problems: replay.problems(head, clock.nowMs() + options.startGraceMs + CLOCK_SKEW_MS) };
  }

  async function verifyRun(run: RunVersion): Promise<void> {
    const { replay, problems } = await examine(run);
    let left = problems;
    // With entries lost, the head and the summary are all that still says so.
    const isMendable =
      problems.some(({ kind }) => !IN_THE_ENTRIES.includes(kind)) && !problems.some(({ kind }) => kind === "entries");
    if (options.rebuild && isMendable) {
      await rebuild(store, run, replay);
      left = (await examine(run)).problems;
    }
    const mended = problems.filter(({ kind }) => !left.some((problem) => problem.kind === kind));
    for (const problem of mended) options.onProblem({ ...problem, runId: run.runId, isMended: true });
    for (const problem of left) options.onProblem({ ...problem, runId: run.runId, isMended: false });
    totals.runs++;
    totals.entries += replay.entries;
    totals.mended += mended.length;
    totals.problems += left.length;
    if (!replay.isOurPolicy) totals.underOtherPolicy++;
  }

  for await (const run of runs) {
    await verifyRun(run).catch((error) => {
      if (!(error instanceof RunDeleted)) throw error;
    });
  }
  return totals;
}
