import { type Signal, signal } from "@preact/signals";
import type { VNode } from "preact";
import { errorInfo, isTransient, QueueFullError } from "../../client/errors.ts";
import { randomId } from "../../client/interceptors.ts";
import { followup, steer, type Turnbox } from "../../client/turnbox.ts";
import { useAction } from "../state/use-action.ts";
import { Card } from "../ui/layout.tsx";
import { Problem } from "../ui/notice.tsx";

const KINDS = {
  steer: { label: "Steer", verb: "Send steer", hint: "Read at the next boundary.", make: steer },
  followup: { label: "Follow-up", verb: "Queue follow-up", hint: "Read when the agent would go idle.", make: followup },
};

interface Draft {
  /** It stays until the server has answered for it, so sending again after a lost reply cannot double the message. */
  readonly id: string;
  readonly text: string;
  readonly kind: keyof typeof KINDS;
  /** Empty: the main agent. */
  readonly lineageId: string;
}

/** By run, so that a look at another view loses neither the text nor its id. */
const drafts = new Map<string, Signal<Draft>>();

interface Props {
  runId: string;
  subagents: readonly string[];
  isClosed: boolean;
}

export function Composer({ runId, subagents, isClosed }: Props): VNode {
  const draft = drafts.get(runId) ?? signal<Draft>({ id: randomId(), text: "", kind: "steer", lineageId: "" });
  drafts.set(runId, draft);
  const { text, kind, lineageId } = draft.value;
  const { run, isBusy, error } = useAction((turnbox) => send(turnbox, runId, draft));
  const lineages = [...new Set([...subagents, lineageId])].filter(Boolean).sort();

  return (
    <Card>
      <form class="composer" aria-label="Send a message" onSubmit={run}>
        <textarea
          aria-label="Message"
          placeholder="Tell the agent what to do…"
          rows={3}
          required
          readOnly={isBusy}
          value={text}
          onInput={(event): void => change(draft, { text: event.currentTarget.value })}
          onKeyDown={(event): void => {
            if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.currentTarget.form?.requestSubmit();
          }}
        />
        <div class="composer-bar">
          <div class="segments" role="radiogroup" aria-label="When it is read">
            {(["steer", "followup"] as const).map((each) => (
              <label key={each}>
                <input
                  type="radio"
                  name="kind"
                  checked={each === kind}
                  onChange={() => change(draft, { kind: each })}
                />
                {KINDS[each].label}
              </label>
            ))}
          </div>
          {lineages.length > 0 && (
            <select
              aria-label="Lineage"
              value={lineageId}
              onChange={(event): void => change(draft, { lineageId: event.currentTarget.value })}
            >
              <option value="">Main agent</option>
              {lineages.map((each) => (
                <option key={each} value={each}>
                  {each}
                </option>
              ))}
            </select>
          )}
          <span class="muted hint">{isClosed ? "This run is closed to new messages." : KINDS[kind].hint}</span>
          <button type="submit" class="button primary" title="Ctrl+Enter or ⌘+Enter" aria-disabled={isBusy}>
            {KINDS[kind].verb}
          </button>
        </div>
        <Problem error={error} />
      </form>
    </Card>
  );
}

function change(draft: Signal<Draft>, changes: Partial<Draft>): void {
  draft.value = { ...draft.value, ...changes };
}

async function send(turnbox: Turnbox, runId: string, draft: Signal<Draft>): Promise<string> {
  const { id, text, kind, lineageId } = draft.value;
  if (text.trim() === "") throw new Error("Write a message first.");
  const about = { id, targetLineageId: lineageId, provenance: { sourceActor: "console" } };
  try {
    await turnbox.send(runId, { ...KINDS[kind].make(text), ...about });
  } catch (error) {
    if (errorInfo(error)?.reason === "NOTIFICATION_ID_REUSED") change(draft, { id: randomId() });
    throw reword(error);
  }
  change(draft, { id: randomId(), text: draft.value.text === text ? "" : draft.value.text });
  return `${KINDS[kind].label} queued.`;
}

function reword(error: unknown): unknown {
  if (error instanceof QueueFullError) {
    return new Error("Not sent: the run’s queue is full. Withdraw a message or wait for a drain, then send again.");
  }
  const reason = errorInfo(error)?.reason;
  if (reason === "NOTIFICATION_CLOSED") {
    return new Error("Not sent: the run is closed. It opens again if its host reports that it is running.");
  }
  if (reason === "NOTIFICATION_ID_REUSED") {
    return new Error("The message did arrive before you changed it. Send again to add this version as well.");
  }
  if (isTransient(error)) return new Error("The server did not confirm it. Send again: it cannot arrive twice.");
  return error;
}
