import { createWriteStream } from "node:fs";
import type { Writable } from "node:stream";
import type { Command } from "commander";
import { SetupError } from "../../core/setup-error.ts";
import { countRuns, type Totals } from "../../maintenance/wording.ts";
import { JOURNAL_GROUP, type JournalJob, prefixOption, runJob } from "../journal-job.ts";
import { dbOption } from "../server-options.ts";

interface Flags {
  readonly db: string;
  readonly prefix: string;
}

export function register(program: Command): void {
  program
    .command("export")
    .helpGroup(JOURNAL_GROUP)
    .description("write a journal's entries as JSON Lines")
    .argument("[file]", "the export, which must not exist yet; - is standard output", "-")
    .addOption(dbOption())
    .addOption(prefixOption())
    .addHelpText(
      "after",
      "\nExamples:\n  turnbox export runs.jsonl\n  turnbox export --prefix ci/ | gzip > ci.jsonl.gz",
    )
    .action((file: string, flags: Flags) => runJob((job) => exportTo(file, flags, job)));
}

async function exportTo(file: string, { db, prefix }: Flags, { progress, note }: JournalJob): Promise<void> {
  const { openJournal } = await import("../../journal/open-journal.ts");
  const { exportRuns } = await import("../../maintenance/export.ts");
  const { writeNewFile } = await import("../../maintenance/new-file.ts");
  const { systemClock: clock } = await import("../../runs/clock.ts");
  const journal = await openJournal(db, { mustExist: true });
  const writeTo = (output: Writable): Promise<Totals> => exportRuns({ journal, clock }, output, { prefix, progress });
  try {
    const totals = await (file === "-"
      ? writeTo(process.stdout)
      : writeNewFile(file, (path) => writeTo(createWriteStream(path))));
    note(`Exported ${countRuns(totals)}.`);
  } catch (error) {
    const { syscall, message } = error as NodeJS.ErrnoException;
    throw syscall === "write" ? new SetupError(`the export is cut short: ${message}`) : error;
  } finally {
    await journal.close();
  }
}
