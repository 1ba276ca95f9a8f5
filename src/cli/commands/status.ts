import { Argument, type Command } from "commander";
import { clientCommand, examples, GROUPS, labelOption, lineageOption, nonEmpty, onServer } from "../client-options.ts";

const STATUSES = ["running", "idle", "waiting-approval", "quota-parked", "stalled", "failed", "completed", "cancelled"];

export function register(program: Command): void {
  clientCommand(program, "status")
    .helpGroup(GROUPS.see)
    .description("show one run at a glance or, as its host, report its status")
    .argument("<run>", "the run", nonEmpty)
    .addArgument(new Argument("[status]", "report this").choices(STATUSES))
    .argument("[detail]", "a line for people, such as what needs approval")
    .addOption(labelOption("with a report, set this label"))
    .addOption(lineageOption("report for this subagent"))
    .addHelpText(
      "after",
      examples(
        "turnbox status fix-checkout",
        "turnbox status nightly running --label team=data",
        'turnbox status nightly waiting-approval "Drop the old table?"',
      ),
    )
    .action(onServer(async () => (await import("../remote/status.ts")).status));
}
