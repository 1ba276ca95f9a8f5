import { expect, onTestFinished, test, vi } from "vitest";
import { connect, errorInfo, Status, steer } from "../../src/client/index.ts";
import { FakeClock } from "../support/fake-clock.ts";
import { serve } from "../support/serve.ts";
import { holding, lossyProxy, PATIENCE, respawn, spawnRestartable } from "./fixtures.ts";

const runId = "r1";
const send = (client, id) => client.send(runId, { ...steer(id), id });
const outline = ({ seq, items }) => `${seq ?? "none"}:${items.map(({ notification }) => notification.id).join("")}`;

/** Reads a watch in the background until the test ends. */
function follow(open, show = outline) {
  const controller = new AbortController();
  const seen = [];
  const onDisconnect = vi.fn();
  const ended = (async () => {
    for await (const value of open({ signal: controller.signal, onDisconnect })) seen.push(show(value));
  })();
  onTestFinished(() => {
    controller.abort();
    return ended;
  });
  return { seen, onDisconnect, reaches: (last) => expect.poll(() => seen.at(-1), PATIENCE).toEqual(last) };
}

test.each(["SIGKILL", "SIGTERM"])("watches and a waiting drain go on after %s and a restart", async (signal) => {
  const server = await spawnRestartable();
  const client = connect(server);
  const report = (via, id, team) => via.runs.reportStatus({ runId: id, status: Status.RUNNING, labels: { team } });
  await report(client, "leaves", "red");
  await report(client, "stays", "red");
  const replay = follow((options) => client.watchPending({ runId, replay: true }, options));
  const newest = follow((options) => client.watchPending({ runId }, options));
  const fleet = follow(
    (options) => client.watchRuns({ labels: { team: "red" } }, options),
    ({ runs }) => [...runs.keys()].sort().join(),
  );
  const drained = client.notifications.drain({ runId: "sleeper", boundary: "turn-0", waitMs: 600_000 });
  await replay.reaches("none:");
  await send(client, "a");
  await Promise.all([replay.reaches("0:a"), newest.reaches("0:a"), fleet.reaches("leaves,stays")]);
  await holding(server, "waitingDrains");

  await server.stop(signal);
  // Another server on the same journal writes what the watchers miss.
  const other = (await serve({}, { db: server.db })).client;
  await send(other, "b");
  await other.notifications.drain({ runId, boundary: "turn-0" });
  await send(other, "c");
  await report(other, "leaves", "blue");
  await report(other, "joins", "red");
  await respawn(server);

  await send(client, "d");
  await client.send("sleeper", { ...steer("wake up"), id: "n1" });
  await Promise.all([replay.reaches("4:cd"), newest.reaches("4:cd"), fleet.reaches("joins,stays")]);
  expect(replay.seen).toEqual(["none:", "0:a", "1:ab", "2:", "3:c", "4:cd"]);
  expect([...new Set(fleet.seen)]).toEqual(["leaves,stays", "joins,stays"]);
  expect(replay.onDisconnect).toHaveBeenCalled();
  expect(await drained).toMatchObject({ notifications: [{ id: "n1" }] });
});

test.each([
  [undefined, ["0:a", "1:ab", "2:abc"]],
  [0n, ["0:a", "1:ab", "2:abc"]],
  [1n, ["0:a", "2:abc"]],
])("a replay after %s repeats nothing when it reconnects to a quiet run", async (afterSeq, expected) => {
  const server = await serve();
  const proxy = await lossyProxy(server.url);
  await send(server.client, "a");
  const replay = follow((options) => connect(proxy).watchPending({ runId, replay: true, afterSeq }, options));
  await replay.reaches("0:a");
  proxy.cut();
  await expect.poll(() => replay.onDisconnect.mock.calls.length, PATIENCE).toBe(1);
  await holding(server, "streams");
  await send(server.client, "b");
  await send(server.client, "c");
  await replay.reaches("2:abc");
  expect(replay.seen).toEqual(expected);
});

test("a connection that goes quiet is replaced", async () => {
  // The server's clock stands still, so it sends no keep-alive.
  const client = connect(await serve({}, { clock: new FakeClock() }));
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"], shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  const onDisconnect = vi.fn();
  const watch = client.watchPending({ runId }, { onDisconnect });
  await watch.next();
  const next = watch.next();
  await vi.advanceTimersByTimeAsync(71_000);
  expect(outline((await next).value)).toBe("none:");
  expect(onDisconnect.mock.calls).toMatchObject([[{ rawMessage: "the server has gone quiet" }]]);
  await watch.return();
});

test("a refusal ends a watch with its error", async () => {
  const error = await connect(await serve())
    .watchPending({})
    .next()
    .catch(errorInfo);
  expect(error).toMatchObject({ reason: "REQUEST_INVALID", path: "run_id" });
});

test.each(["break", "abort"])("a watch yields nothing after %s, and gives up its stream", async (how) => {
  const server = await serve();
  for (const id of "abc") await send(server.client, id);
  const controller = new AbortController();
  const seen = [];
  for await (const state of connect(server).watchPending({ runId, replay: true }, { signal: controller.signal })) {
    seen.push(outline(state));
    await holding(server, "streams");
    if (how === "break") break;
    controller.abort();
  }
  expect(seen).toEqual(["0:a"]);
  await holding(server, "streams", 0);
});
