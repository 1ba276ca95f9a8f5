import { describe, expect, test } from "vitest";
import { AlertState, steer } from "../../src/client/index.ts";
import { START_MS } from "../support/fake-clock.ts";
import { BY_HAND, chat, HOUR, holdAnswers, hook, MINUTE, pager, SECOND } from "./pager.ts";

async function withHook(config = {}) {
  const main = await hook();
  return { main, box: await pager({ channels: { main: main.channel }, ...config }) };
}

describe("when the condition closes", () => {
  test("the queued copy is withdrawn, and each channel that asks for it gets a resolve notice", async () => {
    const [main, old] = [await hook(), await hook()];
    const box = await pager({ channels: { main: main.channel, old: { type: "webhook", url: old.url } } });
    await box.report("job", "STALLED");
    await box.settle();
    expect(await box.pending("job")).toHaveLength(1);
    await box.report("job", "RUNNING");
    await box.settle();
    const alertId = `alert:job:stalled:${START_MS}`;
    expect([main.keys(), old.keys()]).toEqual([[alertId, `${alertId}:resolved`], [alertId]]);
    expect(await box.pending("job")).toEqual([]);
    expect(await box.states()).toEqual(["RESOLVED"]);
    expect(await box.alerts.tickDue({})).not.toHaveProperty("nextDueMs");
  });

  test.each([
    [204, ["page job stalled", "resolved job stalled"]],
    [500, ["page job stalled", "late job stalled", "resolved job stalled"]],
  ])("the resolve notice waits for a page in flight that is answered %i", async (status, heard) => {
    const { box, main } = await withHook();
    const answer = holdAnswers(main);
    await box.report("job", "STALLED");
    await main.received(1);
    await box.report("job", "RUNNING");
    await box.settle({ hanging: 1 });
    expect(main.posts).toHaveLength(1);
    answer(status);
    main.answer = 204;
    await box.pass(SECOND);
    expect(main.heard()).toEqual(heard);
  });

  test("an alert that was refused is not sent, and is listed as such", async () => {
    const { box, main } = await withHook({ queue: { capacity: 0 } });
    await box.report("job", "STALLED");
    await box.settle();
    await box.report("job", "RUNNING");
    await box.pass(HOUR);
    expect([await box.states(), main.posts]).toEqual([["CLEARED_WHILE_REFUSED"], []]);
  });

  test("a second wait is a second alert, even in the same millisecond", async () => {
    const { box, main } = await withHook();
    await box.report("job", "STALLED");
    await box.settle();
    await box.report("job", "RUNNING");
    await box.report("job", "STALLED");
    await box.pass(1);
    expect(await box.states()).toEqual(["RESOLVED", "FIRING"]);
    expect(new Set(main.keys()).size).toBe(3);
  });
});

describe("reminders", () => {
  const alerts = { rules: { stalled: { after: "0s", repeat: "10m" } } };

  test("repeat until Acknowledge, after which the resolve notice still comes", async () => {
    const { box, main } = await withHook({ alerts });
    await box.report("job", "STALLED");
    await box.pass(19 * MINUTE);
    await box.tick("job");
    await box.pass(MINUTE);
    const [alertId] = main.keys();
    expect(main.keys()).toEqual([alertId, `${alertId}:reminder:1`, `${alertId}:reminder:2`]);

    const request = { filter: { alertId }, actor: "oncall" };
    expect(await box.alerts.acknowledge(request)).toMatchObject({ acknowledged: 1 });
    expect(await box.alerts.acknowledge(request)).toMatchObject({ acknowledged: 0 });
    const [{ acknowledgedBy, deliveries }] = await box.list();
    expect([acknowledgedBy, deliveries[0].nextAttemptMs]).toEqual(["oncall", undefined]);
    await box.pass(HOUR);
    await box.report("job", "RUNNING");
    await box.settle();
    expect(main.keys().slice(3)).toEqual([`${alertId}:resolved`]);
  });

  test("that were missed while the server was down become one", async () => {
    const { box, main } = await withHook({ alerts });
    await box.report("job", "STALLED");
    await box.settle();
    await (await box.restart(undefined, 5 * HOUR)).pass(MINUTE);
    expect(main.heard()).toEqual(["page job stalled", "reminder job stalled"]);
  });
});

