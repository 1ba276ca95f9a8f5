import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { Status } from "../../src/client/index.ts";
import { FakeClock } from "../support/fake-clock.ts";
import { scratch } from "../support/scratch.ts";
import { runCli, spawnServer } from "../support/spawn.ts";
import { holdAnswers, hook, MINUTE, pager, withDefaults } from "./pager.ts";

describe("a real process with a send in flight", () => {
  async function sending() {
    const main = await hook();
    const answer = holdAnswers(main);
    const config = withDefaults({ channels: { main: main.channel } });
    const server = await spawnServer(config);
    await server.client.runs.reportStatus({ runId: "job", status: Status.FAILED });
    await main.received(1);
    /** The next server, once any lease has run out. */
    async function takeOver() {
      const clock = new FakeClock();
      clock.advance(Date.now() + MINUTE - clock.nowMs());
      const box = await pager(config, { db: server.db, clock });
      await box.settle();
      return box;
    }
    return { main, answer, server, takeOver };
  }

  test("is killed before it can record it: the page is repeated, with the same key and body", async () => {
    const { main, answer, server, takeOver } = await sending();
    await server.stop("SIGKILL");
    answer();
    const box = await takeOver();
    const [alertId] = main.keys();
    expect(main.keys()).toEqual([alertId, alertId]);
    expect(main.posts[1].body).toEqual(main.posts[0].body);
    expect(await box.records("job", "flows.alerts.delivered")).toHaveLength(1);
    expect(await box.pending("job")).toHaveLength(1);
  });

  test("gets SIGTERM: it exits though the channel never answers, and the page is not lost", async () => {
    const { main, server, takeOver } = await sending();
    expect(await server.stop("SIGTERM")).toMatchObject({ code: 0 });
    main.answer = 204;
    const box = await takeOver();
    expect([main.posts.length, await box.states()]).toEqual([2, ["FIRING"]]);
    expect(await box.records("job", "flows.alerts.failed")).toEqual([]);
  });
});

describe("turnbox channels test", () => {
  async function testChannels(...names) {
    const [good, bad] = [await hook(), await hook(403)];
    const cwd = scratch();
    writeFileSync(join(cwd, "turnbox.yaml"), JSON.stringify({ channels: { good: good.channel, bad: bad.channel } }));
    return { good, bad, ...(await runCli(["channels", "test", ...names], { cwd })) };
  }
  const ACCEPTED = "good (webhook): accepted the test page and its resolve notice\n";

  test("says what each channel did, and fails if one did", async () => {
    const { good, code, stdout, stderr } = await testChannels();
    expect([code, stdout, stderr]).toEqual([
      1,
      `${ACCEPTED}bad (webhook): failed: sink_rejected, it answered 403\n`,
      "",
    ]);
    expect(good.heard()).toEqual(["page turnbox/test test", "resolved turnbox/test test"]);
  });

  test("tries only the channel that is named", async () => {
    const { bad, code, stdout } = await testChannels("good");
    expect([code, stdout, bad.posts]).toEqual([0, ACCEPTED, []]);
  });

  test("lists the channels if the name is none of them", async () => {
    const { code, stderr } = await testChannels("god");
    expect([code, stderr]).toEqual([1, 'turnbox: there is no channel "god". The config has good, bad\n']);
  });
});
