import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { steer } from "../../src/client/index.ts";
import { serve } from "../support/serve.ts";
import {
  contentOf,
  exportOf,
  exportWith,
  fileOf,
  importInto,
  intercept,
  linesOf,
  openStore,
  problemsIn,
  row,
  rows,
} from "./fixtures.ts";

const ENTRIES = [row(0, { payload_json: '"é 🙂 ਊ"' }), row(1), row(2)];
const LINES = linesOf(ENTRIES);
const [HEADER, FIRST, SECOND, THIRD, END] = LINES;

test.each([
  ["no last newline", LINES.join("\n")],
  ["CRLF and a BOM", `\ufeff${LINES.join("\r\n")}\r\n`],
  ["CR alone", LINES.join("\r")],
  ["blank lines and padding", `\n${LINES.join("  \n \n\t")}\n\n`],
  ["UTF-16", Buffer.from(`\ufeff${LINES.join("\r\n")}\r\n`, "utf16le")],
  ["UTF-16, big-endian", Buffer.from(`\ufeff${LINES.join("\n")}\n`, "utf16le").swap16()],
  ["entries in another order", [HEADER, THIRD, FIRST, SECOND, END].join("\n")],
])("an export saved with %s loads the same", async (_, content) => {
  const store = await openStore();
  await importInto(store, fileOf(content));
  const { r1 } = await contentOf(store);
  expect(r1.map(({ payloadJson }) => payloadJson)).toEqual(ENTRIES.map((entry) => entry.payload_json));
});

test.each([
  ["nothing", "", "runs.jsonl is empty"],
  ["no end line", LINES.slice(0, -1).join("\n"), ":4: the export is cut short"],
  ["half a line", LINES.join("\r\n").slice(0, -60), ":4: the line is not JSON"],
  ["a line lost", [HEADER, FIRST, THIRD, END].join("\n"), ":4: the end line counts 3 entries, and 2 come before it"],
  ["no header", LINES.slice(1).join("\n"), ":1: this is neither a SQLite file nor an export"],
  ["a comment", ["# runs", ...LINES].join("\n"), ":1: the line is not JSON"],
  ["two exports", [...LINES, ...LINES].join("\n"), ":6: the export goes on after its end line"],
  ["a newer version", '{"format":"turnbox-export","version":2}', ":1: the export is of version 2: upgrade turnbox"],
  ["an array", [HEADER, "[]"].join("\n"), ":2: the line must be a JSON object"],
  ["no run id", [HEADER, "{}"].join("\n"), ":2: run_id must be a string"],
  ["Latin-1", Buffer.from(LINES.join("\n"), "latin1"), ":2: this is not UTF-8 text"],
  ["gzip", gzipSync(LINES.join("\n")), ":1: this is not UTF-8 text. If it is compressed"],
  ["an endless line", `${HEADER}\n${"x".repeat(33 * 2 ** 20)}`, ":2: the line is longer than 32 MiB"],
])("a file with %s is refused whole, with the line and the cause", async (_, content, cause) => {
  const store = await openStore();
  expect((await importInto(store, fileOf(content), { skipRefused: true })).error).toContain(cause);
  expect(await contentOf(store)).toEqual({});
});

const admission = { event_type: "flows/notifications/Admitted", source_id: "/notifications/admission/n1" };
const alert = {
  runId: "old",
  condition: "failed",
  since: 0,
  firedAt: 0,
  severity: "info",
  coalescingKey: "",
  alertId: "a",
};

test.each([
  [{ run_id: "a\0b" }, "run_id must not hold a NUL"],
  [{ run_id: "a\ud800" }, "run_id must not hold a lone surrogate"],
  [{ run_id: "a".repeat(1025) }, "run_id must be at most 1,024 UTF-16 units long"],
  [{ run_id: "" }, "run_id must not be empty"],
  [{ source_id: "\0" }, "source_id must not hold a NUL"],
  [{ event_type: "\udc00" }, "event_type must not hold a lone surrogate"],
  [{ payload_json: "{" }, "payload_json must be JSON text"],
  [{ payload_json: {} }, "payload_json must be a string"],
  [{ payload_json: '"\ud800"' }, "payload_json must not hold a lone surrogate"],
  [{ meta_json: undefined }, "meta_json is missing"],
  [{ source_seq: undefined, sourceSeq: 1 }, '"sourceSeq" is not a known key'],
  [{ seq: 1.5 }, "seq must be a whole number from 0 to 4503599627370496"],
  [{ source_seq: 2 ** 53 }, "source_seq must be a whole number from 0 to 9007199254740991"],
  [{ emitted_at_ms: -1 }, "emitted_at_ms must be a whole number from 0 to 8640000000000000"],
  [{ seq: 0 }, "seq 0 comes twice"],
  [{ source_seq: 0 }, "another entry has the same source_id and source_seq"],
  [admission, "an admission must have source_seq 0, and this one has 1"],
  [
    { ...admission, source_seq: 0, payload_json: `"${"x".repeat(1.3 * 2 ** 20)}"` },
    "the admission is larger than 1.25 MiB, so no drain could deliver it",
  ],
  [{ payload_json: `"${"x".repeat(3 * 2 ** 20)}"` }, "the entry is larger than 3 MiB"],
  [
    {
      source_id: "/turnbox/alerts",
      event_type: "turnbox.alerts.raised",
      payload_json: JSON.stringify({ alert, labels: {} }),
    },
    'the alert belongs to run "old", and a run that has paged cannot be renamed',
  ],
])("a bad entry refuses its run by name, and nothing is written (%#)", async (columns, cause) => {
  const store = await openStore();
  const bad = row(1, columns);
  expect(await importInto(store, exportWith([row(0, { run_id: "fine" }), row(0), bad]))).toEqual({
    error: expect.stringContaining("1 run refused, so nothing was written"),
    refusals: [`run ${JSON.stringify(bad.run_id)}: line 4: ${cause}`],
  });
  expect(await contentOf(store)).toEqual({});
});

