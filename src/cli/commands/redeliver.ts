import type { Command } from "commander";
import { alertChoiceCommand, examples, onServer } from "../client-options.ts";

export function register(program: Command): void {
  alertChoiceCommand(program, "redeliver")
    .description("send dead letters again")
    .addHelpText("after", examples("turnbox redeliver migrate-orders", "turnbox redeliver --all"))
    .action(onServer(async () => (await import("../remote/alerts.ts")).redeliver));
}
