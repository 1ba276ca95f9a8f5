// A harness ignores a hook after too many stops in a row, and does not say how many there have been. So the count is
// part of each stop's name, where every server finds it, also after a restart.
import { inspect } from "../../core/command.ts";
import { NO_SEQ } from "../../core/entry.ts";
import { decodePromoted, PROMOTED } from "../../core/queue/records.ts";
import type { Store } from "../../runs/store.ts";
import type { HookEvent } from "./read-event.ts";

const ENTRIES_PER_LOOK = 256;

export function stopBoundary(headSeq: number, inARow: number): string {
  return `stop:${headSeq + 1}:${inARow}`;
}

/** Counts this stop too, and those that another hook turned into more work. */
export async function stopsInARow({ runs, journal }: Store, { runId, lineageId, moment }: HookEvent): Promise<number> {
  if (moment.kind !== "stop" || !moment.wasContinued) return 1;
  const headSeq = await runs.execute(
    runId,
    inspect(({ state }) => state.seq),
  );
  for (let throughSeq = headSeq; throughSeq > NO_SEQ; throughSeq -= ENTRIES_PER_LOOK) {
    const afterSeq = Math.max(throughSeq - ENTRIES_PER_LOOK, NO_SEQ);
    const { entries } = await journal.read({ runId, afterSeq, limit: ENTRIES_PER_LOOK, eventTypes: [PROMOTED] });
    const last = entries
      .map(decodePromoted)
      .findLast((drain) => drain?.targetLineageId === lineageId && /^(stop|tools):/.test(drain.boundary));
    if (last) return Number(/^stop:\d+:(\d+)$/.exec(last.boundary)?.[1] ?? 0) + 1;
  }
  // The stop before this one never got here.
  return 2;
}
