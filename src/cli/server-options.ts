// Options of the commands that work on a config or a journal themselves, and not through a running server.
import { Option } from "commander";

export const SERVER_GROUP = "Run a server:";

export function configOption(): Option {
  return new Option("--config <file>", "the YAML config (default: turnbox.yaml or .yml, if there is one)").env(
    "TURNBOX_CONFIG",
  );
}

export function dbOption(): Option {
  return new Option("--db <path|url>", "the journal: a SQLite file or a postgres:// URL")
    .env("TURNBOX_DB")
    .default("turnbox.db");
}
