// A watcher that this server's own commit wakes takes the state from that commit, and does not look for itself.
import { expect, test } from "vitest";
import { serve } from "../support/serve.ts";
import { aSteer, idsOf, runOf, WatchedClock } from "./fixtures.ts";

/** A server with a watcher that has been sent the empty queue. `around` stands in front of each journal call. */
async function watched(around) {
  const clock = new WatchedClock();
  const wrapJournal = (journal) =>
    new Proxy(journal, {
      get: (_, name) =>
        typeof journal[name] === "function" ? (...args) => around(name, () => journal[name](...args)) : undefined,
    });
  const server = await serve({}, { clock, wrapJournal });
  await server.service.engine.paging.swept;
  const run = runOf(server);
  const watch = run.watch();
  await watch.next();
  await clock.untilSet(30_000);
  return { server, run, watch };
}

test("a change that this server made reaches the watcher with no read of the journal", async () => {
  const calls = [];
  const { run, watch } = await watched((name, call) => {
    calls.push(name);
    // A hint may tell of the commit before its answer does.
    return name === "onHint" ? () => {} : call();
  });
  await run.admit(aSteer("a"));
  const { items } = await watch.next();
  const reads = calls.slice(calls.lastIndexOf("commit")).filter((name) => ["load", "find", "read"].includes(name));
  expect(reads).toEqual([]);
  expect(items).toEqual((await run.pending()).items);
});

test("a commit whose answer comes after news of a later one does not hide the later one", async () => {
  let meanwhile: (() => Promise<void>) | undefined;
  const { server, run, watch } = await watched((name, call) =>
    name === "commit" ? call().finally(() => meanwhile?.()) : call(),
  );
  const other = runOf(await serve({}, { db: server.db }));
  meanwhile = async () => {
    meanwhile = undefined;
    await other.admit(aSteer("theirs"));
    // The watcher's look waits behind the admission.
    await expect.poll(() => server.service.engine.store.runs.queued, { timeout: 30_000 }).toBeGreaterThan(1);
  };
  await run.admit(aSteer("ours"));
  expect(idsOf(await watch.next())).toEqual(["ours", "theirs"]);
});
