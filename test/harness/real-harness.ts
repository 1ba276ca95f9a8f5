// What the tests of a real harness share. It gets an empty environment, its own home, and a scripted model on loopback.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, realpathSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished } from "vitest";
import { receiver } from "../support/receiver.ts";
import { scratch } from "../support/scratch.ts";
import { serve } from "../support/serve.ts";
import { BIN, runCli } from "../support/spawn.ts";
import { viewOf } from "./session.ts";

export const token = "t".repeat(32);

export function installed(path) {
  const file = fileURLToPath(new URL(`../../node_modules/.cache/harnesses/node_modules/${path}`, import.meta.url));
  if (!existsSync(file)) throw new Error(`${path} is not installed: run .ci/claude-code`);
  return file;
}

export function sendEvents(response, events) {
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(""));
}

/**
 * A project after `turnbox init`, with a server that needs a token. `script(n, run)` says what the model does at its
 * request number n, and `answer(response, action, n)` puts that in the vendor's format.
 */
export async function connectedProject({ harness, flags = [], script, answer }) {
  const server = await serve({ auth: { tokens: { all: { token, roles: ["admin"] } } } }, { token });
  const home = realpathSync(scratch());
  const [cwd, bin] = [join(home, "shop"), join(home, "bin")];
  for (const folder of [cwd, bin]) mkdirSync(folder);
  symlinkSync(BIN, join(bin, "turnbox"));
  const env = { HOME: home, PATH: `${bin}:${dirname(process.execPath)}:/usr/bin:/bin`, TURNBOX_TOKEN: token };
  const init = await runCli(["init", harness, "--write", "--server", server.url, ...flags], { cwd, env });
  expect(init).toMatchObject({ code: 0, stderr: "" });

  const run = async () => viewOf(server.client, (await server.client.runs.listRuns({})).runs[0]?.runId);
  const requests = [];
  const model = await receiver(async (response, { body }) => {
    if (!body?.model) return response.writeHead(404).end();
    const n = requests.push(JSON.stringify(body.messages ?? body.input));
    answer(response, await script(n, await run().catch(() => undefined)), n);
  });

  function start(program, args, moreEnv) {
    const child = spawn(installed(`.bin/${program}`), args, { cwd, env: { ...env, ...moreEnv } });
    const ended = Promise.all([once(child, "close"), text(child.stderr)]).then(([[code], stderr]) => ({
      code,
      stderr,
    }));
    onTestFinished(async () => {
      child.kill();
      await ended;
    });
    return { child, ended };
  }
  function runToEnd(program, args, moreEnv) {
    const { child, ended } = start(program, args, moreEnv);
    child.stdin.end();
    child.stdout.resume();
    return ended;
  }
  /** The numbers of the model requests that hold these words. */
  const holding = (words) => requests.flatMap((request, index) => (request.includes(words) ? [index + 1] : []));
  return { server, home, cwd, modelUrl: model.url, requests, holding, run, start, runToEnd };
}
