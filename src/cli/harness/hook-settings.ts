// The hooks that connect a harness, in the form of its settings file.
import { homedir } from "node:os";
import { join } from "node:path";
import { isObject, type JsonObject } from "../../core/json.ts";
import { awayMsOf, DEFAULT_SERVER, type HookOptions, hookUrl, PATIENCE_MS } from "./hook-options.ts";

export interface Setup {
  readonly events: readonly string[];
  readonly hasHttpHooks: boolean;
  readonly projectFile: string;
  userFile(): string;
  readonly nextStep: string;
}

const SHARED_EVENTS = [
  "UserPromptSubmit",
  "PermissionRequest",
  "SubagentStart",
  "SubagentStop",
  "Stop",
  "Interrupt",
  "SessionEnd",
];

export const SETUPS: Readonly<Record<string, Setup>> = {
  "claude-code": {
    events: [...SHARED_EVENTS, "PostToolBatch", "Notification", "StopFailure"],
    hasHttpHooks: true,
    // The one that is not committed: others who work on the project may have no server.
    projectFile: join(".claude", "settings.local.json"),
    userFile: (): string => join(process.env.CLAUDE_CONFIG_DIR || join(homedir(), ".claude"), "settings.json"),
    nextStep: "Start Claude Code and give it a task. `turnbox runs` then lists the session.",
  },
  codex: {
    events: [...SHARED_EVENTS, "PostToolUse"],
    hasHttpHooks: false,
    projectFile: join(".codex", "hooks.json"),
    userFile: (): string => join(process.env.CODEX_HOME || join(homedir(), ".codex"), "hooks.json"),
    nextStep: "Start Codex with `turnbox` on its PATH, and trust the hooks under /hooks. Until then it skips them.",
  },
};

/** Codex allows these no longer, and a person is waiting. */
const HURRIED_EVENTS = ["Interrupt", "SessionEnd"];
const HURRIED_SECONDS = 3;

/** One handler for each event. */
export async function handlersFor(
  harness: string,
  options: HookOptions,
  asCommand: boolean,
): Promise<Map<string, JsonObject>> {
  const awayMs = await awayMsOf(options);
  const handlerAt = (event: string): JsonObject => {
    const isHeld = event === "Stop" && awayMs > 0;
    const own = { ...options, away: isHeld ? options.away : undefined };
    const url = hookUrl(harness, own).href;
    // A command gives up by itself, and needs time to start.
    const patienceMs = PATIENCE_MS * (asCommand ? 2 : 1) + (isHeld ? awayMs : 0);
    const timeout = HURRIED_EVENTS.includes(event) ? HURRIED_SECONDS : Math.ceil(patienceMs / 1000);
    const waiting = isHeld && { statusMessage: "Waiting for a message from turnbox" };
    if (asCommand) return { type: "command", command: commandLine(harness, own), timeout, ...waiting };
    const token = { headers: { Authorization: "Bearer $TURNBOX_TOKEN" }, allowedEnvVars: ["TURNBOX_TOKEN"] };
    return { type: "http", url, ...token, timeout, ...waiting };
  };
  return new Map((SETUPS[harness] as Setup).events.map((event) => [event, handlerAt(event)]));
}

/** Whether an earlier `init` wrote this handler, whatever its options were. */
export function isOurs(harness: string, handler: unknown): boolean {
  if (!isObject(handler)) return false;
  const { command, url, allowedEnvVars } = handler;
  if (typeof command === "string") {
    return new RegExp(`^turnbox hook ${harness}( --\\w+[ =]([\\w@%+:,./-]|'[^']*'|\\\\')+)*$`).test(command);
  }
  const hasOurPath = typeof url === "string" && URL.parse(url)?.pathname.endsWith(`/hooks/${harness}`) === true;
  const readsOurToken = Array.isArray(allowedEnvVars) && allowedEnvVars.includes("TURNBOX_TOKEN");
  return hasOurPath && (readsOurToken || url.startsWith(`${DEFAULT_SERVER}/`));
}

function commandLine(harness: string, { server, prefix, away }: HookOptions): string {
  const flags = Object.entries({ server, prefix, away }).flatMap(([name, value]) =>
    value ? [`--${name}`, shellWord(value)] : [],
  );
  return ["turnbox", "hook", harness, ...flags].join(" ");
}

function shellWord(text: string): string {
  return /^[\w@%+:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
