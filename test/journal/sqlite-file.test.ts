import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { openJournal } from "../../src/journal/open-journal.ts";
import { scratch } from "../support/scratch.ts";

test("only its owner can read a new journal and its log", async () => {
  const folder = scratch();
  const journal = await openJournal(join(folder, "journal.db"));
  onTestFinished(() => journal.close());
  const modes = readdirSync(folder).map((name) => [name, statSync(join(folder, name)).mode & 0o777]);
  expect(Object.fromEntries(modes)).toEqual({ "journal.db": 0o600, "journal.db-shm": 0o600, "journal.db-wal": 0o600 });
});
