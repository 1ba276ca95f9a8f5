import { describe, expect, test } from "vitest";
import { LISTENERS, serve } from "../support/serve.ts";
import { aFollowup, anEvent, aSteer, aSteerOf, failureOf, holding, idsOf, runOf, WatchedClock } from "./fixtures.ts";

describe.each(LISTENERS)("Drain over %s", (listener) => {
  const start = async () => runOf(await serve({}, { listener }));

  test("takes every steer of its lineage, and a repeat gets the same whatever else it says", async () => {
    const run = await start();
    await run.admitAll(aSteer("a"), aFollowup("f"), aSteer("child's", { targetLineageId: "child" }), aSteer("b"));
    const first = await run.drain("1", { wouldIdle: true });
    expect(first).toMatchObject({ boundary: "1", duplicate: false, seq: 4n, pendingCount: 1 });
    expect(idsOf(first)).toEqual(["a", "b"]);

    await run.admit(aSteer("late"));
    const repeat = await run.drain("1", { targetLineageId: "r", cutoffSeq: 0n, maxPayloadBytes: 1 });
    expect(repeat).toEqual({ ...first, duplicate: true, pendingCount: 2 });
    expect((await run.pending()).seq).toBe(5n);
    expect(idsOf(await run.drain("1", { targetLineageId: "child" }))).toEqual(["child's"]);
  });

  test("records a boundary that delivered nothing, so it stays empty", async () => {
    const run = await start();
    expect(await run.drain("1")).toMatchObject({ notifications: [], seq: 0n, duplicate: false });
    await run.admit(aSteer("a"));
    expect(await run.drain("1")).toMatchObject({ notifications: [], seq: 0n, duplicate: true, pendingCount: 1 });
  });

  test("hands over follow-ups and events one at a time, only to a lineage that would idle", async () => {
    const run = await start();
    await run.admitAll(anEvent("e"), aFollowup("f"));
    expect(idsOf(await run.drain("1"))).toEqual([]);
    expect(idsOf(await run.drain("2", { wouldIdle: true }))).toEqual(["e"]);
    expect(idsOf(await run.drain("3", { wouldIdle: true }))).toEqual(["f"]);
  });

  test("a cutoff of 0 is a cutoff, and a steer that it holds does not block a follow-up", async () => {
    const run = await start();
    await run.admitAll(aSteer("a"), aSteer("b"), aFollowup("f"));
    expect(idsOf(await run.drain("1", { cutoffSeq: 0n, wouldIdle: true }))).toEqual(["a"]);
    expect(idsOf(await run.drain("2", { cutoffSeq: 0n, wouldIdle: true }))).toEqual(["f"]);
    expect(idsOf(await run.drain("3", { cutoffSeq: 2n ** 63n - 1n }))).toEqual(["b"]);
  });

  test("stops at max_payload_bytes, skips nothing, and always takes the first", async () => {
    const run = await start();
    await run.admitAll(aSteerOf("a", 50), aSteerOf("b", 50), aSteerOf("large", 500), aSteerOf("c", 20));
    expect(idsOf(await run.drain("1", { maxPayloadBytes: 100 }))).toEqual(["a", "b"]);
    expect(idsOf(await run.drain("2", { maxPayloadBytes: 100 }))).toEqual(["large"]);
    expect(idsOf(await run.drain("3", { maxPayloadBytes: 1 }))).toEqual(["c"]);
  });

  test("a slash in a lineage or a boundary does not make two drains one", async () => {
    const run = await start();
    await run.drain("b/c", { targetLineageId: "a" });
    expect((await run.drain("c", { targetLineageId: "a/b" })).duplicate).toBe(false);
    expect((await run.drain("a/b%2Fc")).duplicate).toBe(false);
  });
});

describe.each(LISTENERS)("Drain with wait_ms over %s", (listener) => {
  const waitMs = 600_000;
  async function start() {
    const clock = new WatchedClock();
    const server = await serve({}, { listener, clock });
    return { clock, server, run: runOf(server) };
  }

  test("sleeps through what is not for it, and records once when something is", async () => {
    const { server, run } = await start();
    const waiting = run.drain("1", { waitMs });
    await holding(server, "waitingDrains", 1);
    await run.admitAll(aFollowup("f"), aSteer("child's", { targetLineageId: "child" }), aSteer("a"));
    expect(await waiting).toMatchObject({ notifications: [{ id: "a" }], seq: 3n, duplicate: false });
    expect((await run.drains()).drains).toHaveLength(1);
    await holding(server, "waitingDrains", 0);
  });

  test("records an empty boundary when the time is up, and a repeat does not wait", async () => {
    const { clock, run } = await start();
    const waiting = run.drain("1", { waitMs });
    await clock.runOut(waitMs);
    expect(await waiting).toMatchObject({ notifications: [], seq: 0n, duplicate: false });
    expect(await run.drain("1", { waitMs })).toMatchObject({ notifications: [], duplicate: true });
  });

  test("two that wait at one boundary get one delivery", async () => {
    const { server, run } = await start();
    const waiting = [1, 2].map(() => run.drain("1", { waitMs, wouldIdle: true }));
    await holding(server, "waitingDrains", 2);
    await run.admit(aFollowup("f"));
    const replies = await Promise.all(waiting);
    expect(replies.map(idsOf)).toEqual([["f"], ["f"]]);
    expect(replies.map(({ duplicate }) => duplicate).sort()).toEqual([false, true]);
  });

  test("one that is cancelled records nothing, then or later", async () => {
    const { clock, server, run } = await start();
    const controller = new AbortController();
    const waiting = failureOf(run.drain("1", { waitMs }, { signal: controller.signal }));
    await holding(server, "waitingDrains", 1);
    controller.abort();
    expect((await waiting).code).toBe("Canceled");
    await holding(server, "waitingDrains", 0);
    await run.admit(aSteer("a"));
    clock.advance(waitMs);
    expect(await run.drain("1")).toMatchObject({ notifications: [{ id: "a" }], seq: 1n, duplicate: false });
    expect(server.logs).toEqual([]);
  });

  test("one whose deadline passes records nothing", async () => {
    const { server, run } = await start();
    expect((await failureOf(run.drain("1", { waitMs }, { timeoutMs: 100 }))).code).toBe("DeadlineExceeded");
    await holding(server, "waitingDrains", 0);
    expect((await run.read()).entries).toEqual([]);
  });
});
