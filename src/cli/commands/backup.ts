import type { Command } from "commander";
import { megabytes } from "../../maintenance/wording.ts";
import { JOURNAL_GROUP, type JournalJob, runJob } from "../journal-job.ts";
import { dbOption } from "../server-options.ts";

export function register(program: Command): void {
  program
    .command("backup")
    .helpGroup(JOURNAL_GROUP)
    .description("copy a SQLite journal, also while a server writes it")
    .argument("<file>", "the copy, which must not exist yet")
    .addOption(dbOption())
    .addHelpText(
      "after",
      "\nExample:\n  turnbox backup /backups/turnbox-$(date +%F).db --db /var/lib/turnbox/journal.db",
    )
    .action((file: string, { db }: { db: string }) => runJob((job) => backup(file, db, job)));
}

async function backup(file: string, db: string, { progress, print }: JournalJob): Promise<void> {
  const { backUp } = await import("../../maintenance/backup.ts");
  print(`Copied ${db} to ${file} (${megabytes(await backUp(db, file, progress))}).`);
}
