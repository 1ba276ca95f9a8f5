import { writeFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import fc from "fast-check";
import { expect, test } from "vitest";
import { SetupError } from "../../src/core/setup-error.ts";
import { entryLine } from "../../src/maintenance/export-format.ts";
import { Stage } from "../../src/maintenance/import/stage.ts";
import { stageExport } from "../../src/maintenance/import/stage-export.ts";
import { stageSource } from "../../src/maintenance/import/stage-source.ts";
import { linesOf } from "../maintenance/fixtures.ts";
import { scratch } from "../support/scratch.ts";
import { GOLDEN_ROWS } from "./golden-rows.ts";
import { edited, FUZZ_TIMEOUT_MS, fuzz, mutatedBytes, oddValue, valueEdit } from "./mutations.ts";

const ROWS = GOLDEN_ROWS.filter(({ run_id }) => run_id === "r").slice(3);
const COLUMNS = Object.keys(ROWS[0]);
const OUTCOMES = new Set(["file refused", "run refused", "taken"]);

/** What a reader made of its source. It may refuse it, but only with an error that is worded for the user. */
async function staged(read) {
  const stage = new Stage("", () => {});
  try {
    await read(stage);
    const refusals = [...stage.refusals()];
    const lines = [...stage.runs()].flatMap((run) =>
      stage.read(run, -1).entries.map((each) => entryLine(run.runId, each)),
    );
    return {
      outcome: refusals.length > 0 ? "run refused" : "taken",
      refusals,
      rows: lines.map((line) => JSON.parse(line)),
    };
  } catch (error) {
    if (!(error instanceof SetupError)) throw error;
    return { outcome: "file refused", message: error.message };
  } finally {
    stage.close();
  }
}

function* chunksOf(bytes, size) {
  for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
}

test("an export is taken as written or refused, however its bytes arrive", { timeout: FUZZ_TIMEOUT_MS }, async () => {
  const valid = linesOf(ROWS).map((line) => JSON.parse(line));
  const texts = fc
    .tuple(fc.option(valueEdit, { freq: 2 }), fc.nat(valid.length - 1), fc.constantFrom("\n", "\r\n", "\r"))
    .map(([edit, at, end]) =>
      valid.map((line, index) => JSON.stringify(edit && index === at ? edited(line, edit) : line) + end),
    )
    .map((lines) => lines.join(""));
  const sources = fc.oneof(
    texts.map((text) => Buffer.from(text)),
    mutatedBytes(texts),
    fc.uint8Array().map((noise) => Buffer.from(noise)),
  );
  const outcomes = new Set();
  const holds = fc.asyncProperty(sources, fc.integer({ min: 3, max: 200 }), async (bytes, chunkSize) => {
    const whole = await staged((stage) => stageExport([bytes], "file", stage));
    const inChunks = await staged((stage) => stageExport(chunksOf(bytes, chunkSize), "file", stage));
    outcomes.add(whole.outcome);
    if (whole.outcome === "file refused") {
      for (const { message } of [whole, inChunks]) expect(message).toMatch(/^file(:\d+: | is empty)/);
      return;
    }
    expect(inChunks).toEqual(whole);
    if (whole.outcome !== "taken") return;
    const lines = bytes
      .toString()
      .split(/[\r\n]/)
      .map((line) => line.trim())
      .filter(Boolean);
    const written = lines.slice(1, -1).map((line) => JSON.parse(line));
    expect(whole.rows).toHaveLength(written.length);
    expect(whole.rows).toEqual(expect.arrayContaining(written));
  });
  await fuzz(400, holds);
  expect(outcomes).toEqual(OUTCOMES);
});

function libraryFile(rows) {
  const db = new Database(":memory:");
  db.exec(`PRAGMA page_size = 512; CREATE TABLE flows_journal_events (${COLUMNS.join()})`);
  const insert = db.prepare(`INSERT INTO flows_journal_events VALUES (${COLUMNS.map((name) => `:${name}`).join()})`);
  for (const row of rows) insert.run(row);
  const bytes = db.serialize();
  db.close();
  return bytes;
}

test("a library's journal with any cell or byte changed is taken or refused", {
  timeout: FUZZ_TIMEOUT_MS,
}, async () => {
  const file = join(scratch(), "flows.db");
  const cell = fc.oneof(
    oddValue.filter((value) => value === null || ["string", "number"].includes(typeof value)),
    fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }),
    fc.uint8Array(),
  );
  const cellEdits = fc.array(fc.tuple(fc.nat(ROWS.length - 1), fc.constantFrom(...COLUMNS), cell), { maxLength: 2 });
  const place = fc.oneof(fc.nat(600), fc.noBias(fc.nat()));
  const byteEdits = fc.array(fc.tuple(place, fc.nat(255)), { maxLength: 3 });
  const outcomes = new Set();
  const holds = fc.asyncProperty(cellEdits, byteEdits, async (cells, damage) => {
    const rows = structuredClone(ROWS);
    for (const [index, column, value] of cells) rows[index][column] = value;
    const bytes = libraryFile(rows);
    for (const [at, byte] of damage) bytes[at % bytes.length] = byte;
    writeFileSync(file, bytes);

    const { outcome, rows: taken } = await staged((stage) => stageSource(file, stage));
    outcomes.add(outcome);
    // The file has no checksums, so a changed byte may well give another valid journal.
    if (damage.length > 0) return;
    expect(outcome).not.toBe("file refused");
    if (outcome === "taken") expect(taken).toHaveLength(rows.length);
    if (cells.length === 0) expect(taken).toEqual(rows);
  });
  await fuzz(300, holds);
  expect(outcomes).toEqual(OUTCOMES);
});
