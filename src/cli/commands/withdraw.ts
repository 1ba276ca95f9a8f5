import type { Command } from "commander";
import { clientCommand, examples, GROUPS, nonEmpty, onServer } from "../client-options.ts";

export function register(program: Command): void {
  clientCommand(program, "withdraw")
    .helpGroup(GROUPS.steer)
    .description("take back a message that has not been read")
    .argument("<run>", "the run", nonEmpty)
    .argument("<id>", "the message's id", nonEmpty)
    .addHelpText("after", examples("turnbox withdraw fix-checkout 5f1c09ab37de"))
    .action(onServer(async () => (await import("../remote/fate.ts")).withdraw));
}
