import { describe, expect, test } from "vitest";
import { settingsOf } from "../support/serve.ts";
import { HOUR, hook, MINUTE, pager, SECOND, withDefaults } from "./pager.ts";

const stalledAfter = (after, more = {}) => ({ rules: { stalled: { after, ...more } } });

describe.each([
  ["a restart", (box, config) => box.restart(config)],
  [
    "a reload",
    async (box, config) => {
      await box.pass(SECOND);
      box.reconfigure(settingsOf(withDefaults(config)));
      return box;
    },
  ],
])("with %s", (_, apply) => {
  /** A run stalls under one config, and then another comes in. */
  async function change(before, after) {
    const first = await pager(before);
    await first.report("job", "STALLED");
    await first.settle();
    const box = await apply(first, after);
    await box.settle();
    return box;
  }

  test("an edited rule does not page again, and the alert still resolves", async () => {
    const main = await hook();
    const channels = { main: main.channel };
    const box = await change({ channels }, { channels, alerts: stalledAfter("1h", { severity: "critical" }) });
    await box.pass(2 * HOUR);
    expect(await box.tick("job")).toEqual({ suppressed: ["stalled"] });
    await box.report("job", "RUNNING");
    await box.settle();
    expect(main.heard()).toEqual(["page job stalled", "resolved job stalled"]);
  });

  test.each([
    ["a new rule", { rules: {} }],
    ["a shorter delay", stalledAfter("1h")],
    ["a new detector", { detectors: { stalled: { field: "health", value: "other" } } }],
  ])("%s applies to a run that is already stuck", async (_, alerts) => {
    const box = await change({ alerts }, {});
    expect(await box.states()).toEqual(["FIRING"]);
  });

  test("a channel that is added gets the alerts that are open", async () => {
    const [main, added] = [await hook(), await hook()];
    await change({ channels: { main: main.channel } }, { channels: { main: main.channel, added: added.channel } });
    expect([main.heard(), added.heard()]).toEqual([["page job stalled"], ["page job stalled"]]);
  });

  test("a channel that is removed is owed nothing more", async () => {
    const [main, gone] = [await hook(), await hook(500)];
    const channels = { main: main.channel };
    const box = await change({ channels: { ...channels, gone: gone.channel } }, { channels });
    gone.posts.length = 0;
    await box.report("job", "RUNNING");
    await box.pass(HOUR);
    expect([await box.states(), gone.posts]).toEqual([["RESOLVED"], []]);
    expect(await box.alerts.tickDue({})).not.toHaveProperty("nextDueMs");
  });

  test("a rule that is removed resolves its alert, and pages no other channel", async () => {
    const [main, other] = [await hook(), await hook()];
    const channels = { main: main.channel, other: other.channel };
    const alerts = stalledAfter("0s", { channels: ["main"] });
    const box = await change({ channels, alerts }, { channels, alerts: { rules: {} } });
    expect([main.heard(), other.heard()]).toEqual([["page job stalled", "resolved job stalled"], []]);
    expect(await box.pending("job")).toEqual([]);
  });

  test("a page that is owed when its rule is removed goes to every default channel", async () => {
    const [one, two] = [await hook(), await hook()];
    const channels = { one: one.channel, two: two.channel };
    await change({ channels, alerts: stalledAfter("0s", { channels: [] }) }, { channels, alerts: { rules: {} } });
    for (const each of [one, two]) expect(each.heard()).toEqual(["late job stalled", "resolved job stalled"]);
  });
});

describe("two servers with different policies", () => {
  const rules = { some: { stalled: { after: "0s" }, failed: { after: "1h" } }, none: { failed: { after: "2h" } } };

  test.each([
    ["adds", rules.none, rules.some, ["page job stalled"]],
    ["removes", rules.some, rules.none, ["page job stalled", "resolved job stalled"]],
  ])("come to rest when the newer one %s a rule", async (_, older, newer, heard) => {
    const main = await hook();
    const configOf = (rules) => ({ alerts: { rules }, channels: { main: main.channel } });
    const old = await pager(configOf(older));
    await old.report("job", "STALLED");
    await old.report("waiting", "FAILED");
    await old.pass(SECOND);
    const box = await old.join(configOf(newer));
    const sweeps = async (count) => {
      for (let done = 0; done < count; done++) await box.pass(30 * SECOND);
    };
    // Either server may take a tick. The newer one's sweep asks again until it has had the last word.
    const versions = () => box.journal.heads(["job", "waiting"]);
    for (let before = []; JSON.stringify(before) !== JSON.stringify(await versions()); await sweeps(1)) {
      before = await versions();
      expect(box.clock.nowMs() - old.service.engine.store.runs.policy.loadedAtMs).toBeLessThan(20 * MINUTE);
    }
    const atRest = await versions();
    await sweeps(10);
    expect(await versions()).toEqual(atRest);
    expect(main.heard()).toEqual(heard);
  });

  test("the older one does not resolve an alert whose rule it lacks", async () => {
    const main = await hook();
    const channels = { main: main.channel };
    const old = await pager({ channels, alerts: { rules: rules.none } });
    await old.pass(SECOND);
    const box = await old.join({ channels });
    await box.report("job", "STALLED");
    await box.tick("job");
    await old.tick("job");
    await box.pass(10 * MINUTE);
    expect(main.heard()).toEqual(["page job stalled"]);
  });
});
