// VACUUM INTO reads one snapshot of the log, so writers neither wait for it nor make it start again, as they do with
// SQLite's backup API. It blocks its thread, so it has its own, and the main one can show progress and hear signals.
import { parentPort, workerData } from "node:worker_threads";
import Database from "better-sqlite3";

try {
  const db = new Database(workerData.source, { readonly: true });
  db.prepare("VACUUM INTO ?").run(workerData.copy);
  db.close();
  parentPort?.postMessage(undefined);
} catch (error) {
  parentPort?.postMessage((error as Error).message);
}
