import { existsSync, readFileSync, statSync } from "node:fs";
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { writeFileSync } from "atomically";
import { SetupError } from "../../core/setup-error.ts";
import { note, print } from "../terminal.ts";
import { type HookOptions, hookUrl } from "./hook-options.ts";
import { handlersFor, isOurs, SETUPS, type Setup } from "./hook-settings.ts";
import { mergeHooks } from "./merge-hooks.ts";

export interface InitOptions extends HookOptions {
  readonly write?: string | true;
  readonly user?: boolean;
  readonly command?: boolean;
}

const MAX_SETTINGS_BYTES = 4 * 1024 * 1024;

export async function initHarness(harness: string, options: InitOptions): Promise<void> {
  const setup = SETUPS[harness] as Setup;
  const { write, user } = options;
  if (user && typeof write === "string") throw new SetupError("give --write a file, or --user, but not both");
  const file = typeof write === "string" ? write : user ? setup.userFile() : setup.projectFile;
  const asCommand = options.command === true || !setup.hasHttpHooks;
  const handlers = await handlersFor(harness, options, asCommand);
  const merge = (text: string): string => mergeHooks(file, text, handlers, (handler) => isOurs(harness, handler));

  if (write === undefined) {
    for (const line of merge("").trimEnd().split("\n")) print(line);
    note(`Add --write to merge this into ${file}.`);
  } else {
    print(update(file, merge) ? `Wrote the hooks to ${file}.` : `${file} has the hooks already.`);
    print(setup.nextStep);
  }
  if (!asCommand && !["localhost", "127.0.0.1", "[::1]"].includes(hookUrl(harness, options).hostname)) {
    note("Claude Code refuses HTTP hooks to some addresses. If it says that this one is blocked, add --command.");
  }
}

/** Answers whether the file changed. It is saved as UTF-8 without a BOM, which is what both harnesses can read. */
function update(file: string, change: (text: string) => string): boolean {
  try {
    const exists = existsSync(file);
    if (exists && statSync(file).size > MAX_SETTINGS_BYTES) throw new Error("it is larger than 4 MiB");
    const before = exists ? readFileSync(file) : Buffer.alloc(0);
    const text = new TextDecoder(getBOMEncoding(before) ?? "utf-8", { fatal: true }).decode(before);
    const after = Buffer.from(change(text));
    if (after.equals(before)) return false;
    writeFileSync(file, after);
    return true;
  } catch (error) {
    if (error instanceof SetupError) throw error;
    const { code, message } = error as NodeJS.ErrnoException;
    const cause = code === "ERR_ENCODING_INVALID_ENCODED_DATA" ? "it is not UTF-8 text; save it as UTF-8" : message;
    throw new SetupError(`cannot update ${file}: ${cause}`);
  }
}
