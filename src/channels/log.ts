import { z } from "zod";
import type { Channel } from "../paging/channel.ts";
import { timeout } from "./settings.ts";

export type Log = (fields: object, message: string) => void;

export const logConfig = z.strictObject({ type: z.literal("log"), timeout });

export function logChannel(log: Log): Pick<Channel, "resolves" | "send"> {
  return {
    resolves: true,
    async send(notices) {
      for (const { kind, alert, labels, detail, clearedAtMs, link } of notices) {
        log(
          { notice: kind, ...alert, clearedAt: clearedAtMs, labels, detail: detail || undefined, link },
          `alert ${kind}`,
        );
      }
      return { accepted: true };
    },
  };
}
