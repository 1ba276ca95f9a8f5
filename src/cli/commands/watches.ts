import type { Command } from "commander";
import { clientCommand, examples, GROUPS, nonEmpty, onServer } from "../client-options.ts";

export function register(program: Command): void {
  const watches = program
    .command("watches")
    .helpGroup(GROUPS.alerts)
    .description("list the watches and what they found; check one now")
    .addHelpText(
      "afterAll",
      examples("turnbox watches", "turnbox watches provider-outage", "turnbox watches run provider-outage --dry-run"),
    );
  clientCommand(watches, "list", { isDefault: true })
    .description("list the watches (the default)")
    .argument("[name]", "only this one, with its latest checks and findings", nonEmpty)
    .action(onServer(async () => (await import("../remote/watches.ts")).list));
  clientCommand(watches, "run")
    .description("check a watch now, and show what was collected and judged")
    .argument("<name>", "the watch", nonEmpty)
    .option("--dry-run", "write and send nothing")
    .action(onServer(async () => (await import("../remote/watches.ts")).run));
}
