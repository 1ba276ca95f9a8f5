import { expect, test, vi } from "vitest";
import { newJournal } from "../support/new-journal.ts";
import { claimOf, entry, loadOne, open, openTwice, put, range, request, SOON, want, write } from "./fixtures.ts";

test("servers that start at once on an empty journal share it", async () => {
  const location = await newJournal();
  const journals = await Promise.all(range(8).map(() => open(location)));
  await Promise.all(journals.map((journal, index) => put(journal, `run-${index}`)));
  expect(await journals[0].listHeads({ afterKey: 0, limit: 99 })).toHaveLength(8);
});

test("of two servers that write the same runs in opposite orders, one wins each", async () => {
  const [one, two] = await openTwice();
  const runIds = range(200).map((index) => `run-${index}`);
  let versions = [];
  for (const seq of range(4)) {
    const writesOf = (sourceId) =>
      runIds.map((id, index) => write(id, { expected: versions[index], entries: [entry(seq, { sourceId })] }));
    const [ones, twos] = await Promise.all([one.commit(writesOf("one")), two.commit(writesOf("two").reverse())]);
    twos.reverse();
    expect(ones.map(Boolean)).toEqual(twos.map((version) => !version));
    versions = ones.map((version, index) => version ?? twos[index]);
    const loads = await one.load(runIds.map((id) => request(id)));
    expect(loads.map(({ tail }) => tail[seq].sourceId)).toEqual(ones.map((version) => (version ? "one" : "two")));
  }
});

test("a load sees all of a commit or none of it", async () => {
  const [writer, reader] = await openTwice();
  let expected = await put(writer, "run");
  const identities = range(101).map((sourceSeq) => ({ sourceId: "host", sourceSeq }));
  const writing = async () => {
    for (let seq = 1; seq <= 100; seq++) {
      const snapshot = seq % 3 === 0 ? { shape: "shape", json: `${seq}` } : undefined;
      [expected] = await writer.commit([write("run", { expected, entries: [entry(seq)], snapshot })]);
    }
  };
  const reading = async () => {
    for (let seq = 0; seq < 100; ) {
      const { head, snapshot = "-1", tail, found } = await loadOne(reader, "run", { identities });
      seq = head.seq;
      expect([head.revision - 1, Number(snapshot) + tail.length, found.length - 1]).toEqual([seq, seq, seq]);
    }
  };
  await Promise.all([writing(), reading()]);
});

test("of a commit and a removal, one wins", async () => {
  const [one, two] = await openTwice();
  for (const runId of range(20).map(String)) {
    const expected = await put(one, runId);
    const calls = [() => one.commit([write(runId, { expected })]), () => two.remove({ runId, ...expected })];
    const [[version], isRemoved] = await Promise.all(calls.map((call) => call()));
    expect([isRemoved, (await one.heads([runId])).length]).toEqual(version ? [false, 1] : [true, 0]);
  }
});

test("servers that claim at once never get the same row", async () => {
  const [one, two] = await openTwice();
  await put(one, "run", { work: range(300).map((index) => want(`${index}`, 1)) });
  const drain = async (journal) => {
    const rows = await journal.claim(claimOf({ limit: 7 }));
    return rows.length === 0 ? [] : [...rows, ...(await drain(journal))];
  };
  const claimed = (await Promise.all([one, two, one, two].map(drain))).flat();
  expect(claimed.map(({ key }) => Number(key)).sort((a, b) => a - b)).toEqual(range(300));
});

test("a hint follows another server's commit and removal, until it is stopped", async () => {
  const [writer, watcher] = await openTwice();
  const stopped = vi.fn();
  watcher.onHint(stopped)();
  // As a watcher does: it looks only when it is told to.
  let seen = [];
  watcher.onHint(async () => {
    seen = await watcher.heads(["run"]).catch(() => seen);
  });
  for (const _ of range(3)) {
    const version = { runId: "run", ...(await put(writer, "run")) };
    await expect.poll(() => seen, SOON).toEqual([version]);
  }
  await writer.remove(seen[0]);
  await expect.poll(() => seen, SOON).toEqual([]);
  expect(stopped).not.toHaveBeenCalled();
});
