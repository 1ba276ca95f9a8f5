import { expect, test } from "vitest";
import { Code, connect, Decision, followup, Kind, QueueFullError, steer, systemEvent } from "../../src/client/index.ts";
import { serve } from "../support/serve.ts";
import { callsOf, PATIENCE } from "./fixtures.ts";

const runId = "r1";

async function fullQueue() {
  const server = await serve({ queue: { capacity: 1 } });
  const client = connect(server);
  await client.send(runId, { ...steer("first"), id: "first" });
  const pendingIds = async () =>
    (await client.notifications.pending({ runId })).items.map(({ notification }) => notification.id);
  return { server, client, pendingIds };
}

test("each helper makes its kind of notification, under an id of its own", async () => {
  const client = connect(await serve());
  for (const each of [steer("a"), steer("a"), followup("b"), systemEvent("1", "")]) await client.send(runId, each);
  expect(await client.send(runId, systemEvent("2", ""))).toMatchObject({ decision: Decision.COALESCED });
  const { items } = await client.notifications.pending({ runId });
  expect(items.map(({ notification }) => [notification.kind, JSON.parse(notification.payloadJson)])).toEqual([
    [Kind.STEER, { kind: "Message", body: "a" }],
    [Kind.STEER, { kind: "Message", body: "a" }],
    [Kind.FOLLOWUP, { kind: "Message", body: "b" }],
    [Kind.SYSTEM_EVENT, 2],
  ]);
});

test.each([undefined, 100, Number.NaN])(
  "a queue that stays full throws, with waitForRoomMs %s",
  async (waitForRoomMs) => {
    const { client, pendingIds } = await fullQueue();
    const sent = client.send(runId, { ...steer("second"), id: "second" }, { waitForRoomMs });
    await expect(sent).rejects.toEqual(new QueueFullError(runId, "second"));
    expect(await pendingIds()).toEqual(["first"]);
  },
);

test("it waits for room", async () => {
  const { server, client, pendingIds } = await fullQueue();
  const sent = client.send(runId, steer("second"), { waitForRoomMs: Infinity });
  await expect.poll(() => callsOf(server, "Admit"), PATIENCE).toBeGreaterThan(2);
  await client.notifications.drain({ runId, boundary: "turn-0" });
  const { decision, notificationId } = await sent;
  expect([decision, await pendingIds()]).toEqual([Decision.ADMITTED, [notificationId]]);
});

test("a signal ends the wait", async () => {
  const { client } = await fullQueue();
  const sent = client.send(runId, steer("second"), { waitForRoomMs: Infinity, signal: AbortSignal.timeout(100) });
  await expect(sent).rejects.toMatchObject({ code: Code.Canceled });
});

test("text that starts with U+FEFF comes back as it was sent", async () => {
  const client = connect(await serve());
  await client.send(runId, { ...steer("\ufeffgo"), id: "\ufeffa" });
  const [{ id, item }] = (await client.notifications.drain({ runId, boundary: "1" })).notifications;
  expect([id, item.value.value.body]).toEqual(["\ufeffa", "\ufeffgo"]);
});
