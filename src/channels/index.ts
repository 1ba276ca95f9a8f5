import { z } from "zod";
import type { Channel } from "../paging/channel.ts";
import { type Log, logChannel, logConfig } from "./log.ts";
import { webhook, webhookConfig } from "./webhook.ts";

export const channelConfig = z.discriminatedUnion("type", [logConfig, webhookConfig]);

export type ChannelConfig = z.output<typeof channelConfig>;

export function createChannel(config: ChannelConfig, { log }: { log: Log }): Channel {
  const sender = config.type === "log" ? logChannel(log) : webhook(config);
  return { type: config.type, timeoutMs: config.timeout, ...sender };
}
