import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import Database from "better-sqlite3";
import { SetupError } from "../../core/setup-error.ts";
import type { Stage } from "./stage.ts";
import { stageExport } from "./stage-export.ts";
import { stageLibraryJournal } from "./stage-library-journal.ts";

// From SQLite's file format.
const MAGIC = "SQLite format 3\0";
const WRITE_VERSION_OFFSET = 18;
const WAL_VERSION = 2;

/** Reads and checks all of a source, of either kind. "-" is standard input. */
export async function stageSource(file: string, stage: Stage): Promise<void> {
  try {
    if (file === "-") return await stageExport(process.stdin, "stdin", stage);
    const isFile = (await stat(file)).isFile();
    const header = isFile ? await buffer(createReadStream(file, { end: WRITE_VERSION_OFFSET })) : undefined;
    if (header?.toString("latin1").startsWith(MAGIC)) {
      await stageLibraryJournal(file, header[WRITE_VERSION_OFFSET] === WAL_VERSION, stage);
    } else {
      await stageExport(createReadStream(file), file, stage);
    }
  } catch (error) {
    const { code = "", syscall, message } = error as NodeJS.ErrnoException;
    if (syscall === undefined && !(error instanceof Database.SqliteError)) throw error;
    const noRoom = "there is no room to check it in the temporary folder; point TMPDIR at a larger disk";
    const causes: Record<string, string> = {
      ENOENT: syscall === "stat" ? "there is no such file" : message,
      EISDIR: "it is a folder",
      ENOSPC: noRoom,
      SQLITE_FULL: noRoom,
      SQLITE_BUSY: "it is being written: stop its writer first",
      SQLITE_READONLY_ROLLBACK: "its writer crashed in a transaction: let the writer open it once",
    };
    throw new SetupError(`cannot read ${file}: ${causes[code] ?? message}`);
  }
}
