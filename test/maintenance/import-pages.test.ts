import { expect, test } from "vitest";
import { AlertState, Status } from "../../src/client/index.ts";
import { FakeClock } from "../support/fake-clock.ts";
import { receiver } from "../support/receiver.ts";
import { serve } from "../support/serve.ts";
import { exportOf, importInto, openStore } from "./fixtures.ts";

const MINUTE_MS = 60_000;

/** Lets `prepare` use one server, and moves its runs to another ten minutes later. */
async function move(prepare, { page = false, config: extra = {} } = {}) {
  const clock = new FakeClock();
  const pager = await receiver();
  const config = { channels: { pager: pager.channel }, ...extra };
  const old = await serve(config, { clock });
  await prepare(old.client, pager);
  clock.advance(10 * MINUTE_MS);
  const file = await exportOf(await openStore({ db: old.db }));

  pager.answer = 204;
  pager.posts.length = 0;
  const { client, db } = await serve(config, { clock });
  await importInto(await openStore({ db, config, clock }), file, { page });
  clock.advance(1);
  await client.alerts.tickDue({});
  return {
    client,
    clock,
    sent: () => pager.posts.map(({ body }) => `${body.runId} ${body.condition}`),
    states: async () => (await client.alerts.listAlerts({ filter: { runId: "r1" } })).alerts.map(({ state }) => state),
  };
}

const fail = (client) => client.runs.reportStatus({ runId: "r1", status: Status.FAILED });

async function failUnheard(client, pager) {
  pager.answer = 500;
  await fail(client);
  expect((await client.alerts.tick({ runId: "r1" })).failed).toHaveLength(1);
}

test("an alert that was due is listed as waived, and is not sent", async () => {
  const { sent, states } = await move(fail);
  expect(sent()).toEqual([]);
  expect(await states()).toEqual([AlertState.WAIVED]);
});

test("an alert that falls due after the import is sent", async () => {
  const wait = (client) => client.runs.reportStatus({ runId: "r1", status: Status.WAITING_APPROVAL });
  const { client, clock, sent } = await move(wait);
  expect(sent()).toEqual([]);
  clock.advance(5 * MINUTE_MS);
  await client.alerts.tickDue({});
  expect(sent()).toEqual(["r1 waiting-approval"]);
});

test("a page that was still owed becomes a dead letter, which Redeliver sends", async () => {
  const { client, sent, states } = await move(failUnheard);
  expect(sent()).not.toContain("r1 failed");
  expect(await states()).toEqual([AlertState.DEAD]);
  await client.alerts.redeliver({ filter: { runId: "r1" } });
  expect(sent()).toContain("r1 failed");
  expect(await states()).toEqual([AlertState.FIRING]);
});

test("a page that a silence held is not sent when the silence is over", async () => {
  const { sent, states } = await move(async (client) => {
    await client.alerts.createSilence({ runId: "r1", durationMs: BigInt(MINUTE_MS) });
    await fail(client);
    expect((await client.alerts.tick({ runId: "r1" })).silenced).toHaveLength(1);
  });
  expect(sent()).toEqual([]);
  expect(await states()).toEqual([AlertState.WAIVED]);
});

test.each([
  ["due", fail],
  ["owed", failUnheard],
])("with --page, what was %s is sent", async (_, prepare) => {
  expect((await move(prepare, { page: true })).sent()).toEqual(["r1 failed"]);
});

test("with --page, what was delivered is not sent again", async () => {
  const deliver = async (client) => {
    await fail(client);
    await client.alerts.tick({ runId: "r1" });
  };
  const { sent, states } = await move(deliver, { page: true });
  expect(sent()).toEqual([]);
  expect(await states()).toEqual([AlertState.FIRING]);
});
