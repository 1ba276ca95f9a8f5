import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { tryToken } from "./state/session.ts";
import { useAction } from "./state/use-action.ts";
import { Problem } from "./ui/notice.tsx";

export function TokenForm(): VNode {
  const input = useRef<HTMLInputElement>(null);
  const action = useAction(() => tryToken(input.current?.value.trim() ?? ""));
  useEffect(() => input.current?.focus(), []);
  return (
    <main class="gate">
      <form class="card form" onSubmit={action.run}>
        <img src="icon.svg" alt="" width="40" height="40" />
        <h1>This server needs a token</h1>
        <p class="muted">
          Use one from <code>auth.tokens</code> in its config. It is kept until you close this tab.
        </p>
        <label class="field">
          Token
          <input ref={input} type="password" autocomplete="off" required />
        </label>
        <Problem error={action.error} />
        <button type="submit" class="button primary" aria-disabled={action.isBusy}>
          Continue
        </button>
      </form>
    </main>
  );
}
