import type { Command, Context, Decision } from "../command.ts";
import { ownRecord } from "../own-records.ts";
import { isPending } from "./queue.ts";

/** Answers whether it was still pending. If not, its fate is already in the journal. */
export function withdraw(id: string, reason: "withdrawn" | "alert-cleared" = "withdrawn"): Command<boolean> {
  return {
    *decide({ state }: Context): Decision<boolean> {
      if (!isPending(state.queue, id)) return false;
      yield ownRecord("turnbox.queue.withdrawn", { ids: [id], reason });
      return true;
    },
  };
}
