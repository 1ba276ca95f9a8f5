import type { VNode } from "preact";
import { Fate, type Notification, type PendingItem } from "../../client/api.ts";
import type { Turnbox } from "../../client/turnbox.ts";
import { ActionButton } from "../ui/action-button.tsx";
import { Card } from "../ui/layout.tsx";
import { kindOf, NotificationText, routeOf } from "./notification-text.tsx";

const OUTCOMES = new Map([
  [Fate.WITHDRAWN, "Withdrawn."],
  [Fate.DELIVERED, "Too late to withdraw: the agent already has it."],
  [Fate.REPLACED, "A later event had already replaced it."],
]);

interface Props {
  runId: string;
  pending: readonly PendingItem[];
  capacity: number;
}

export function PendingCard({ runId, pending, capacity }: Props): VNode {
  const notifications = pending.flatMap(({ notification }) => notification ?? []);
  const withdraw = async (turnbox: Turnbox, { id }: Notification): Promise<string> => {
    const { fate } = await turnbox.notifications.withdraw({ runId, notificationId: id });
    return OUTCOMES.get(fate) ?? "It had already left the queue, undelivered.";
  };
  return (
    <Card title="Pending" aside={<span class="muted">{`${pending.length} of ${capacity}`}</span>}>
      {notifications.length === 0 ? (
        <p class="nothing">Nothing is waiting for the agent.</p>
      ) : (
        <ol class="rows queue">
          {notifications.map((notification) => (
            <li key={notification.id}>
              <div class="spread">
                <span>
                  <strong>{kindOf(notification)}</strong> <bdi class="muted">{routeOf(notification, runId)}</bdi>
                </span>
                <ActionButton act={(turnbox) => withdraw(turnbox, notification)}>Withdraw</ActionButton>
              </div>
              <NotificationText notification={notification} />
            </li>
          ))}
        </ol>
      )}
    </Card>
  );
}
