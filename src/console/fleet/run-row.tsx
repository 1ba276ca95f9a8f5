import type { VNode } from "preact";
import type { RunSummary } from "../../client/api.ts";
import { nowMs } from "../state/clock.ts";
import { runHref } from "../state/route.ts";
import { LabelText, Pill } from "../ui/marks.tsx";
import { Ago, Due, Since } from "../ui/time.tsx";
import { count, dotted, nameOf, otherLabels } from "../ui/words.ts";
import { filterByLabel } from "./filter-bar.tsx";
import { needsAttention, standingOf } from "./standing.ts";

const MAX_SHOWN_LABELS = 3;

export function RunRow({ run }: { run: RunSummary }): VNode {
  const { runId, labels, pendingSteers, pendingFollowups, pendingEvents, lastSeenMs } = run;
  const { mark, sinceMs, troubles } = standingOf(run, nowMs.value);
  const [trouble] = troubles;
  const name = nameOf(runId, labels);
  const detail = trouble?.lineageId ? `Subagent ${trouble.lineageId}` : run.detail;
  const pending = [
    pendingSteers > 0 && count(pendingSteers, "steer"),
    pendingFollowups > 0 && count(pendingFollowups, "follow-up"),
    pendingEvents > 0 && count(pendingEvents, "event"),
  ].filter(Boolean);

  return (
    <div class={needsAttention(run, nowMs.value) ? `run-columns run-row stuck ${mark.tone}` : "run-columns run-row"}>
      <div class="who">
        <a href={runHref(runId)}>{name}</a>
        <div class="below">
          {name !== runId && <code>{runId}</code>}
          {otherLabels(labels)
            .slice(0, MAX_SHOWN_LABELS)
            .map(([key, value]) => (
              // The label picker is the keyboard's way, so that Tab goes from run to run.
              <button key={key} type="button" class="label" tabIndex={-1} onClick={() => filterByLabel(key, value)}>
                <LabelText name={key} value={value} />
              </button>
            ))}
        </div>
      </div>
      <div class="why">
        <div class="marks">
          <Pill {...mark} />
          {troubles.length > 1 && <span class="muted">+{troubles.length - 1} more</span>}
        </div>
        {detail && <div class="below">{detail}</div>}
      </div>
      <div class="when">
        <div>{sinceMs !== undefined && <Since ms={sinceMs} />}</div>
        {trouble && (
          <div class="below">
            <Due ms={trouble.dueMs} />
          </div>
        )}
      </div>
      <div class="pending">
        <div>{pending[0]}</div>
        <div class="below">{dotted(...pending.slice(1))}</div>
      </div>
      <div class="seen muted">{lastSeenMs === undefined ? "never" : <Ago ms={lastSeenMs} />}</div>
    </div>
  );
}
