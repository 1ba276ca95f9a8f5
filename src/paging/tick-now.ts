import type { Alert } from "../core/own-records.ts";
import type { Paging } from "./paging.ts";
import { sendNow } from "./send-now.ts";
import { tickRun } from "./tick-run.ts";

export type TickOutcomes = Record<"delivered" | "suppressed" | "failed" | "refused" | "silenced", Alert[]>;

/** Ticks a run for a caller, tries all that it owes at once, and says how each alert fared. */
export async function tickNow(paging: Paging, runId: string): Promise<TickOutcomes> {
  const { alerts } = await tickRun(paging, runId);
  const outcomeOf = await sendNow(paging, runId, alerts);
  const outcomes: TickOutcomes = { delivered: [], suppressed: [], failed: [], refused: [], silenced: [] };
  for (const { alert, standing } of alerts) {
    if (standing !== "over") outcomes[standing === "owed" ? outcomeOf(alert.alertId) : standing].push(alert);
  }
  return outcomes;
}
