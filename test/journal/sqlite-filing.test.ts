// A commit reaches the indexes and the table of runs only later. No caller may be able to tell whether it has.
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import fc from "fast-check";
import { expect, test } from "vitest";
import { openJournal } from "../../src/journal/open-journal.ts";
import { scratch } from "../support/scratch.ts";
import { entries, entry, loadOne, open, openTwice, put, range, write } from "./fixtures.ts";

const RUN_IDS = ["a", "b", "c"];

const file = (journal) => journal.staleRuns({ afterKey: 0, window: 9, policyStamp: "policy", policyLoadedAtMs: 0 });

function counts(location) {
  const db = new Database(location, { readonly: true });
  const count = (table) => db.prepare(`SELECT count(*) FROM ${table}`).pluck().get();
  const found = { entries: count("entries"), indexed: count("entries_by_seq"), recent: count("recent_commits") - 1 };
  db.close();
  return found;
}

/** Each does one thing to a run through a journal, and the same to the plain list that stands for it. */
const STEPS = {
  async append(journal, runId, model, count) {
    const run = model.get(runId) ?? { entries: [] };
    const added = range(count).map((index) => {
      const seq = run.entries.length + index;
      return entry(seq, { eventType: seq % 2 ? "odd" : "even", payloadJson: `"${runId} ${seq}"` });
    });
    const summaryJson = `"${runId} at ${added.at(-1).seq}"`;
    const version = await put(journal, runId, { entries: added, summaryJson, dueMs: count });
    model.set(runId, { entries: [...run.entries, ...added], summaryJson, version, dueMs: count });
  },
  async repair(journal, runId, model) {
    const run = model.get(runId);
    if (!run) return;
    const repair = { reindex: [run.entries.at(-1)], unlistAlertIds: [] };
    run.version = await put(journal, runId, { repair, summaryJson: run.summaryJson, dueMs: run.dueMs });
  },
  async failHalfway(journal, runId) {
    const { head } = await loadOne(journal, runId);
    const sound = write(runId, { expected: head, entries: [entry((head?.seq ?? -1) + 1)] });
    await expect(journal.commit([sound, write("torn", { entries: [entry(0), entry(0)] })])).rejects.toThrow();
  },
  async remove(journal, runId, model) {
    if (model.has(runId)) expect(await journal.remove({ runId, ...model.get(runId).version })).toBe(true);
    model.delete(runId);
  },
  file,
};

async function expectToMatch(journal, model) {
  const runIds = [...model.keys()].sort();
  const summaries = runIds.map((runId) => model.get(runId).summaryJson);
  const versions = runIds.map((runId) => ({ runId, ...model.get(runId).version }));
  const byRun = (heads) => heads.toSorted((one, other) => one.runId.localeCompare(other.runId));
  expect(await journal.listRuns({ prefix: "", afterRunId: "", limit: 9 })).toEqual(summaries);
  expect((await journal.summaries(RUN_IDS)).sort()).toEqual(summaries);
  expect(byRun(await journal.heads(RUN_IDS))).toEqual(versions);
  expect(byRun(await journal.listHeads({ afterKey: 0, limit: 9 }))).toEqual(versions);
  for (const runId of RUN_IDS) {
    const { entries: all = [], version, dueMs } = model.get(runId) ?? {};
    const { head, tail, found } = await loadOne(journal, runId, { identities: [...all, entry(all.length)] });
    expect([tail, found]).toEqual([all, all]);
    expect(head).toEqual(version && expect.objectContaining({ ...version, seq: all.length - 1, dueMs }));
    const odd = all.filter(({ seq, eventType }) => seq > 1 && eventType === "odd");
    const page = await journal.read({ runId, afterSeq: 1, limit: 2, eventTypes: ["odd"] });
    expect(page).toMatchObject({ entries: odd.slice(0, 2), hasMore: odd.length > 2 });
  }
}

