import { readFileSync } from "node:fs";
import { row } from "../maintenance/fixtures.ts";

/** Journals that hold every kind of record between them, as rows of an export. */
export const GOLDEN_ROWS = [
  ...rowsOf("page.txt", () => "job/7"),
  ...rowsOf("queue.txt", () => "r"),
  ...rowsOf("service.txt", (type) => (type.startsWith("turnbox.silences.") ? "turnbox/silences" : "turnbox/health")),
];

function rowsOf(file, runOf) {
  const lines = readFileSync(new URL(`../core/golden/${file}`, import.meta.url), "utf8")
    .trim()
    .split("\n");
  return lines.map((line, seq) => {
    const [, event_type, source_id, sourceSeq, payload_json] = /^(\S+) (\S+) (\S+) (.*)$/.exec(line);
    const source_seq = sourceSeq === "-" ? null : Number(sourceSeq);
    return row(seq, { run_id: runOf(event_type), source_id, source_seq, emitted_at_ms: 0, event_type, payload_json });
  });
}
