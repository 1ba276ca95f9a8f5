import type { ComponentChildren, VNode } from "preact";
import { type Act, useAction } from "../state/use-action.ts";
import { Problem } from "./notice.tsx";

/** Put it in a row that wraps: a failure takes the line below. */
export function ActionButton({ act, children }: { act: Act; children: ComponentChildren }): VNode {
  const { run, isBusy, error } = useAction(act);
  return (
    <>
      <button type="button" class="button small" aria-disabled={isBusy} onClick={run}>
        {children}
      </button>
      <Problem error={error} />
    </>
  );
}
