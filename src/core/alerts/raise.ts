import type { Context, Decision } from "../command.ts";
import type { Identity } from "../entry.ts";
import { type Alert, ownRecord } from "../own-records.ts";
import { admissionIdentity } from "../queue/records.ts";
import type { Page } from "./page.ts";
import { DELIVERED, deliveredIdentity, failedIdentity } from "./records.ts";

/** What raising and admitting an alert looks up. */
export function alertIdentities({ alertId }: Alert): Identity[] {
  return [deliveredIdentity(alertId), admissionIdentity(alertId), failedIdentity(alertId, "notification_full")];
}

/** Starts the alert's page, unless it has one. */
export function* raise(alert: Alert, { state, found, waivedThroughMs = -Infinity }: Context): Decision<Page> {
  const { alertId } = alert;
  if (!state.pages.has(alertId)) {
    yield ownRecord("turnbox.alerts.raised", { alert, labels: state.labels });
    if (found(deliveredIdentity(alertId))?.eventType === DELIVERED) {
      yield ownRecord("turnbox.alerts.waived", { alertId, reason: "delivered" });
    }
  }
  const { waived, owedAtMs } = state.pages.get(alertId) as Page;
  if (!waived && owedAtMs === undefined && alert.firedAt <= waivedThroughMs) {
    yield ownRecord("turnbox.alerts.waived", { alertId, reason: "imported" });
  }
  return state.pages.get(alertId) as Page;
}
