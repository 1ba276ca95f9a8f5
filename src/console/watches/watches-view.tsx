import type { VNode } from "preact";
import { type Check, CheckOutcome, type Watch } from "../../client/api.ts";
import type { Turnbox } from "../../client/turnbox.ts";
import { AlertList } from "../alerts/alert-list.tsx";
import { nowMs } from "../state/clock.ts";
import { runHref } from "../state/route.ts";
import { useQuery } from "../state/use-query.ts";
import { ActionButton } from "../ui/action-button.tsx";
import { Card, Empty, Page } from "../ui/layout.tsx";
import { Pill } from "../ui/marks.tsx";
import { Loaded } from "../ui/notice.tsx";
import { Ago, Until } from "../ui/time.tsx";
import { count } from "../ui/words.ts";
import { OUTCOME_MARKS } from "./outcomes.ts";

export function WatchesView(): VNode {
  const query = useQuery((turnbox, options) => turnbox.watches.listWatches({}, options));
  return (
    <Page title="Watches">
      <Loaded query={query}>
        {({ watches }) => (
          <div class="stack">
            {watches.length === 0 && <NoWatches />}
            {watches.map((watch) => (
              <WatchCard key={watch.name} watch={watch} />
            ))}
          </div>
        )}
      </Loaded>
    </Page>
  );
}

function WatchCard({ watch }: { watch: Watch }): VNode {
  const { name, runId, question, match, checks, findings } = watch;
  const checkNow = async (turnbox: Turnbox): Promise<string> => {
    const { check } = await turnbox.watches.runWatch({ name });
    return `${name}: ${OUTCOME_MARKS[check?.outcome ?? CheckOutcome.UNSPECIFIED].text}.`;
  };
  return (
    <Card
      title={name}
      hint={question || `Looks for ${match.map((phrase) => `“${phrase}”`).join(", ")}`}
      aside={<ActionButton act={checkNow}>Check now</ActionButton>}
    >
      <Facts watch={watch} />
      <div class="watch-body">
        <section aria-label="Findings">
          <h3>Findings</h3>
          {findings.length > 0 ? (
            <AlertList alerts={findings} namesRuns={false} />
          ) : (
            <p class="nothing">None so far.</p>
          )}
        </section>
        <section aria-label="Checks">
          <h3>
            Checks <a href={runHref(runId)}>History</a>
          </h3>
          {checks.length === 0 && <p class="nothing">None so far.</p>}
          <ul class="rows">
            {checks.map((check, index) => (
              <CheckRow key={`${check.atMs} ${index}`} check={check} />
            ))}
          </ul>
        </section>
      </div>
    </Card>
  );
}

function Facts({ watch: { schedule, timezone, nextDueMs, sources, channels, tell } }: { watch: Watch }): VNode {
  return (
    <p class="facts muted watch-facts">
      <span>
        <code>{schedule}</code> {timezone}
      </span>
      {nextDueMs !== undefined && (
        <span>
          Next check{" "}
          {nextDueMs > nowMs.value ? (
            <>
              in <Until ms={nextDueMs} />
            </>
          ) : (
            "now"
          )}
        </span>
      )}
      <span>Reads {sources.join(", ")}</span>
      <span>Pages {channels.join(", ") || "nobody"}</span>
      {tell.length > 0 && <span>Tells {tell.join(", ")}</span>}
    </p>
  );
}

function CheckRow({ check: { atMs, outcome, reason, sourceErrors, items } }: { check: Check }): VNode {
  return (
    <li>
      <div class="spread">
        <span>
          <Pill {...OUTCOME_MARKS[outcome]} />
        </span>
        <span class="facts muted">
          {items > 0 && <span>{count(items, "item")}</span>}
          <Ago ms={atMs} />
        </span>
      </div>
      {reason && <p class="muted">{reason}</p>}
      {sourceErrors.map(({ source, error }) => (
        <p key={source} class="muted">
          {source}: {error}
        </p>
      ))}
    </li>
  );
}

function NoWatches(): VNode {
  return (
    <Card>
      <Empty icon="search" title="No watches">
        A watch reads feeds, pages or a run on a schedule, and pages you when something has happened. Add one under{" "}
        <code>watches</code> in the config.
      </Empty>
    </Card>
  );
}
