import type { Command } from "commander";
import { clientCommand, examples, GROUPS, nonEmpty, onServer } from "../client-options.ts";

export function register(program: Command): void {
  clientCommand(program, "fate")
    .helpGroup(GROUPS.steer)
    .description("show a message and what became of it")
    .argument("<run>", "the run", nonEmpty)
    .argument("<id>", "the message's id", nonEmpty)
    .addHelpText("after", examples("turnbox fate fix-checkout 5f1c09ab37de"))
    .action(onServer(async () => (await import("../remote/fate.ts")).fate));
}
