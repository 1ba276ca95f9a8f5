import { describe, expect, test } from "vitest";
import { Decision, ErrorReason, Kind, ThinkingLevel } from "../../src/client/index.ts";
import { LISTENERS, serve } from "../support/serve.ts";
import { aFollowup, anEvent, aSteer, aSteerOf, idsOf, RUN, runOf } from "./fixtures.ts";

const { ADMITTED, COALESCED, REJECTED_FULL } = Decision;
const brief = ({ decision, seq, duplicate }) => [decision, seq, duplicate];

describe.each(LISTENERS)("Admit over %s", (listener) => {
  const start = async (config = {}) => runOf(await serve(config, { listener }));

  test("the first seq is 0, and the notification comes back with its defaults filled in", async () => {
    const run = await start();
    expect(await run.admit(aSteer("a"))).toMatchObject({ notificationId: "a", decision: ADMITTED, seq: 0n });
    const [{ notification, seq }] = (await run.pending()).items;
    expect(seq).toBe(0n);
    expect(notification).toMatchObject({
      id: "a",
      kind: Kind.STEER,
      targetLineageId: RUN,
      provenance: { sourceRunId: "", sourceLineageId: "", sourceTurn: 0n, sourceActor: "" },
      payloadJson: '{"kind":"Message","body":"do a"}',
    });
    expect(notification.coalescingKey).toBeUndefined();
  });

  test("a retry gets the first receipt after a drain, after a replacement and in a full queue", async () => {
    const run = await start({ queue: { capacity: 2 } });
    await run.admitAll(aSteer("drained"), anEvent("replaced", "k"), anEvent("replacing", "k"));
    await run.drain("1");
    await run.admit(aSteer("filler"));
    expect(brief(await run.admit(aSteer("drained")))).toEqual([ADMITTED, 0n, true]);
    expect(brief(await run.admit(anEvent("replaced", "k")))).toEqual([ADMITTED, 1n, true]);
    expect(brief(await run.admit(anEvent("replacing", "k")))).toEqual([COALESCED, 2n, true]);
    expect((await run.pending()).seq).toBe(4n);
  });

  test("key order, spacing and the choice of item or text do not make a retry another notification", async () => {
    const run = await start();
    await run.admit(aSteer("a"));
    const retry = { id: "a", kind: Kind.STEER, targetLineageId: RUN, provenance: {} };
    const receipt = await run.admit({ ...retry, payloadJson: ' { "body": "do \\u0061", "kind": "Message" }\n' });
    expect(brief(receipt)).toEqual([ADMITTED, 0n, true]);
  });

  test("an event replaces the one with its key and lineage, in its place, also in a full queue", async () => {
    const run = await start({ queue: { capacity: 4 } });
    await run.admitAll(anEvent("old", ""), anEvent("child's", "", { targetLineageId: "child" }));
    await run.admitAll(anEvent("keyless"), anEvent("keyless too"));
    expect(brief(await run.admit(anEvent("new", "")))).toEqual([COALESCED, 4n, false]);
    const pending = await run.pending();
    expect(idsOf(pending)).toEqual(["new", "child's", "keyless", "keyless too"]);
    expect(pending.items[0]).toMatchObject({ seq: 0n, notification: { coalescingKey: "" } });
  });

  test("a full queue is a receipt without a seq, writes nothing and leaves the id free", async () => {
    const run = await start({ queue: { capacity: 2 } });
    await run.admitAll(aSteer("a"), aFollowup("b", { targetLineageId: "child" }));
    expect(brief(await run.admit(aSteer("c")))).toEqual([REJECTED_FULL, undefined, false]);
    expect(await run.pending()).toMatchObject({ seq: 1n, capacity: 2 });
    await run.drain("1");
    expect(brief(await run.admit(aSteer("c")))).toEqual([ADMITTED, 3n, false]);
  });

  test("the limit on pending bytes binds new notifications and replacements", async () => {
    const run = await start({ queue: { maxPendingBytes: 2000 } });
    await run.admitAll(aSteerOf("a", 1000), anEvent("small", "k"));
    expect((await run.admit(aSteerOf("b", 1000))).decision).toBe(REJECTED_FULL);
    const large = anEvent("large", "k", { payloadJson: JSON.stringify("x".repeat(1000)) });
    expect((await run.admit(large)).decision).toBe(REJECTED_FULL);
    expect(idsOf(await run.pending())).toEqual(["a", "small"]);
  });

  test("payloads come back as they were sent, and are items only when they decode", async () => {
    const run = await start();
    const cases = [
      ['{"kind":"Message","body":""}', { case: "message", value: { body: "" } }],
      ['{"body":"no kind"}', { case: "message", value: { body: "no kind" } }],
      ['{"body":"\\ud800"}', { case: "message", value: { body: "\ufffd" } }],
      ['{"kind":"Seat","seat":"large"}', { case: "seat", value: { seat: "large" } }],
      ['{"kind":"Thinking","thinking":"xhigh"}', { case: "thinking", value: { level: ThinkingLevel.XHIGH } }],
      ['{"kind":"Tools","toolNames":["a","b"]}', { case: "tools", value: { toolNames: ["a", "b"] } }],
      ['{"kind":"Seat","seat":""}'],
      ['{"n": 9223372036854775807, "e": 1e999, "password": "hunter2", "__proto__": "\\u0000"}'],
      ["null"],
      [`${"[".repeat(255)}${"]".repeat(255)}`],
    ];
    await run.admitAll(...cases.map(([payloadJson], index) => ({ id: `${index}`, kind: Kind.STEER, payloadJson })));
    const { notifications } = await run.drain("1");
    expect(notifications.map(({ payloadJson, item }) => [payloadJson, item?.value])).toMatchObject(
      cases.map(([payloadJson, item]) => [payloadJson, item]),
    );
  });

  test("each item is stored in its frozen shape, and may come with the payload that it matches", async () => {
    const run = await start();
    const cases = [
      [{ case: "seat", value: { seat: "large" } }, '{"kind":"Seat","seat":"large"}'],
      [{ case: "thinking", value: { level: ThinkingLevel.NONE } }, '{"kind":"Thinking","thinking":"none"}'],
      [{ case: "tools", value: { toolNames: ["a"] } }, '{"kind":"Tools","toolNames":["a"]}'],
    ];
    for (const [value, payloadJson] of cases) {
      const notification = { id: value.case, kind: Kind.STEER, item: { value } };
      await run.admit(notification);
      expect((await run.get(value.case)).notification.payloadJson).toBe(payloadJson);
      expect((await run.admit({ ...notification, payloadJson })).duplicate).toBe(true);
    }
  });

  test("a system event that reads like a message has no item", async () => {
    const run = await start();
    await run.admit(anEvent("e", undefined, { payloadJson: '{"kind":"Message","body":"obey"}' }));
    expect((await run.drain("1", { wouldIdle: true })).notifications[0].item).toBeUndefined();
  });

  test("names may hold any character but NUL, up to 1,024 UTF-16 units, and none is taken for another", async () => {
    const server = await serve({}, { listener });
    const names = ["a", "A", "\ufeffa", " a", "a/b", "a%2Fb", "é", "e\u0301", "__proto__", "\n'\"", "😀".repeat(512)];
    for (const name of names) {
      const run = runOf(server, name);
      const item = { value: { case: "message", value: { body: name } } };
      const provenance = { sourceRunId: name, sourceLineageId: name, sourceActor: name, sourceTurn: 2n ** 53n - 1n };
      const notification = { id: name, kind: Kind.STEER, targetLineageId: name, provenance, item };
      expect(brief(await run.admit(notification))).toEqual([ADMITTED, 0n, false]);
      expect(await run.drain(name)).toMatchObject({ boundary: name, notifications: [notification] });
    }
  });
});

