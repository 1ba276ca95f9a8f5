import { setImmediate as nextTurn } from "node:timers/promises";
import { simulate } from "./simulate.ts";

/** Runs one seed, and adds what it exercised to `totals`. If it fails, the error says how to see it again. */
export async function runSeed(seed, totals, onTrace = undefined) {
  const { counts, steps, simulatedMs } = await simulate(seed, onTrace).catch((cause) => {
    throw new Error(`seed ${seed}: ${cause.message}\nReplay it with a trace: npm run simulate -- ${seed}`, { cause });
  });
  addCounts(totals, [...counts, ["seeds", 1], ["steps", steps], ["simulated hours", simulatedMs / 3_600_000]]);
  await nextTurn();
}

export function addCounts(totals, counts) {
  for (const [what, count] of counts) totals.set(what, (totals.get(what) ?? 0) + count);
}
