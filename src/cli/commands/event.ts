import { type Command, Option } from "commander";
import { examples, onServer, sendCommand } from "../client-options.ts";

export function register(program: Command): void {
  sendCommand(program, "event")
    .description("queue news from a machine, read as data and not as an order")
    .option("--key <key>", "replace the pending event that has this coalescing key")
    .addOption(
      new Option("--as <format>", "how to read the text (default: json if it starts with {, else text)").choices([
        "json",
        "text",
      ]),
    )
    .addHelpText(
      "after",
      examples(
        'turnbox event fix-checkout "build 812 failed" --key ci',
        "turnbox event --prefix ci/ --key deploy < deploy.json",
      ),
    )
    .action(onServer(async () => (await import("../remote/send.ts")).event));
}
