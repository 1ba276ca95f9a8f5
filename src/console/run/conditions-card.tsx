import type { VNode } from "preact";
import type { OpenCondition } from "../../client/api.ts";
import { isTrouble } from "../fleet/standing.ts";
import { nowMs } from "../state/clock.ts";
import { Card } from "../ui/layout.tsx";
import { Due, Since } from "../ui/time.tsx";
import { markOf } from "../ui/words.ts";

/** What the conditions that every healthy run has are called until they are due. */
const CALM_NAMES = new Map([
  ["silent", "If nothing more is heard"],
  ["unread", "If a steer stays unread"],
]);

export function ConditionsCard({ open }: { open: readonly OpenCondition[] }): VNode {
  return (
    <Card title="Open conditions">
      {open.length === 0 ? (
        <p class="nothing">None, so no page is on its way.</p>
      ) : (
        <ul class="rows">
          {open.map((each) => (
            <Condition key={`${each.condition}\0${each.lineageId}`} open={each} />
          ))}
        </ul>
      )}
    </Card>
  );
}

function Condition({ open }: { open: OpenCondition }): VNode {
  const { condition, lineageId, sinceMs, dueMs } = open;
  const { text, tone } = isTrouble(open, nowMs.value)
    ? markOf(condition)
    : { text: CALM_NAMES.get(condition), tone: "neutral" };
  const share = dueMs <= nowMs.value ? 1 : (nowMs.value - Number(sinceMs)) / Number(dueMs - sinceMs || 1n);
  return (
    <li class={tone}>
      <div class="spread">
        <strong>{text}</strong>
        <Due ms={dueMs} />
      </div>
      <progress value={share} aria-label="Time until it pages" />
      <p class="muted">
        Open for <Since ms={sinceMs} />
        {lineageId && ` · subagent ${lineageId}`}
      </p>
    </li>
  );
}
