import { signal } from "@preact/signals";
import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useAction } from "../state/use-action.ts";
import { Problem } from "../ui/notice.tsx";
import { spanText } from "../ui/time.tsx";
import type { LabelMap } from "../ui/words.ts";

const HOUR_MS = 3_600_000;
const DURATIONS_MS = [0.25, 1, 4, 12, 24, 72, 168].map((hours) => hours * HOUR_MS);

interface Target {
  runId?: string;
  condition?: string;
}

const opened = signal<Target | undefined>(undefined);

function open(target: Target | undefined): void {
  opened.value = target;
}

export function SilenceButton({ label, ...target }: Target & { label: string }): VNode {
  return (
    <button type="button" class="button small" aria-haspopup="dialog" onClick={(): void => open(target)}>
      {label}
    </button>
  );
}

/** Drawn once, apart from its buttons: an alert's row may move or go while the form is being filled in. */
export function SilenceDialog(): VNode | undefined {
  return opened.value && <SilenceForm {...opened.value} />;
}

function SilenceForm({ runId = "", condition = "" }: Target): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const [fields, setFields] = useState({ runId, runPrefix: "", condition, labels: "", comment: "" });
  const [durationMs, setDurationMs] = useState(HOUR_MS);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const { run, isBusy, error } = useAction(async (turnbox) => {
    await turnbox.alerts.createSilence({
      ...fields,
      // An id that came from an alert is exact. One that was typed or pasted may have picked up a space.
      runId: fields.runId === runId ? runId : fields.runId.trim(),
      runPrefix: fields.runPrefix.trim(),
      condition: fields.condition === condition ? condition : fields.condition.trim(),
      labels: parseLabels(fields.labels),
      durationMs: BigInt(durationMs),
    });
    dialog.current?.close();
    return `Silenced for ${spanText(durationMs)}.`;
  });
  const field = (name: keyof typeof fields, title: string, placeholder: string): VNode => (
    <label class="field">
      {title}
      <input
        value={fields[name]}
        placeholder={placeholder}
        autocapitalize="none"
        onInput={(event): void => setFields({ ...fields, [name]: event.currentTarget.value })}
      />
    </label>
  );
  const holdsAll = [fields.runId, fields.runPrefix, fields.condition, fields.labels].join("").trim() === "";

  return (
    <dialog ref={dialog} class="card" aria-label="New silence" onClose={(): void => open(undefined)}>
      <form class="form" onSubmit={run}>
        <h2>New silence</h2>
        <p class="muted">It holds the pages that match every field below. Resolve notices still go out.</p>
        <div class="field-pair">
          {field("runId", "Run", "Any run")}
          {field("runPrefix", "Run prefix", "Any prefix")}
          {field("condition", "Condition", "Any condition")}
          {field("labels", "Labels", "team=infra, env=ci")}
        </div>
        <label class="field">
          Duration
          <select value={durationMs} onChange={(event): void => setDurationMs(Number(event.currentTarget.value))}>
            {DURATIONS_MS.map((ms) => (
              <option key={ms} value={ms}>
                {spanText(ms)}
              </option>
            ))}
          </select>
        </label>
        {field("comment", "Comment", "Why, for whoever is on call next")}
        <Problem error={error} />
        <div class="actions">
          <button type="button" class="button" onClick={(): void => dialog.current?.close()}>
            Cancel
          </button>
          <button type="submit" class="button primary" aria-disabled={isBusy}>
            {holdsAll ? "Silence every run" : "Create silence"}
          </button>
        </div>
      </form>
    </dialog>
  );
}

function parseLabels(text: string): LabelMap {
  const labels = new Map<string, string>();
  for (const pair of text.split(",").filter((each) => each.trim() !== "")) {
    const [, key, value] = /^([^=]+?)\s*=\s*(.+)$/.exec(pair.trim()) ?? [];
    if (!key || !value) throw new Error(`Labels: write “${pair.trim()}” as key=value.`);
    if (labels.has(key)) throw new Error(`Labels: a run has one value for “${key}”, so name it once.`);
    labels.set(key, value);
  }
  return Object.fromEntries(labels);
}
