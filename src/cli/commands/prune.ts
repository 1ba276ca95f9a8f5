import type { Command } from "commander";
import { SetupError } from "../../core/setup-error.ts";
import type { Verdict } from "../../maintenance/prune.ts";
import { count, quote } from "../../maintenance/wording.ts";
import { JOURNAL_GROUP, type JournalJob, prefixOption, runJob, settingsIn } from "../journal-job.ts";
import { configOption, dbOption } from "../server-options.ts";

interface Flags {
  readonly db: string;
  readonly config?: string;
  readonly prefix: string;
  readonly olderThan: string;
  readonly dryRun: boolean;
}

const WHY_KEPT: Record<Exclude<Verdict, "deleted">, string> = {
  "holds-message": "a steer or follow-up is pending",
  "owes-page": "an alert about it is not over",
  importing: "it is half imported",
  changed: "it has just changed",
};

export function register(program: Command): void {
  program
    .command("prune")
    .helpGroup(JOURNAL_GROUP)
    .description("delete runs that have ended and owe nothing")
    .requiredOption("--older-than <duration>", "how long ago the run's last entry must be, such as 30d")
    .option("--dry-run", "list the runs and delete none", false)
    .addOption(dbOption())
    .addOption(configOption())
    .addOption(prefixOption())
    .addHelpText("after", "\nExample:\n  turnbox prune --older-than 30d --dry-run")
    .action((flags: Flags) => runJob((job) => pruneRuns(flags, job)));
}

async function pruneRuns(flags: Flags, { progress, print, openStore }: JournalJob): Promise<void> {
  const { duration } = await import("../../core/duration.ts");
  const { prune } = await import("../../maintenance/prune.ts");
  const { data: olderThanMs, error } = duration.safeParse(flags.olderThan);
  if (error) throw new SetupError(`--older-than ${error.issues[0]?.message}`);
  const store = await openStore(flags.db, await settingsIn(flags.config), { mustExist: true });

  let deleted = 0;
  for await (const { runId, verdict } of prune(store, { ...flags, olderThanMs, progress })) {
    if (verdict === "deleted") {
      deleted++;
      print(`${flags.dryRun ? "would delete" : "deleted"} ${quote(runId)}`);
    } else {
      print(`kept ${quote(runId)}: ${WHY_KEPT[verdict]}`);
    }
  }
  print(`${flags.dryRun ? "Would delete" : "Deleted"} ${count(deleted, "run")}.`);
}
