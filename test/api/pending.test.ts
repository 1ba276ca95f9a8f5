import { randomBytes } from "node:crypto";
import { describe, expect, test } from "vitest";
import { LISTENERS, serve } from "../support/serve.ts";
import { aFollowup, anEvent, aSteer, aSteerOf, holding, idsOf, MIB, RUN, runOf, WatchedClock } from "./fixtures.ts";

const NOTE = { eventType: "note", payloadJson: "1" };
const brief = (state) => [state.seq, ...idsOf(state)];

describe.each(LISTENERS)("Pending over %s", (listener) => {
  test("an unknown run is empty, has no seq, and is not made by looking", async () => {
    const server = await serve({}, { listener });
    const run = runOf(server);
    const pending = await run.pending();
    expect([pending.items, pending.seq, pending.capacity, pending.hasMore]).toEqual([[], undefined, 128, false]);
    await Promise.all([run.read(), run.drains(), run.watch().next(), server.client.alerts.preview({ runId: RUN })]);
    expect(await run.summary()).toBeUndefined();
    expect((await server.client.runs.listRuns({})).runs).toEqual([]);
  });

  test("lists every lineage or one, with the seq that it is true at", async () => {
    const run = runOf(await serve({}, { listener }));
    await run.admitAll(aFollowup("f"), aSteer("child's", { targetLineageId: "child" }), aSteer("a"));
    await run.append(NOTE);
    expect(brief(await run.pending())).toEqual([3n, "f", "child's", "a"]);
    expect(brief(await run.pending({ targetLineageId: RUN }))).toEqual([3n, "f", "a"]);
    expect(brief(await run.pending({ afterSeq: 0n }))).toEqual([3n, "child's", "a"]);
  });

  test("pages past 1.5 MiB, with a replacement in the place of what it replaced", async () => {
    const run = runOf(await serve({}, { listener }));
    await run.admitAll(anEvent("old", "k"), aSteerOf("a", MIB), aSteerOf("b", MIB), aSteer("c"), anEvent("new", "k"));
    const first = await run.pending();
    expect([idsOf(first), first.hasMore]).toEqual([["new", "a"], true]);
    const second = await run.pending({ afterSeq: first.items.at(-1).seq });
    expect([idsOf(second), second.hasMore]).toEqual([["b", "c"], false]);
  });
});

describe.each(LISTENERS)("WatchPending over %s", (listener) => {
  async function start() {
    const clock = new WatchedClock();
    const server = await serve({}, { listener, clock });
    return { clock, server, run: runOf(server) };
  }

  test("sends the state at once, then after each change to the lineage's queue", async () => {
    const { run } = await start();
    const watch = run.watch({ targetLineageId: RUN });
    expect(brief(await watch.next())).toEqual([undefined]);
    await run.admit(anEvent("old", "k"));
    expect(brief(await watch.next())).toEqual([0n, "old"]);
    await run.append(NOTE);
    await run.admitAll(aSteer("child's", { targetLineageId: "child" }), anEvent("new", "k"));
    expect(brief(await watch.next())).toEqual([3n, "new"]);
    await run.withdraw("new");
    expect(brief(await watch.next())).toEqual([4n]);
  });

  test.each([false, true])("a quiet stream repeats its state every 30 s (replay: %s)", async (replay) => {
    const { clock, run } = await start();
    await run.admit(aSteer("a"));
    const watch = run.watch({ replay });
    const first = await watch.next();
    for (const _ of [1, 2]) {
      await clock.runOut(30_000);
      expect(await watch.next()).toEqual(first);
    }
  });

  test("replay sends the state after every queue record, then follows the tail", async () => {
    const { server, run } = await start();
    await run.admitAll(aSteer("a"), aFollowup("f"));
    await run.append(NOTE);
    await run.drain("1");
    await run.drain("2");
    const watch = run.watch({ replay: true });
    const history = await watch.until(({ seq }) => seq === 4n);
    expect(history.map(brief)).toEqual([
      [0n, "a"],
      [1n, "a", "f"],
      [3n, "f"],
      [4n, "f"],
    ]);

    // One commit, and so one wake-up, for two records.
    const admissions = ["b", "c"].map((id) => ({ runId: RUN, notification: aSteer(id) }));
    await server.client.notifications.admitBatch({ admissions });
    await run.close({ force: true });
    const tail = await watch.until(({ items }) => items.length === 0);
    expect(tail.map(brief)).toEqual([[5n, "f", "b"], [6n, "f", "b", "c"], [7n]]);
  });

  test("replay goes on from after_seq, and with nothing to replay sends the state as it is", async () => {
    const { run } = await start();
    await run.admitAll(aSteer("a"), aSteer("b"));
    expect(brief(await run.watch({ replay: true, afterSeq: 0n }).next())).toEqual([1n, "a", "b"]);
    const caughtUp = run.watch({ replay: true, afterSeq: 1n });
    expect(brief(await caughtUp.next())).toEqual([1n, "a", "b"]);
    await run.drain("1");
    expect(brief(await caughtUp.next())).toEqual([2n]);
  });

  test.each([false, true])("follows a run that is deleted and begun again (replay: %s)", async (replay) => {
    const { server, run } = await start();
    await run.admitAll(aSteer("a"), aSteer("b"));
    const watch = run.watch({ replay });
    await watch.until(({ seq }) => seq === 1n);
    const [version] = await server.journal.heads([RUN]);
    expect(await server.journal.remove(version)).toBe(true);
    await run.admit(aFollowup("a"));
    const state = (await watch.until(({ seq }) => seq === 0n)).at(-1);
    expect(state.items).toEqual((await run.pending()).items);
  });

  test("a slow reader gets the newest state and not a backlog", async () => {
    const { server, run } = await start();
    // Random, because Connect compresses: the sockets would hold every state of a ballast that repeats itself.
    const payloadJson = JSON.stringify({ body: randomBytes(750_000).toString("base64") });
    await run.admit({ ...aSteerOf("ballast", MIB), payloadJson });
    const watch = run.watch();
    await watch.next();
    const changes = 60;
    for (let index = 1; index <= changes; index++) await run.admit(anEvent(`e${index}`, "k"));
    const states = await watch.until(({ seq }) => seq === BigInt(changes));
    expect(idsOf(states.at(-1))).toEqual(["ballast", `e${changes}`]);
    // Each state is 2 MiB, and only what the sockets' buffers hold can be under way.
    expect(states.length).toBeLessThan(changes / 2);
    expect(server.logs).toEqual([]);
  });

  test("a reader that leaves, stalled or not, gives up its place", async () => {
    const { server, run } = await start();
    await run.admit(aSteerOf("ballast", MIB));
    for (let index = 0; index < 20; index++) await run.admit(anEvent(`e${index}`, "k"));
    const watches = [run.watch(), run.watch({ replay: true })];
    for (const watch of watches) await watch.next();
    await holding(server, "streams", 2);
    for (const watch of watches) watch.cancel();
    await holding(server, "streams", 0);
    expect(server.logs).toEqual([]);
  });
});