describe("a silence", () => {
  const durationMs = BigInt(HOUR);

  test("holds the pages that match all that it names, until it runs out", async () => {
    const { box, main } = await withHook();
    await box.alerts.createSilence({ runPrefix: "ci/", labels: { team: "a" }, condition: "failed", durationMs });
    await box.report("ci/held", "FAILED", { labels: { team: "a" } });
    await box.report("ci/team", "FAILED", { labels: { team: "b" } });
    await box.report("ci/condition", "STALLED", { labels: { team: "a" } });
    await box.report("prefix", "FAILED", { labels: { team: "a" } });
    await box.pass(HOUR - 1);
    expect(main.heard().sort()).toEqual(["page ci/condition stalled", "page ci/team failed", "page prefix failed"]);
    expect(await box.states("ci/held")).toEqual(["SILENCED"]);
    await box.pass(1);
    expect(main.heard().slice(3)).toEqual(["page ci/held failed"]);
    expect((await box.alerts.listSilences({})).silences).toEqual([]);
  });

  test("outlasts a restart, and lets its pages go as soon as it is expired", async () => {
    const { box: first, main } = await withHook();
    const { silence } = await first.alerts.createSilence({ runId: "job", comment: "migration", durationMs });
    const box = await first.restart();
    await box.report("job", "FAILED");
    await box.settle();
    expect([(await box.alerts.listSilences({})).silences, main.posts]).toEqual([[silence], []]);
    expect(await box.alerts.expireSilence({ id: silence.id })).toMatchObject({ expired: true });
    await box.settle();
    expect(main.heard()).toEqual(["page job failed"]);
    expect(await box.alerts.expireSilence({ id: silence.id })).toMatchObject({ expired: false });
  });

  test("holds the reminders of an alert that was paged, but not its resolve notice", async () => {
    const { box, main } = await withHook({ alerts: { rules: { stalled: { after: "0s", repeat: "1m" } } } });
    await box.report("job", "STALLED");
    await box.settle();
    await box.alerts.createSilence({ durationMs });
    await box.pass(5.5 * MINUTE);
    await box.report("job", "RUNNING");
    await box.settle();
    expect(main.heard()).toEqual(["page job stalled", "resolved job stalled"]);
  });

  test("keeps an alert that clears meanwhile from being sent", async () => {
    const { box, main } = await withHook();
    await box.alerts.createSilence({ durationMs });
    await box.report("job", "STALLED");
    await box.settle();
    await box.report("job", "RUNNING");
    await box.pass(2 * HOUR);
    expect([await box.states(), main.posts]).toEqual([["CLEARED_WHILE_SILENCED"], []]);
  });

  test("only delays a page that was already owed", async () => {
    const { box, main } = await withHook();
    main.answer = 500;
    await box.report("job", "STALLED");
    await box.settle();
    main.answer = 204;
    await box.alerts.createSilence({ durationMs });
    expect(await box.tick("job")).toEqual({ silenced: ["stalled"] });
    await box.report("job", "RUNNING");
    await box.pass(HOUR - 1);
    expect(main.posts).toHaveLength(1);
    await box.pass(1);
    expect(main.heard().slice(1)).toEqual(["late job stalled", "resolved job stalled"]);
  });
});

