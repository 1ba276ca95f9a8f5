import { execFile } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import Database from "better-sqlite3";
import { expect, onTestFinished, test } from "vitest";
import { Decision, Status } from "../../src/client/index.ts";
import { aSteer, aSteerOf, failureOf, idsOf, MIB, RUN, runOf } from "../api/fixtures.ts";
import { newJournal } from "../support/new-journal.ts";
import { receiver } from "../support/receiver.ts";
import { scratch } from "../support/scratch.ts";
import { clientOf, LISTENERS, serve } from "../support/serve.ts";
import { BIN, spawnServer } from "../support/spawn.ts";

const range = (length) => Array.from({ length }, (_, index) => index);
const overEach = (server) => LISTENERS.map((listener) => ({ client: clientOf(server, { listener }) }));

test("after SIGKILL in a burst of writes, every receipt and delivery is as it was acknowledged", async () => {
  const server = await spawnServer();
  const clients = overEach(server);
  const acknowledged = [];
  async function write(writer) {
    const runId = `${writer % 4}`;
    for (let turn = 0; ; turn++) {
      const name = `${writer}.${turn}`;
      const call = (run) => (turn % 3 === 2 ? run.drain(name) : run.admit(aSteer(name)));
      acknowledged.push({ runId, call, reply: await call(runOf(clients[writer % 2], runId)) });
      if (acknowledged.length === 300) server.child.kill("SIGKILL");
    }
  }
  await Promise.allSettled(range(32).map(write));
  expect((await server.ended).signal).toBe("SIGKILL");

  const restarted = await serve({}, { db: server.db, listener: "grpc" });
  const repeats = await Promise.all(acknowledged.map(({ runId, call }) => call(runOf(restarted, runId))));
  const recorded = ({ pendingCount, duplicate, ...rest }) => rest;
  expect(repeats.map(recorded)).toEqual(acknowledged.map(({ reply }) => recorded(reply)));
  expect(repeats.filter(({ duplicate }) => !duplicate)).toEqual([]);
});

test("SIGTERM ends streams and waiting drains as unavailable, and does not wait for stalled readers", async () => {
  const server = await spawnServer();
  const clients = overEach(server);
  const large = runOf(clients[0], "large");
  await large.admit(aSteerOf("ballast", MIB));
  await Promise.all(range(20).map((index) => large.admit(aSteer(`${index}`))));
  for (const stalled of overEach(server)) await runOf(stalled, "large").watch({ replay: true }).next();

  const watches = clients.map((each) => runOf(each).watch());
  for (const watch of watches) await watch.next();
  const waits = clients.map((each) => runOf(each).drain("1", { waitMs: 600_000 }));
  const failures = Promise.all([...watches.map((watch) => watch.next()), ...waits].map((call) => failureOf(call)));
  const metrics = async () => (await fetch(`${server.url}/metrics`)).text();
  await expect.poll(metrics, { timeout: 30_000 }).toContain('turnbox_in_flight{limit="waitingDrains"} 2');

  const { code, stdout, stderr } = await server.stop("SIGTERM");
  expect(await failures).toMatchObject(Array(4).fill({ code: "Unavailable", reason: "NOTIFICATION_UNAVAILABLE" }));
  expect([code, stdout]).toEqual([0, `turnbox ready grpc=${server.grpcAddress} http=${server.url}\n`]);
  const logged = stderr.trim().split("\n");
  expect(logged.map((line) => JSON.parse(line).msg)).toEqual(["policy in force"]);
  expect(await runOf(await serve({}, { db: server.db })).summary()).toBeUndefined();
});

