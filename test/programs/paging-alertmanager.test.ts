import { expect, test } from "vitest";
import { AlertState, Status } from "../../src/client/index.ts";
import { startAlertmanager } from "../support/alertmanager.ts";
import { serve } from "../support/serve.ts";

const PATIENTLY = { timeout: 30_000, interval: 100 };

test("a real Alertmanager shows our alert, keeps it past its resolve timeout, and resolves it", async () => {
  const { url, alerts } = await startAlertmanager({ resolveTimeout: "4s" });
  const { client } = await serve({
    scheduler: { enabled: true },
    alerts: { rules: { stalled: { after: "0s", owner: "oncall" } } },
    channels: { alertmanager: { type: "alertmanager", url, refresh: "250ms" } },
  });
  const firing = async () => (await alerts()).map(({ labels }) => labels.run_id).sort();
  await client.runs.reportStatus({ runId: "job/7", status: Status.STALLED });
  await expect
    .poll(alerts, PATIENTLY)
    .toMatchObject([{ labels: { alertname: "stalled", run_id: "job/7" }, annotations: { owner: "oncall" } }]);

  // An alert that is posted later and never refreshed shows when the timeout has passed.
  const body = JSON.stringify([{ labels: { alertname: "timer", run_id: "timer" } }]);
  await fetch(`${url}/api/v2/alerts`, { method: "POST", headers: { "content-type": "application/json" }, body });
  expect(await firing()).toEqual(["job/7", "timer"]);
  await expect.poll(firing, PATIENTLY).not.toContain("timer");
  expect(await firing()).toEqual(["job/7"]);

  await client.runs.reportStatus({ runId: "job/7", status: Status.RUNNING });
  await expect
    .poll(async () => (await client.alerts.listAlerts({})).alerts, PATIENTLY)
    .toMatchObject([{ state: AlertState.RESOLVED, deliveries: [{ resolvedAtMs: expect.any(BigInt) }] }]);
  expect(await firing()).toEqual([]);
});
