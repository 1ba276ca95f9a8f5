import { createGrpcTransport, Http2SessionManager } from "@connectrpc/connect-node";
import { expect, onTestFinished, test } from "vitest";
import { Status, Turnbox } from "../../src/client/index.ts";
import { serve } from "../support/serve.ts";
import { aSteer, aSteerOf, idsOf, MIB, open, runOf } from "./fixtures.ts";

/** The most bytes that a name can take. */
const longest = (index) => String.fromCharCode(0x4e00 + index).repeat(1024);
const range = (length) => Array.from({ length }, (_, index) => index);

/** A server, and a client that refuses a reply past 4 MiB as gRPC clients do. Both listeners send the same messages. */
async function start(config = {}) {
  const baseUrl = `http://${(await serve(config)).grpcAddress}`;
  const sessionManager = new Http2SessionManager(baseUrl);
  onTestFinished(() => sessionManager.abort());
  const client = new Turnbox(createGrpcTransport({ baseUrl, sessionManager, readMaxBytes: 4 * MIB }));
  return { client, run: runOf({ client }, longest(0)) };
}

async function allPages(read, nextOf) {
  const pages = [await read({})];
  for (let next = nextOf(pages[0]); next; next = nextOf(pages.at(-1))) pages.push(await read(next));
  return pages;
}
const bySeq = ({ hasMore, nextAfterSeq }) => hasMore && { afterSeq: nextAfterSeq };

test("the largest messages fit every reply that carries them, as text, record and item", async () => {
  const { run } = await start();
  const sizes = [MIB, MIB / 4 - 10_000, MIB / 4, MIB, MIB / 2 - 7000, MIB];
  const ids = sizes.map((_, index) => `${index}`);
  await run.admitAll(...sizes.map((bytes, index) => aSteerOf(ids[index], bytes)));
  const pending = await allPages(run.pending, ({ hasMore, items }) => hasMore && { afterSeq: items.at(-1).seq });
  expect(pending.flatMap(idsOf)).toEqual(ids);
  expect(await run.watch().next()).toMatchObject({ hasMore: true, seq: 5n });

  const deliveries = [];
  for (const boundary of ["1", "2", "3"]) deliveries.push(idsOf(await run.drain(boundary)));
  expect(deliveries).toEqual([["0", "1", "2"], ["3", "4"], ["5"]]);
  expect((await allPages(run.drains, bySeq)).flatMap(({ drains }) => drains.map(idsOf))).toEqual(deliveries);
  expect((await allPages(run.read, bySeq)).flatMap(({ entries }) => entries)).toHaveLength(9);
});

test("a page of small entries fits, though each repeats the longest run id", async () => {
  const { run } = await start();
  for (const _ of [1, 2]) await run.append(...Array(1000).fill({ eventType: "note", payloadJson: "1" }));
  const pages = await allPages((more) => run.read({ limit: 10_000, ...more }), bySeq);
  expect(pages.flatMap(({ entries }) => entries.map(({ seq }) => Number(seq)))).toEqual(range(2000));
});

test("the receipts of a full batch with the longest ids fit", async () => {
  const { client } = await start({ queue: { capacity: 0 } });
  const admissions = range(1000).map((index) => ({ runId: "r", notification: { ...aSteer("a"), id: longest(index) } }));
  expect((await client.notifications.admitBatch({ admissions })).results).toHaveLength(1000);
});

test("summaries with the most and longest labels are listed and watched in pages that fit", async () => {
  const { client } = await start();
  const watch = () => open((options) => client.runs.watchRuns({}, options));
  const early = watch();
  await early.next();
  const labels = Object.fromEntries(range(64).map((index) => [longest(index), longest(index)]));
  const runIds = range(12).map(longest);
  await Promise.all(runIds.map((runId) => client.runs.reportStatus({ runId, status: Status.IDLE, labels })));

  const runIdsOf = (pages) => pages.flatMap(({ runs }) => runs.map(({ runId }) => runId));
  const listed = await allPages(client.runs.listRuns, ({ nextPageToken: pageToken }) => pageToken && { pageToken });
  expect(runIdsOf(listed)).toEqual(runIds);
  expect(runIdsOf(await watch().until(({ synced }) => synced))).toEqual(runIds);
  // A run may come twice: a comparison of heads can find a commit that is also announced.
  const changed = new Set();
  while (changed.size < runIds.length) for (const { runId } of (await early.next()).runs) changed.add(runId);
  expect(changed).toEqual(new Set(runIds));
});