test("skipping refused runs, or a prefix, imports the others and no part of those", async () => {
  const file = exportWith([row(0), row(0, { run_id: "fine" }), row(1, { payload_json: "" }), row(2)]);
  for (const [options, refused] of [
    [{ skipRefused: true }, 1],
    [{ prefix: "fi" }, 0],
  ]) {
    const store = await openStore();
    expect(await importInto(store, file, options)).toMatchObject({ runs: 1, refused });
    expect(Object.keys(await contentOf(store))).toEqual(["fine"]);
  }
});

describe("a run that the journal has", () => {
  test("is left alone by a repeat, also once it has gone on", async () => {
    const server = await serve();
    const store = await openStore({ db: server.db });
    await importInto(store, exportWith(ENTRIES));
    expect(await importInto(store, exportWith(ENTRIES))).toMatchObject({ entries: 0, unchanged: 1 });
    expect((await server.client.send("r1", steer("go on"))).seq).toBe(3n);
    expect(await importInto(store, exportWith(ENTRIES))).toMatchObject({ entries: 0, unchanged: 1 });
    expect((await contentOf(store)).r1).toHaveLength(4);
  });

  test("is extended if it is the start of the source, also under a live server", async () => {
    const server = await serve();
    const store = await openStore({ db: server.db });
    await importInto(store, exportWith(rows(2)));
    await server.client.notifications.pending({ runId: "r1" });
    expect(await importInto(store, exportWith(rows(5)))).toMatchObject({ runs: 1, entries: 3 });
    expect((await server.client.send("r1", steer("go on"))).seq).toBe(5n);
  });

  test("refuses the import if it differs in anything", async () => {
    const store = await openStore();
    await importInto(store, exportWith(rows(2)));
    const changes = {
      seq: 9,
      source_id: "/x",
      source_seq: null,
      emitted_at_ms: 1,
      event_type: "x",
      payload_json: "{ }",
      meta_json: "1",
    };
    for (const [column, value] of Object.entries(changes)) {
      const file = exportWith([row(0, { run_id: "new" }), row(0), row(1, { [column]: value })]);
      const { refusals } = await importInto(store, file);
      expect(refusals).toEqual(['run "r1": the journal has another run of this id: they differ at seq 1']);
    }
    expect(Object.keys(await contentOf(store))).toEqual(["r1"]);
  });

  test("is not mixed with the source if it begins during the import", async () => {
    const server = await serve();
    const wrapJournal = intercept("commit", () => server.client.send("r1", steer("mine")));
    const store = await openStore({ db: server.db, wrapJournal });
    expect((await importInto(store, exportWith(ENTRIES))).error).toContain('run "r1" was written by something else');
    expect((await contentOf(store)).r1).toHaveLength(1);
  });
});

test("an interrupted import holds its run, and resumes", async () => {
  const server = await serve();
  const file = exportWith(rows(2500));
  let commits = 0;
  const wrapJournal = intercept("commit", () => ++commits === 2 && Promise.reject(new Error("power cut")));
  expect((await importInto(await openStore({ db: server.db, wrapJournal }), file)).error).toBe("power cut");

  const store = await openStore({ db: server.db });
  await expect(server.client.send("r1", steer("too soon"))).rejects.toThrow("the run is being imported");
  await expect(exportOf(store)).rejects.toThrow('run "r1" is half imported');
  expect(await problemsIn(store)).toMatchObject([{ kind: "import" }]);
  expect((await importInto(store, exportWith(rows(10)))).refusals).toEqual([
    expect.stringContaining("a longer source"),
  ]);

  expect(await importInto(store, file)).toMatchObject({ runs: 1, entries: 1500 });
  expect((await contentOf(store)).r1.map(({ seq }) => seq)).toEqual([...Array(2500).keys()]);
  expect((await server.client.send("r1", steer("now"))).seq).toBe(2500n);
  expect(await problemsIn(store)).toEqual([]);
});
