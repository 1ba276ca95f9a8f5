import type { Alert } from "../core/own-records.ts";
import type { Paging } from "./paging.ts";
import { sendNow } from "./send-now.ts";
import { tickRun } from "./tick-run.ts";

export type TickOutcomes = Record<"delivered" | "suppressed" | "failed" | "refused" | "silenced", Alert[]>;

/** Ticks a run for a caller, tries all that it owes at once, and says how each alert fared. */
export async function tickNow(paging: Paging, runId: string): Promise<TickOutcomes> {
  const { alerts } = await tickRun(paging, runId);
  const wanted = alerts.map(({ alert, channels }) => ({ alertId: alert.alertId, channels }));
  const sends = sendNow(paging, runId, wanted);

  const outcomes: TickOutcomes = { delivered: [], suppressed: [], failed: [], refused: [], silenced: [] };
  for (const { alert, standing } of alerts) {
    const sending = sends.get(alert.alertId);
    if (standing === "over") await sending;
    else outcomes[standing === "owed" ? ((await sending) ?? "failed") : standing].push(alert);
  }
  return outcomes;
}
