import { Fragment, type VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Entry } from "../../client/api.ts";
import { Icon } from "../ui/icon.tsx";
import { Card, More } from "../ui/layout.tsx";
import { LongText } from "../ui/long-text.tsx";
import { Pill } from "../ui/marks.tsx";
import { Clock, dayOf } from "../ui/time.tsx";
import { dotted, type Mark } from "../ui/words.ts";
import { fatesOf } from "./fates.ts";
import { NotificationText } from "./notification-text.tsx";
import { parseFields, textOf } from "./payload.ts";
import { type Telling, tellAll } from "./tell.ts";

interface Props {
  entries: readonly Entry[];
  /** Undefined: the entries begin where the journal does. */
  onEarlier: (() => void) | undefined;
}

export function Timeline({ entries, onEarlier }: Props): VNode {
  const [showsRoutine, setShowsRoutine] = useState(false);
  const told = useMemo(() => tellAll(entries).reverse(), [entries]);
  const routineCount = told.filter(({ telling }) => telling.isRoutine).length;
  const rows = useMemo(() => {
    const fates = fatesOf(entries);
    const shown = told.filter(({ telling }) => showsRoutine || !telling.isRoutine);
    const days = shown.map(({ entry }) => dayOf(entry.emittedAtMs));
    return shown.map(({ entry, telling }, index) => (
      <Fragment key={String(entry.seq)}>
        {days[index] !== days[index - 1] && <li class="day">{days[index]}</li>}
        <Row entry={entry} telling={telling} fate={telling.notification && fates.get(telling.notification.id)} />
      </Fragment>
    ));
  }, [told, showsRoutine]);

  const toggle = routineCount > 0 && (
    <label class="check muted" title="Boundaries with nothing to deliver, repeated reports and bookkeeping">
      <input type="checkbox" checked={showsRoutine} onChange={(): void => setShowsRoutine(!showsRoutine)} />
      Routine entries ({routineCount})
    </label>
  );
  return (
    <Card title="Timeline" aside={toggle}>
      {rows.length > 0 ? <ol class="timeline">{rows}</ol> : <p class="nothing">The latest entries are all routine.</p>}
      {onEarlier && <More label="Show earlier entries" onClick={onEarlier} />}
    </Card>
  );
}

function Row({ entry, telling, fate }: { entry: Entry; telling: Telling; fate: Mark | undefined }): VNode {
  const [isRaw, setRaw] = useState(false);
  const { icon, tone = "neutral", title, note, text, notification, showsPayload } = telling;
  const token = textOf(parseFields(entry.metaJson).token);
  return (
    <li class="entry">
      <span class={`entry-icon ${tone}`}>
        <Icon name={icon} />
      </span>
      <div class="entry-head">
        <strong>{title}</strong> {note && <bdi class="muted">{note}</bdi>} {fate && <Pill {...fate} />}
      </div>
      <div class="entry-meta muted">
        {token && (
          <span class="token" title="The token that wrote it">
            <Icon name="lock" />
            <span class="unseen">token </span>
            {token}
          </span>
        )}
        <Clock ms={entry.emittedAtMs} />
        <button
          type="button"
          class="icon-button"
          title="Stored entry"
          aria-label={`Stored entry ${entry.seq}`}
          aria-expanded={isRaw}
          onClick={(): void => setRaw(!isRaw)}
        >
          <Icon name="code" />
        </button>
      </div>
      <div class="entry-body">
        {text && <LongText text={text} />}
        {notification && (
          <div class="quote">
            <NotificationText notification={notification} />
          </div>
        )}
        {showsPayload && !isRaw && <LongText text={entry.payloadJson} isCode />}
        {isRaw && (
          <div class="raw">
            <p class="muted">{dotted(`seq ${entry.seq}`, entry.eventType, entry.sourceId)}</p>
            <pre>{entry.payloadJson}</pre>
          </div>
        )}
      </div>
    </li>
  );
}
