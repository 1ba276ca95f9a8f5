import { join } from "node:path";
import { scratch } from "./scratch.ts";

/** What to pass as `--db` for an empty journal that lasts until the test ends. */
export async function newJournal() {
  return join(scratch(), "journal.db");
}