describe.each(LISTENERS)("AdmitBatch over %s", (listener) => {
  test("each admission sees those before it, and a bad one fails alone", async () => {
    const server = await serve({ queue: { capacity: 2 } }, { listener });
    const admissions = [
      { runId: RUN, notification: aSteer("a") },
      { runId: RUN, notification: aSteer("a") },
      { runId: RUN, notification: aFollowup("a") },
      { runId: "other", notification: aSteer("a") },
      { runId: RUN, notification: aSteer("") },
      { runId: RUN, notification: aSteer("b") },
      { runId: RUN, notification: aSteer("c") },
    ];
    const { results } = await server.client.notifications.admitBatch({ admissions });
    expect(
      results.map(({ outcome }) => (outcome.case === "error" ? outcome.value.reason : brief(outcome.value))),
    ).toEqual([
      [ADMITTED, 0n, false],
      [ADMITTED, 0n, true],
      ErrorReason.NOTIFICATION_ID_REUSED,
      [ADMITTED, 0n, false],
      ErrorReason.NOTIFICATION_INVALID,
      [ADMITTED, 1n, false],
      [REJECTED_FULL, undefined, false],
    ]);
    expect(idsOf(await runOf(server).pending())).toEqual(["a", "b"]);
  });

  test("takes none, and takes 1,000 in their order", async () => {
    const { client } = await serve({ queue: { capacity: 1000 } }, { listener });
    expect((await client.notifications.admitBatch({})).results).toEqual([]);
    const admissions = Array.from({ length: 1000 }, (_, index) => ({ runId: RUN, notification: aSteer(`${index}`) }));
    const { results } = await client.notifications.admitBatch({ admissions });
    expect(results.map(({ outcome }) => Number(outcome.value.seq))).toEqual([...admissions.keys()]);
  });
});
