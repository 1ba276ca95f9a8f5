// Makes one scenario's calls with the built package, and prints what came back. calls.ts judges it.
import { CheckOutcome, connect, Decision, errorInfo, Kind, Status } from "turnbox";

const runId = "r1";
const say = (...words) => console.log(words.map((word) => word ?? "none").join(" "));
const admit = ({ notifications }, id, payloadJson) =>
  notifications.admit({ runId, notification: { id, kind: Kind.STEER, payloadJson } });

const scenarios = {
  async basics(client) {
    const watch = client.watchPending({ runId });
    say("watch", (await watch.next()).value.seq);
    for (const id of ["n1", "n2"]) {
      const { decision, seq } = await admit(client, id, '{"big":9223372036854775807}');
      say("admit", Decision[decision], seq);
    }
    say("watch", (await watch.next()).value.seq);
    await watch.return();
    for (const afterSeq of [undefined, 0n]) {
      say("pending", (await client.notifications.pending({ runId, afterSeq })).items.length);
    }
    for (let round = 0; round < 2; round++) {
      const { notifications, duplicate } = await client.notifications.drain({ runId, boundary: "turn-0" });
      say("drain", notifications[0].payloadJson, duplicate);
    }
    await client.runs.reportStatus({ runId, status: Status.FAILED });
    say("tick", (await client.alerts.tick({ runId })).delivered[0].condition);
    await admit(client, "n3", "{");
  },

  async writes(client) {
    const entries = [undefined, undefined, 0n].map((sourceSeq) => ({ eventType: "note", payloadJson: "1", sourceSeq }));
    const report = { runId, status: Status.RUNNING };
    await client.journal.append({ runId, entries });
    await client.runs.reportStatus(report);
    say("untouched", entries[0].sourceSeq === undefined && !report.reportId);
    await client.alerts.createSilence({ durationMs: 60_000n });
  },

  async watches({ watches }) {
    say("check", CheckOutcome[(await watches.runWatch({ name: "loops" })).check.outcome]);
    say("found", (await watches.listWatches({})).watches[0].findings[0].alert.evidence.quote);
    await watches.runWatch({ name: "none" });
  },

  async restart(client) {
    say("drain", (await client.notifications.drain({ runId, boundary: "b", waitMs: 600_000 })).notifications[0].id);
  },

  async large(client) {
    for (const size of [1_000_000, 5_000_000]) say("admit", (await admit(client, "n1", `"${"x".repeat(size)}"`)).seq);
  },
};

await scenarios[process.argv[2]](connect()).catch((error) => {
  const { reason = "UNSPECIFIED", path = "" } = errorInfo(error) ?? {};
  say("refused", reason, `[${path}]`);
});