test("two processes that start on one new file agree on capacity and boundaries, and page once", async () => {
  const pager = await receiver();
  const config = { queue: { capacity: 10 }, scheduler: { enabled: true }, channels: { pager: pager.channel } };
  const db = await newJournal();
  const servers = await Promise.all([spawnServer(config, { db }), spawnServer(config, { db })]);
  const runs = servers.map((server) => runOf(server));
  const watch = runs[1].watch();
  await watch.next();
  await runs[0].admit(aSteer("first"));
  expect(idsOf(await watch.next())).toEqual(["first"]);

  const receipts = await Promise.all(range(40).map((index) => runs[index % 2].admit(aSteer(`${index}`))));
  const admitted = receipts.filter(({ decision }) => decision === Decision.ADMITTED);
  expect(admitted).toHaveLength(9);
  const drains = await Promise.all(range(8).map((index) => runs[index % 2].drain("1")));
  expect(drains.filter(({ duplicate }) => !duplicate)).toHaveLength(1);
  const ids = ["first", ...admitted.map(({ notificationId }) => notificationId)].sort();
  expect(drains.map((drain) => idsOf(drain).sort())).toEqual(Array(8).fill(ids));

  await runs[0].report(Status.FAILED);
  await Promise.all(range(8).map((index) => servers[index % 2].client.alerts.tick({ runId: RUN })));
  await pager.received(1);
  await Promise.all(servers.map((server) => server.stop("SIGTERM")));
  expect(pager.posts.map(({ body }) => body.condition)).toEqual(["failed"]);
});

test("a full disk gives journal_unavailable, and the server goes on showing just what the file holds", async () => {
  const db = await newJournal();
  // Past this size a write fails as it does on a full disk, and setting it needs no privileges.
  const limited = ["-c", 'ulimit -f 2048 && exec "$@"', "sh", process.execPath, BIN];
  const child = execFile("sh", [...limited, "serve", "--db", db, "--grpc", "0", "--http", "0"], { cwd: scratch() });
  onTestFinished(() => void child.kill("SIGKILL"));
  const [line] = await once(createInterface(child.stdout), "line");
  const run = runOf({ client: clientOf({ url: line.split("http=")[1] }) });

  const acknowledged = [];
  async function fill() {
    for (const id of range(100).map(String)) {
      await run.admit(aSteerOf(id, MIB / 8));
      acknowledged.push(id);
    }
  }
  expect(await failureOf(fill())).toMatchObject({ code: "Unavailable", reason: "JOURNAL_UNAVAILABLE" });
  expect(acknowledged.length).toBeGreaterThan(0);
  const refused = aSteerOf(`${acknowledged.length}`, MIB / 8);
  expect((await failureOf(run.admit(refused))).reason).toBe("JOURNAL_UNAVAILABLE");
  expect((await run.summary()).pendingSteers).toBe(acknowledged.length);
  expect((await run.admit(aSteerOf("0", MIB / 8))).duplicate).toBe(true);

  child.kill("SIGKILL");
  await once(child, "close");
  const withRoom = runOf(await serve({}, { db }));
  expect(await withRoom.admit(refused)).toMatchObject({ seq: BigInt(acknowledged.length), duplicate: false });
});

test("a locked database gives journal_unavailable to writes, serves reads meanwhile, and then recovers", async () => {
  const server = await serve();
  const [run, other] = overEach(server).map((each) => runOf(each));
  await run.admit(aSteer("a"));
  await runOf(server, "other").admit(aSteer("o"));
  const locker = new Database(server.db);
  onTestFinished(() => void locker.close());
  locker.exec("BEGIN IMMEDIATE");

  const failures = Promise.all([failureOf(run.admit(aSteer("b"))), failureOf(other.drain("1"))]);
  expect(idsOf(await runOf(server, "other").pending())).toEqual(["o"]);
  expect(await failures).toMatchObject(Array(2).fill({ code: "Unavailable", reason: "JOURNAL_UNAVAILABLE" }));
  expect(idsOf(await run.pending())).toEqual(["a"]);

  locker.exec("ROLLBACK");
  expect(await run.admit(aSteer("b"))).toMatchObject({ seq: 1n, duplicate: false });
  expect(idsOf(await other.drain("1"))).toEqual(["a", "b"]);
});
