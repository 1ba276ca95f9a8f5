import type { Policy } from "../core/policy.ts";
import type { Channel } from "../paging/channel.ts";

/** The rules and channels in force, with nothing that could be a secret. */
export function describePolicy({ rules }: Policy, channels: ReadonlyMap<string, Channel>): object {
  const brief = [...rules].map(([name, { afterMs, severity, channels: to }]) => [
    name,
    { afterMs, severity, channels: to },
  ]);
  return {
    rules: Object.fromEntries(brief),
    channels: Object.fromEntries([...channels].map(([name, { type }]) => [name, type])),
  };
}
