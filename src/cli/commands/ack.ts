import type { Command } from "commander";
import { actorOption, alertChoiceCommand, examples, onServer } from "../client-options.ts";

export function register(program: Command): void {
  alertChoiceCommand(program, "ack")
    .description("acknowledge alerts: stop reminders, dismiss dead letters")
    .addOption(actorOption("the token's name"))
    .addHelpText("after", examples("turnbox ack migrate-orders", "turnbox ack --label team=payments"))
    .action(onServer(async () => (await import("../remote/alerts.ts")).ack));
}
