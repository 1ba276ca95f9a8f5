import type { VNode } from "preact";
import type { Silence } from "../../client/api.ts";
import type { Turnbox } from "../../client/turnbox.ts";
import { useQuery } from "../state/use-query.ts";
import { ActionButton } from "../ui/action-button.tsx";
import { Card } from "../ui/layout.tsx";
import { Loaded } from "../ui/notice.tsx";
import { Until } from "../ui/time.tsx";
import { dotted } from "../ui/words.ts";
import { SilenceButton } from "./silence-dialog.tsx";

export function SilencesCard(): VNode {
  const query = useQuery((turnbox, options) => turnbox.alerts.listSilences({}, options));
  return (
    <Card title="Silences" aside={<SilenceButton label="New silence" />}>
      <Loaded query={query}>
        {({ silences }) =>
          silences.length === 0 ? (
            <p class="nothing">None. A silence holds matching pages for a while.</p>
          ) : (
            <ul class="rows">
              {silences.map((silence) => (
                <SilenceRow key={silence.id} silence={silence} />
              ))}
            </ul>
          )
        }
      </Loaded>
    </Card>
  );
}

function SilenceRow({ silence }: { silence: Silence }): VNode {
  const { id, runId, runPrefix, labels, condition, expiresAtMs, actor, comment } = silence;
  const pairs = Object.entries(labels).map(([key, value]) => `${key}=${value}`);
  const end = async (turnbox: Turnbox): Promise<string> =>
    (await turnbox.alerts.expireSilence({ id })).expired ? "Silence ended." : "It had already ended.";
  return (
    <li class="spread">
      <div>
        <strong>{dotted(runId, runPrefix && `${runPrefix}*`, ...pairs, condition) || "Every run"}</strong>
        {comment && <p>{comment}</p>}
        <p class="muted">
          Ends in <Until ms={expiresAtMs} />
          {actor && ` · by ${actor}`}
        </p>
      </div>
      <ActionButton act={end}>End</ActionButton>
    </li>
  );
}
