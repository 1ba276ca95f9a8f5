import type { Journal } from "./journal.ts";

/** Opens the journal that `--db` names, and creates it if there is none. */
export async function openJournal(location: string): Promise<Journal> {
  const { SqliteJournal } = await import("./sqlite/sqlite-journal.ts");
  return SqliteJournal.open(location);
}
