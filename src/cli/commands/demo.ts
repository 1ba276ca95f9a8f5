import type { Command } from "commander";

export function register(program: Command): void {
  program
    .command("demo")
    .helpGroup("Try it:")
    .description("start a throwaway server with simulated agents to steer")
    .option("--http <host:port>", "where to serve the console (default: 127.0.0.1:7412, or a free port)")
    .option("--grpc <host:port>", "where to serve gRPC (default: 127.0.0.1:7411, or a free port)")
    .option("--speed <factor>", "run the story this many times faster", "1")
    .addHelpText("after", "\nIt reads no config, and its pages go to this terminal.\n\nExample:\n  turnbox demo")
    .action(async (flags) => (await import("../demo/run-demo.ts")).runDemo(flags));
}
