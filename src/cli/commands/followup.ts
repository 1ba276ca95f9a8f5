import type { Command } from "commander";
import { examples, onServer, sendCommand } from "../client-options.ts";

export function register(program: Command): void {
  sendCommand(program, "followup")
    .description("queue a task for when a run would go idle")
    .addHelpText(
      "after",
      examples(
        'turnbox followup fix-checkout "then add a regression test"',
        "turnbox followup tonight --create --id task-1 < task.md",
      ),
    )
    .action(onServer(async () => (await import("../remote/send.ts")).followup));
}
