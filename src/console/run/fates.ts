import { Decision, type Entry } from "../../client/api.ts";
import type { Mark } from "../ui/words.ts";
import { ownTypeOf, payloadOf, textOf, textsOf } from "./payload.ts";

export const REMOVAL_REASONS = new Map([
  ["alert-cleared", "its alert cleared"],
  ["run-closed", "the run closed"],
  ["lineage-ended", "its subagent ended"],
  ["unsupported", "its harness cannot apply it"],
]);

/**
 * What became of each notification that these entries admit. They reach to the journal's end, so they hold whatever
 * settled it, and no call per message is needed.
 */
export function fatesOf(entries: readonly Entry[]): Map<string, Mark> {
  const fates = new Map<string, Mark>();
  const pendingMark: Mark = { text: "Pending", tone: "accent" };
  const newestByKey = new Map<string, string>();
  const settle = (id: string, mark: Mark): void => {
    if (fates.get(id) === pendingMark) fates.set(id, mark);
  };

  for (const entry of entries) {
    const { record } = entry;
    const type = ownTypeOf(entry);
    if (record.case === "admitted" && record.value.notification) {
      const { decision, notification } = record.value;
      const { id, coalescingKey, targetLineageId } = notification;
      if (decision === Decision.REJECTED_FULL) {
        fates.set(id, { text: "Refused: the queue was full", tone: "danger" });
        continue;
      }
      fates.set(id, pendingMark);
      if (coalescingKey === undefined) continue;
      const key = JSON.stringify([targetLineageId, coalescingKey]);
      if (decision === Decision.COALESCED) settle(newestByKey.get(key) ?? "", { text: "Replaced", tone: "neutral" });
      newestByKey.set(key, id);
    } else if (record.case === "promoted") {
      for (const id of record.value.ids) settle(id, { text: `Delivered at ${record.value.boundary}`, tone: "good" });
    } else if (type === "turnbox.queue.withdrawn" || type === "turnbox.queue.undelivered") {
      const { ids, reason } = payloadOf(entry);
      const why = REMOVAL_REASONS.get(textOf(reason));
      const { text, tone }: Mark =
        type === "turnbox.queue.withdrawn"
          ? { text: "Withdrawn", tone: "neutral" }
          : { text: "Undelivered", tone: "warning" };
      for (const id of textsOf(ids)) settle(id, { text: why ? `${text}: ${why}` : text, tone });
    }
  }
  return fates;
}
