import { EntrySchema } from "../../client/index.ts";
import type { Session } from "../session.ts";
import { Timeline } from "./timeline.ts";
import { unlessTransient, watch } from "./watch.ts";

interface LogFlags {
  readonly follow?: boolean;
  readonly tail?: number;
  readonly all?: boolean;
}

export async function log(session: Session, runId: string, { follow, tail, all = false }: LogFlags): Promise<void> {
  const { client } = session;
  const timeline = new Timeline(all);
  const run = follow ? (await client.runs.getRun({ runId })).run : await session.findRun(runId);
  const lastSeq = run?.seq ?? -1n;
  let afterSeq = tail !== undefined && lastSeq >= tail ? lastSeq - BigInt(tail) : undefined;

  async function catchUp(): Promise<void> {
    for (let hasMore = true; hasMore; ) {
      const page = await client.journal.read({ runId, afterSeq });
      if (session.isJson) for (const entry of page.entries) session.printedJson(EntrySchema, entry);
      else timeline.print(page.entries);
      afterSeq = page.nextAfterSeq ?? afterSeq;
      hasMore = page.hasMore;
    }
  }

  await catchUp();
  if (!follow) return;
  // A run's summary holds its last seq, so the fleet's stream says when there is more to read.
  for await (const { runs } of watch(session, runId, (options) => client.watchRuns({ prefix: runId }, options))) {
    if ((runs.get(runId)?.seq ?? -1n) > (afterSeq ?? -1n)) await catchUp().catch(unlessTransient);
  }
}
