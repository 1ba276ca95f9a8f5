import { CliError } from "./cli-error.ts";

/** Reads a flag's "15m" as the config would. */
export async function readDuration(text: string, flag: string): Promise<number> {
  const { positiveDuration } = await import("../core/duration.ts");
  const { data, error } = positiveDuration.safeParse(text);
  if (error) throw new CliError("failed", `${flag} ${error.issues[0]?.message}`);
  return data;
}