test("two processes see the same runs whichever of them writes, files, fails or looks, and whenever", async () => {
  const step = fc.record({
    name: fc.constantFrom("append", "append", "append", ...Object.keys(STEPS)),
    runId: fc.constantFrom(...RUN_IDS),
    count: fc.integer({ min: 1, max: 3 }),
    actor: fc.nat(1),
    looker: fc.nat(3),
  });
  const agrees = fc.asyncProperty(fc.array(step, { minLength: 10, maxLength: 30 }), async (steps) => {
    const [one, other] = await openTwice();
    const journals = [one, other];
    const model = new Map();
    for (const { name, runId, count, actor, looker } of steps) {
      await STEPS[name](journals[actor], runId, model, count);
      if (journals[looker]) await expectToMatch(journals[looker], model);
    }
    for (const journal of journals) await expectToMatch(journal, model);
  });
  await fc.assert(agrees, { seed: 1, numRuns: 40 });
});

test("what a process had not filed when it died is found by the next", async () => {
  const [journal, , location] = await openTwice();
  const model = new Map();
  await STEPS.append(journal, "a", model, 3);
  await file(journal);
  for (const runId of RUN_IDS) await STEPS.append(journal, runId, model, 2);
  const left = join(scratch(), "left.db");
  for (const suffix of ["", "-wal"]) copyFileSync(location + suffix, left + suffix);

  await expectToMatch(await open(left), model);
  expect(counts(left)).toEqual({ entries: 9, indexed: 3, recent: 3 });
});

test("commits are filed once they hold many entries, or many bytes", async () => {
  const [journal, , location] = await openTwice();
  await put(journal, "long", { entries: entries(8191) });
  expect(counts(location)).toEqual({ entries: 8191, indexed: 0, recent: 1 });
  await put(journal, "short");
  expect(counts(location)).toEqual({ entries: 8192, indexed: 8192, recent: 0 });

  const summaryJson = JSON.stringify("x".repeat(1024 * 1024));
  for (const recent of [1, 2, 3, 0]) {
    await put(journal, "short", { summaryJson });
    expect(counts(location).recent).toBe(recent);
  }
});

test("a process that wrote files as it closes, and one that only read changes nothing", async () => {
  const location = join(scratch(), "journal.db");
  const [writer, reader] = [await openJournal(location), await openJournal(location)];
  await put(writer, "run");
  await loadOne(reader, "run");
  await reader.close();
  expect(counts(location)).toEqual({ entries: 1, indexed: 0, recent: 1 });
  await writer.close();
  expect(counts(location)).toEqual({ entries: 1, indexed: 1, recent: 0 });
});

test("a seq that a run already has is refused when it is committed, filed or not", async () => {
  const journal = await open();
  await put(journal, "run", { entries: entries(2) });
  await expect(put(journal, "run", { entries: [entry(1)] })).rejects.toThrow("seq 1");
  await file(journal);
  await expect(put(journal, "run", { entries: [entry(1)] })).rejects.toThrow("seq 1");
});

test("a time that a run's row cannot hold is refused when it is committed", async () => {
  const journal = await open();
  await put(journal, "run");
  for (const field of ["dueMs", "waivedThroughMs", "policyLoadedAtMs"]) {
    await expect(put(journal, "run", { [field]: 1.5 })).rejects.toThrow("whole numbers");
  }
  await expect(file(journal)).resolves.toBeDefined();
});

test("the id of a lost entry goes to a later one, and neither filing, reading nor removing mixes them up", async () => {
  const [journal, , location] = await openTwice();
  const loseLast = () => new Database(location).exec("DELETE FROM entries WHERE id = 2").close();
  const tailOf = async (runId) => (await loadOne(journal, runId)).tail;
  await put(journal, "run", { entries: entries(2) });
  await file(journal);
  loseLast();
  const again = entry(2, { sourceSeq: 1 });
  const version = await put(journal, "run", { entries: [again] });
  await file(journal);
  expect(await tailOf("run")).toEqual([entry(0), again]);

  loseLast();
  await put(journal, "other");
  await journal.remove(version);
  expect(await tailOf("other")).toEqual([entry(0)]);
});

test("waiting for a lock does not make a process read the recent commits again, and a damaged one is named", async () => {
  const [journal, other, location] = await openTwice();
  const expected = await put(journal, "run");
  const db = new Database(location);
  db.exec("UPDATE recent_commits SET runs_json = 'garbage' WHERE id = 2; BEGIN IMMEDIATE");
  const waiting = journal.commit([write("run", { expected })]);
  db.exec("COMMIT").close();
  expect(await waiting).toEqual([{ ...expected, revision: 2 }]);
  await expect(loadOne(other, "run")).rejects.toThrow("row 2 of recent_commits cannot be read");
});
