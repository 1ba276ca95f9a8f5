import { z } from "zod";
import type { Log, Sender } from "./sender.ts";
import { timeout } from "./settings.ts";

export const logConfig = z.strictObject({ type: z.literal("log"), timeout });

export function logChannel(log: Log): Sender {
  return {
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