describe("on a chat channel", () => {
  test("200 runs that park within 5 s are one message, and an unrelated failure is not held up", async () => {
    const main = await chat();
    const rules = { "quota-parked": { after: "0s" }, failed: { after: "0s" } };
    const box = await pager({ alerts: { rules }, channels: { main: main.channel } });
    for (let second = 0; second < 5; second++) {
      await Promise.all(Array.from({ length: 40 }, (_, index) => box.report(`job/${second}/${index}`, "QUOTA_PARKED")));
      if (second === 3) await box.report("deploy", "FAILED");
      await box.pass(SECOND);
    }
    expect(main.titles()).toEqual(["[warning] deploy has failed"]);
    await box.pass(HOUR);
    expect(main.titles().slice(1)).toEqual(["[warning] 200 quota-parked"]);
    expect(await box.states()).toEqual(Array(201).fill("FIRING"));
  });

  test("the backlog of an outage is one message", async () => {
    const main = await chat(500);
    const box = await pager({ channels: { main: main.channel }, health: { channels: [] } });
    for (const [index, status] of ["FAILED", "STALLED", "FAILED"].entries()) {
      await box.report(`job/${index}`, status);
      await box.pass(10 * MINUTE);
    }
    main.posts.length = 0;
    main.answer = 200;
    await box.pass(HOUR);
    expect(main.titles()).toEqual(["[warning] 2 failed, 1 stalled"]);
  });

  test("a page names the run by its labels, and links to the console", async () => {
    const main = await chat();
    const box = await pager({ channels: { main: main.channel }, http: { publicUrl: "https://box.example/" } });
    await box.report("job/7", "FAILED", { labels: { name: "Nightly" }, detail: "exit 1" });
    await box.pass(2 * SECOND);
    expect(main.titles()).toEqual(["[warning] Nightly has failed"]);
    expect(main.posts[0].body.text).toMatch(/Detail: exit 1\n.*https:\/\/box\.example\/#\/runs\/job%2F7$/s);
  });
});

describe("CloseRun", () => {
  test("makes a due failure owed past the queue, and its page neither clears nor resolves", async () => {
    const { box, main } = await withHook({ ...BY_HAND, queue: { capacity: 0 } });
    await box.report("job", "FAILED");
    await box.client.runs.closeRun({ runId: "job" });
    await box.alerts.tickDue({});
    expect([main.heard(), await box.states()]).toEqual([["page job failed"], ["DELIVERED"]]);
    expect(await box.alerts.tickDue({})).not.toHaveProperty("nextDueMs");
  });

  test("pages a failure that a full queue had refused for long", async () => {
    const { box, main } = await withHook({ queue: { capacity: 1 } });
    await box.client.send("job", steer("hello"));
    await box.report("job", "FAILED");
    await box.pass(HOUR);
    await box.client.runs.closeRun({ runId: "job", force: true });
    await box.settle();
    expect(main.heard()).toContain("page job failed");
    expect(await box.health()).toEqual(["queue-full job RESOLVED"]);
  });

  test("does not resolve a failure that was paged, and does resolve any other alert", async () => {
    const { box, main } = await withHook();
    for (const status of ["FAILED", "STALLED"]) {
      await box.report(status, status);
      await box.settle();
      await box.client.runs.closeRun({ runId: status });
      await box.pass(HOUR);
    }
    expect(main.heard()).toEqual(["page FAILED failed", "page STALLED stalled", "resolved STALLED stalled"]);
  });
});

describe("ListAlerts", () => {
  async function fourAlerts() {
    const { box } = await withHook();
    for (const [runId, team] of Object.entries({ "ci/1": "a", "ci/2": "b", "cd/1": "a", "cd/2": "b" })) {
      await box.report(runId, "FAILED", { labels: { team } });
      await box.pass(MINUTE);
    }
    await box.report("ci/1", "RUNNING");
    await box.settle();
    return box;
  }
  const runIdsOf = (listed) => listed.map(({ alert }) => alert.runId);

  test("filters by run, prefix, labels, state, time and id, newest first", async () => {
    const box = await fourAlerts();
    const found = async (filter) => runIdsOf(await box.list(filter));
    expect(await found({})).toEqual(["cd/2", "cd/1", "ci/2", "ci/1"]);
    expect(await found({ runId: "ci/2" })).toEqual(["ci/2"]);
    expect(await found({ runPrefix: "ci/" })).toEqual(["ci/2", "ci/1"]);
    expect(await found({ labels: { team: "a" } })).toEqual(["cd/1", "ci/1"]);
    expect(await found({ labels: { team: "a" }, states: [AlertState.FIRING] })).toEqual(["cd/1"]);
    const [fromMs, untilMs] = [1, 3].map((minutes) => BigInt(START_MS + minutes * MINUTE));
    expect(await found({ fromMs, untilMs })).toEqual(["cd/1", "ci/2"]);
    const [at, later] = [BigInt(START_MS), BigInt(START_MS + 4 * MINUTE)];
    expect(await box.list({ alertId: `alert:ci%2F1:failed:${START_MS}` })).toMatchObject([
      { raisedAtMs: at, clearedAtMs: later, deliveries: [{ channel: "main", pagedAtMs: at, resolvedAtMs: later }] },
    ]);
  });

  test("pages through a filter, unmoved by alerts that are raised meanwhile", async () => {
    const box = await fourAlerts();
    const request = { filter: { labels: { team: "a" } }, limit: 1 };
    const first = await box.alerts.listAlerts(request);
    await box.report("new", "FAILED", { labels: { team: "a" } });
    await box.settle();
    const second = await box.alerts.listAlerts({ ...request, pageToken: first.nextPageToken });
    expect([runIdsOf(first.alerts), runIdsOf(second.alerts), second.nextPageToken]).toEqual([["cd/1"], ["ci/1"], ""]);
    await expect(box.alerts.listAlerts({ pageToken: "nonsense" })).rejects.toThrow("page_token");
  });
});
