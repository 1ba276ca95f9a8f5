import { join } from "node:path";
import { inject } from "vitest";
import { scratch } from "./scratch.ts";

/** What to pass as `--db` for an empty journal that lasts until the test ends. In the project `postgres`, a URL. */
export async function newJournal() {
  const url = inject("postgresUrl");
  if (url === undefined) return join(scratch(), "journal.db");
  const { freshJournalUrl } = await import("./postgres-cluster.mjs");
  return freshJournalUrl(url);
}
