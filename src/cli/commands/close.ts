import type { Command } from "commander";
import { clientCommand, examples, GROUPS, nonEmpty, onServer } from "../client-options.ts";

export function register(program: Command): void {
  clientCommand(program, "close")
    .helpGroup(GROUPS.host)
    .description("end a run, so that it takes no more messages")
    .argument("<run>", "the run", nonEmpty)
    .option("--force", "close it even if steers or follow-ups are pending, which leaves them undelivered")
    .addHelpText("after", examples("turnbox close nightly", "turnbox close nightly --force"))
    .action(onServer(async () => (await import("../remote/host.ts")).close));
}
