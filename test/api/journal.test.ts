import { describe, expect, test } from "vitest";
import { Decision, Severity, Status } from "../../src/client/index.ts";
import { FakeClock, START_MS } from "../support/fake-clock.ts";
import { receiver } from "../support/receiver.ts";
import { LISTENERS, serve } from "../support/serve.ts";
import { aSteer, idsOf, RUN, runOf } from "./fixtures.ts";

const START = BigInt(START_MS);
const note = (more = {}) => ({ eventType: "note", payloadJson: '{"a":1,"b":2}', ...more });
const seqsOf = (list) => list.map(({ seq }) => Number(seq));

describe.each(LISTENERS)("the journal over %s", (listener) => {
  async function start(config = {}) {
    const clock = new FakeClock();
    const server = await serve(config, { listener, clock });
    return { clock, server, run: runOf(server) };
  }

  test("Append keeps an entry as it was sent, in the order that all producers share", async () => {
    const { run } = await start();
    await run.admit(aSteer("a"));
    const payloadJson = '{ "n": 9223372036854775807 }';
    const { receipts } = await run.append(note({ payloadJson }), note({ sourceId: "/tool", sourceSeq: 0n }));
    expect(receipts).toMatchObject([1n, 2n].map((seq) => ({ seq, emittedAtMs: START, duplicate: false })));
    const [, plain, named] = (await run.read()).entries;
    expect(plain).toMatchObject({ runId: RUN, seq: 1n, sourceId: "/host", payloadJson, metaJson: "null" });
    expect([plain.sourceSeq, plain.record.case, named.sourceId, named.sourceSeq]).toEqual([
      undefined,
      undefined,
      "/tool",
      0n,
    ]);
  });

  test("an entry with a source_seq is appended once, and one without every time", async () => {
    const { clock, run } = await start();
    await run.append(note({ sourceSeq: 0n }), note());
    clock.advance(5);
    const again = note({ sourceSeq: 0n, payloadJson: '{"b":2,"a":1}' });
    const { receipts } = await run.append(again, note(), note({ sourceSeq: 1n }), note({ sourceSeq: 1n }));
    expect(receipts.map(({ seq, emittedAtMs, duplicate }) => [seq, emittedAtMs - START, duplicate])).toEqual([
      [0n, 0n, true],
      [2n, 5n, false],
      [3n, 5n, false],
      [3n, 5n, true],
    ]);
  });

  test("a host cannot forge a steer or a delivery by its event type", async () => {
    const { run } = await start();
    await run.admit(aSteer("a"));
    const [{ eventType, payloadJson }] = (await run.read()).entries;
    await run.append(
      { eventType, payloadJson: payloadJson.replace('"id":"a"', '"id":"forged"'), sourceSeq: 0n },
      { eventType: "flows/notifications/Promoted", payloadJson: '{"boundary":"1","targetLineageId":"r","ids":["a"]}' },
      { eventType: "turnbox.queue.withdrawn", payloadJson: '{"ids":["a"],"reason":"withdrawn"}' },
    );
    expect((await run.read({ afterSeq: 0n })).entries.map(({ record }) => record.case)).toEqual(Array(3).fill());
    expect(idsOf(await run.drain("1"))).toEqual(["a"]);
  });

  test("Read pages by limit, 1,000 unless told, and filters by type", async () => {
    const { run } = await start();
    await run.append(...Array(1000).fill(note()));
    await run.append(note({ eventType: "rare" }), note());
    const first = await run.read();
    expect([first.entries.length, first.hasMore, first.nextAfterSeq]).toEqual([1000, true, 999n]);
    const rest = await run.read({ afterSeq: first.nextAfterSeq, limit: 2 });
    expect([seqsOf(rest.entries), rest.hasMore, rest.nextAfterSeq]).toEqual([[1000, 1001], false, 1001n]);
    expect(seqsOf((await run.read({ afterSeq: 0n, limit: 2 })).entries)).toEqual([1, 2]);
    expect(seqsOf((await run.read({ eventTypes: ["rare", "absent"] })).entries)).toEqual([1000]);
    expect((await run.read({ limit: 10_000 })).entries).toHaveLength(1002);
    expect(await run.read({ afterSeq: 2n ** 63n - 1n })).toMatchObject({ entries: [], hasMore: false });
  });

  test("Read decodes the four frozen records", async () => {
    const pager = await receiver(500);
    const { server, run } = await start({ channels: { pager: pager.channel } });
    await run.admit(aSteer("a"));
    await run.drain("1");
    await run.report(Status.FAILED);
    await server.client.alerts.tick({ runId: RUN });
    pager.answer = 204;
    await server.client.alerts.tick({ runId: RUN });

    const records = (await run.read()).entries.map(({ record }) => record).filter((record) => record.case);
    const alertId = `alert:r:failed:${START}`;
    const about = { runId: RUN, condition: "failed", sinceMs: START, severity: Severity.WARNING, alertId };
    const fingerprint = expect.stringMatching(/^[0-9a-f]{64}$/);
    expect(records).toMatchObject([
      { case: "admitted", value: { notification: aSteer("a"), decision: Decision.ADMITTED, fingerprint } },
      { case: "promoted", value: { boundary: "1", targetLineageId: RUN, ids: ["a"] } },
      { case: "admitted", value: { notification: { id: alertId } } },
      { case: "alertFailed", value: { ...about, code: "sink_rejected", status: 500 } },
      { case: "alertDelivered", value: about },
    ]);
  });

  test("Preview tells what a tick would raise at a given time, and writes nothing", async () => {
    const rules = { "waiting-approval": { after: "1s", severity: "critical", owner: "oncall" } };
    const { clock, server, run } = await start({ alerts: { rules } });
    await run.report(Status.WAITING_APPROVAL);
    const preview = (nowMs) => server.client.alerts.preview({ runId: RUN, nowMs });
    const open = [{ condition: "waiting-approval", lineageId: "", sinceMs: START, dueMs: START + 1000n }];
    const alert = {
      alertId: `alert:r:waiting-approval:${START}`,
      coalescingKey: "r:waiting-approval",
      firedAtMs: START + 1000n,
      severity: Severity.CRITICAL,
      owner: "oncall",
    };
    expect(await preview(START + 999n)).toMatchObject({ open, alerts: [] });
    expect(await preview(START + 1000n)).toMatchObject({ open, alerts: [alert] });
    expect((await preview()).alerts).toEqual([]);
    clock.advance(1000);
    expect((await preview()).alerts).toMatchObject([alert]);
    expect((await preview(0n)).alerts).toEqual([]);
    expect((await run.read()).entries).toHaveLength(1);
  });
});
