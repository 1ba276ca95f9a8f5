import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Fate, followup, Status, steer } from "../../../src/client/index.ts";
import { holding, PATIENCE, respawn, spawnRestartable } from "../../client/fixtures.ts";
import { receiver } from "../../support/receiver.ts";
import { scratch } from "../../support/scratch.ts";
import { serve } from "../../support/serve.ts";
import { linesOf, PYTHON, start } from "./programs.ts";

const runId = "r1";

test("the Python host crashes after a drain, resumes, sleeps when idle and closes its run", async () => {
  const server = await serve();
  const { client } = server;
  const folder = scratch();
  const host = (...flags) => start([PYTHON, "examples/host.py", runId, folder, ...flags], server);
  const doneBy = (lineage) => JSON.parse(readFileSync(join(folder, `${lineage}.json`), "utf8")).done;
  const fateOf = async (notificationId) => (await client.notifications.getNotification({ runId, notificationId })).fate;
  const summary = async () => (await client.runs.getRun({ runId })).run;

  await client.send(runId, { ...steer("use staging"), id: "n1" });
  expect(await host("--crash-at", "turn-0").ended).toMatchObject({ code: 70, stdout: "" });
  expect(await fateOf("n1")).toBe(Fate.DELIVERED);

  await client.send(runId, followup("write it up"));
  await client.send(runId, steer("delegate run the tests"));
  await client.send(runId, { ...steer("skip the slow ones"), targetLineageId: "sub-1" });
  const resumed = host();
  await resumed.prints("main: 'write it up'");
  await expect.poll(async () => (await summary()).status, PATIENCE).toBe(Status.IDLE);
  await holding(server, "waitingDrains");
  const { drains } = await client.notifications.listDrains({ runId, targetLineageId: runId });
  expect(drains.map(({ boundary }) => boundary)).toEqual(["turn-0", "turn-1", "turn-2"]);

  await client.send(runId, { ...steer("too late"), id: "late", targetLineageId: "sub-1" });
  await client.send(runId, steer("finish"));
  expect(await linesOf(resumed)).toEqual([
    "main: 'use staging'",
    "main: 'delegate run the tests'",
    "sub-1: 'run the tests'",
    "sub-1: 'skip the slow ones'",
    "main: 'write it up'",
    "main: 'finish'",
  ]);
  expect(doneBy("main")).toEqual(["use staging", "delegate run the tests", "write it up", "finish"]);
  expect(doneBy("sub-1")).toEqual(["run the tests", "skip the slow ones"]);
  expect(await summary()).toMatchObject({ status: Status.COMPLETED, closed: true });
  expect(await fateOf("late")).toBe(Fate.UNDELIVERED);
});

test("the Go scheduler pages and resolves for a server that has none", async () => {
  const pager = await receiver();
  const channels = { pager: { ...pager.channel, sendResolved: true } };
  const server = await serve({ channels, alerts: { rules: { stalled: { after: "1s" } } } });
  const scheduler = start([".tools/bin/scheduler"], server);
  await server.client.runs.reportStatus({ runId, status: Status.STALLED });
  await scheduler.prints("delivered 1, failed 0, resolved 0");
  await server.client.runs.reportStatus({ runId, status: Status.RUNNING });
  await scheduler.prints("delivered 0, failed 0, resolved 1");
  expect(pager.posts).toHaveLength(2);
  expect(await scheduler.stop("SIGTERM")).toMatchObject({ code: 0 });
});

test("the TypeScript live view follows a queue across a restart", async () => {
  const server = await spawnRestartable();
  const view = start([process.execPath, "dist/examples/live-view.js", runId], server);
  await view.prints("r1: 0 pending\n");
  await server.client.send(runId, steer("in \u001b[31mred"));
  await view.prints("r1: 1 pending\n  0 STEER for r1: in  [31mred\n");
  await server.stop();
  await view.prints("reconnecting");
  await (await respawn(server)).client.send(runId, followup("later"));
  await view.prints("  1 FOLLOWUP for r1: later\n");
  expect(await view.stop("SIGINT")).toMatchObject({ code: 0 });
});
