import type { Clock } from "../runs/clock.ts";
import type { Executor, Outcome } from "./executor.ts";
import type { Lane } from "./lane.ts";

/** After this no more is claimed, so that a channel that hangs cannot keep a caller for long. */
const CLAIM_FOR_MS = 20_000;
/** Ticks make sends, and sends make ticks: of pages that are now settled, and of `turnbox/health`. */
const PASSES = 2;

/** Does what the timer would do, once, for a scheduler outside the server. It runs up to `limit` rows of each lane. */
export async function runDue(executor: Executor, clock: Clock, limit: number): Promise<Outcome[]> {
  const untilMs = clock.nowMs() + CLAIM_FOR_MS;
  const outcomes: Outcome[] = [];
  const rowsLeft = new Map(executor.lanes.map((lane) => [lane, limit]));

  async function drainLane(lane: Lane): Promise<void> {
    const startedMs = clock.nowMs();
    while (clock.nowMs() < untilMs) {
      const left = rowsLeft.get(lane) ?? 0;
      if (left <= 0 || ((await executor.nextDueMs()).get(lane.name) ?? Infinity) > startedMs) return;
      // A call that takes many rows makes one message of them, which the limit must not split.
      const batches = await executor.claim(lane, Math.min(lane.slots, left));
      if (batches.length === 0) return;
      rowsLeft.set(lane, left - batches.length);
      outcomes.push(...(await Promise.all(batches.map((rows) => executor.run(lane, rows)))));
    }
  }

  const [ticks, ...others] = [...rowsLeft.keys()];
  for (let pass = 0; pass < PASSES && ticks; pass++) {
    await drainLane(ticks);
    await Promise.all(others.map(drainLane));
  }
  return outcomes;
}
