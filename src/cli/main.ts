#!/usr/bin/env node
import { readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { Command } from "commander";
import { SetupError } from "../core/setup-error.ts";

const COMMANDS = new URL("commands/", import.meta.url);

const program = new Command("turnbox")
  .description("A durable inbox for long-running AI-agent runs, and a pager for the ones that get stuck.")
  .version(createRequire(import.meta.url)("turnbox/package.json").version)
  .showHelpAfterError("Add --help to see how it is used.");

// Hooks call this many times a minute, so only the command that was asked for is loaded.
const files = readdirSync(COMMANDS).filter((file) => file.endsWith(".js"));
const asked = files.filter((file) => file === `${process.argv[2]}.js`);
for (const file of asked.length > 0 ? asked : files) {
  const { register }: { register(program: Command): void } = await import(new URL(file, COMMANDS).href);
  register(program);
}

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof SetupError)) throw error;
  for (const line of error.message.split("\n")) console.error(`turnbox: ${line}`);
  process.exitCode = 1;
}
