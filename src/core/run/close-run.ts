import { raisedAlerts } from "../alerts/alert.ts";
import { alertIdentities, raise } from "../alerts/raise.ts";
import type { Command, Context, Decision } from "../command.ts";
import type { Identity } from "../entry.ts";
import { type Alert, ownRecord } from "../own-records.ts";

export interface Closing {
  readonly closed: boolean;
  readonly undelivered: readonly string[];
}

export function closeRun(force: boolean): Command<Closing> {
  return {
    moreIdentities: (context: Context): Identity[] => dueFailures(context).flatMap(alertIdentities),
    *decide(context: Context): Decision<Closing> {
      const { state } = context;
      if (state.closed && state.open.size === 0) return { closed: true, undelivered: state.closed.undelivered };
      const holdsOrders = state.queue.items.some((item) => item.kind !== "system-event");
      if (holdsOrders && !force) return { closed: false, undelivered: [] };

      // Closing ends every condition, and a failure must not vanish with it.
      for (const alert of dueFailures(context)) {
        const { alertId } = alert;
        const page = yield* raise(alert, context);
        if (page.waived) continue;
        if (page.owedAtMs === undefined) yield ownRecord("turnbox.alerts.owed", { alertId });
        yield ownRecord("turnbox.alerts.final", { alertId });
        // It is a tick that hands an owed page to the outbox.
        yield { op: "reschedule", dueMs: context.nowMs };
      }
      const ids = state.queue.items.map((item) => item.id);
      if (ids.length > 0) yield ownRecord("turnbox.queue.undelivered", { ids, reason: "run-closed" });
      const undelivered = state.closed?.undelivered ?? ids;
      yield ownRecord("turnbox.run.closed", { undelivered: [...undelivered] });
      return { closed: true, undelivered };
    },
  };
}

function dueFailures({ state, policy, nowMs }: Context): Alert[] {
  return raisedAlerts(state, policy, nowMs).filter((alert) => alert.condition === "failed");
}
