import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { AlertState } from "../../client/api.ts";
import type { Turnbox } from "../../client/turnbox.ts";
import { query, setQuery } from "../state/route.ts";
import { useQuery } from "../state/use-query.ts";
import { ActionButton } from "../ui/action-button.tsx";
import { Card, Empty, More, Page } from "../ui/layout.tsx";
import { Badge, Tiles } from "../ui/marks.tsx";
import { Loaded } from "../ui/notice.tsx";
import { count } from "../ui/words.ts";
import { AlertList, redeliver } from "./alert-list.tsx";
import { ChannelsCard } from "./channels-card.tsx";
import { type Listing, listAlerts, OPEN_GROUPS, PAST_STATES } from "./list-alerts.ts";
import { SilencesCard } from "./silences-card.tsx";

type Group = (typeof OPEN_GROUPS)[number] & Listing;

const OPEN_PER_STEP = 200;
const PAST_PER_STEP = 20;
const MAX_BADGE_COUNT = 99;

export function AlertsView(): VNode {
  const [wanted, setWanted] = useState(OPEN_PER_STEP);
  // A listing each, so that a flood of firing alerts cannot push a dead letter off the page.
  const open = useQuery<Group[]>(
    (turnbox, options) =>
      Promise.all(
        OPEN_GROUPS.map(async (group) => ({
          ...group,
          ...(await listAlerts(turnbox, { states: [...group.states] }, wanted, options)),
        })),
      ),
    [wanted],
  );
  const chosen = OPEN_GROUPS.find(({ id }) => id === query.value.get("show"))?.id;

  const draw = (groups: Group[]): VNode => {
    const shown = groups.filter(({ id, alerts }) => (chosen ? id === chosen : alerts.length > 0));
    if (shown.length === 0) return <AllClear />;
    return (
      <>
        {shown.map((group) => (
          <GroupCard key={group.id} group={group} onMore={(): void => setWanted(wanted + OPEN_PER_STEP)} />
        ))}
      </>
    );
  };
  return (
    <Page title="Alerts">
      {open.data && (
        <Tiles
          tiles={open.data.map((group) => ({ ...group, amount: group.alerts.length }))}
          chosen={chosen ?? ""}
          onChoose={(id): void => setQuery("show", id)}
        />
      )}
      <div class="columns alerts-page">
        <div class="column">
          <Loaded query={open}>{draw}</Loaded>
          <History />
        </div>
        <div class="column">
          <ChannelsCard />
          <SilencesCard />
        </div>
      </div>
    </Page>
  );
}

export function AlertsBadge(): VNode {
  const states = [AlertState.DEAD, AlertState.OWED, AlertState.FIRING];
  const { data } = useQuery((turnbox, options) => listAlerts(turnbox, { states }, MAX_BADGE_COUNT, options));
  return <Badge amount={data?.alerts.length ?? 0} hasMore={data?.hasMore} about="firing, owed or dead" />;
}

function GroupCard({ group, onMore }: { group: Group; onMore(): void }): VNode {
  const { id, title, hint, states, alerts, hasMore } = group;
  // An alert that is raised after the list was drawn has not been seen, and must not be acknowledged with it.
  const untilMs = (alerts[0]?.raisedAtMs ?? 0n) + 1n;
  const acknowledgeAll = async (turnbox: Turnbox): Promise<string> => {
    const { acknowledged } = await turnbox.alerts.acknowledge({ filter: { states: [...states], untilMs } });
    return `Acknowledged ${count(acknowledged, "alert")}.`;
  };
  const unacknowledged = alerts.filter(({ acknowledgedAtMs }) => acknowledgedAtMs === undefined);
  const forAll =
    id === "dead"
      ? alerts.length > 1 && <ActionButton act={(turnbox) => redeliver(turnbox, {})}>Redeliver all</ActionButton>
      : unacknowledged.length > 1 && <ActionButton act={acknowledgeAll}>Acknowledge all</ActionButton>;
  return (
    <Card title={title} hint={hint} aside={forAll}>
      {alerts.length > 0 ? <AlertList alerts={alerts} namesRuns /> : <p class="nothing">None right now.</p>}
      {hasMore && <More label="Show older alerts" onClick={onMore} />}
    </Card>
  );
}

function History(): VNode {
  const [wanted, setWanted] = useState(PAST_PER_STEP);
  const past = useQuery<Listing>(
    (turnbox, options) => listAlerts(turnbox, { states: PAST_STATES }, wanted, options),
    [wanted],
  );
  return (
    <Card title="History">
      <Loaded query={past}>
        {({ alerts }) =>
          alerts.length > 0 ? <AlertList alerts={alerts} namesRuns /> : <p class="nothing">No alert has ended yet.</p>
        }
      </Loaded>
      {past.data?.hasMore && <More label="Show older alerts" onClick={() => setWanted(wanted + PAST_PER_STEP)} />}
    </Card>
  );
}

function AllClear(): VNode {
  return (
    <Card>
      <Empty icon="check" title="All clear">
        No alert is open. One is raised when a run stays stuck for longer than its rule allows.
      </Empty>
    </Card>
  );
}
