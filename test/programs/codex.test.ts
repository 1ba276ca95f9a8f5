import { appendFileSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { expect, test } from "vitest";
import { followup, Status, steer } from "../../src/client/index.ts";
import { connectedProject, sendEvents } from "../harness/real-harness.ts";

function answer(response, action, n) {
  if (action === "fail") return response.writeHead(400).end("{}");
  const item =
    action === "tool"
      ? { type: "function_call", call_id: `call_${n}`, name: "exec_command", arguments: '{"cmd":"echo hi"}' }
      : { type: "message", role: "assistant", id: `msg_${n}`, content: [{ type: "output_text", text: "done" }] };
  sendEvents(response, [
    { type: "response.created", response: { id: `resp_${n}` } },
    { type: "response.output_item.done", item },
    { type: "response.completed", response: { id: `resp_${n}` } },
  ]);
}

/** Asks Codex which hooks it has found, as its /hooks screen does. */
async function listHooks({ start, cwd }) {
  const { child, ended } = start("codex", ["app-server"], {});
  const send = (message) => child.stdin.write(`${JSON.stringify(message)}\n`);
  send({ id: 1, method: "initialize", params: { clientInfo: { name: "turnbox-test", version: "1" } } });
  const found = [];
  createInterface(child.stdout).on("line", (line) => {
    const { id, result } = JSON.parse(line);
    if (id === 1) send({ id: 2, method: "hooks/list", params: { cwds: [cwd] } });
    if (id !== 2) return;
    found.push(...result.data);
    child.stdin.end();
  });
  await ended;
  return found[0];
}

async function project(script) {
  const made = await connectedProject({ harness: "codex", script, answer });
  mkdirSync(join(made.home, ".codex"));
  const configure = (...lines) => appendFileSync(join(made.home, ".codex", "config.toml"), `${lines.join("\n")}\n`);
  configure(
    'model = "scripted"',
    'model_provider = "scripted"',
    `model_providers.scripted = { name = "scripted", base_url = "${made.modelUrl}", env_key = "KEY" }`,
    "check_for_update_on_startup = false",
    "analytics.enabled = false",
    "features = { apps = false, plugins = false }",
    `projects."${made.cwd}".trust_level = "trusted"`,
  );
  const { hooks, warnings, errors } = await listHooks(made);
  expect([hooks.length, warnings, errors]).toEqual([8, [], []]);
  configure(...hooks.map(({ key, currentHash }) => `hooks.state."${key}".trusted_hash = "${currentHash}"`));
  const codex = () => made.runToEnd("codex", ["exec", "--skip-git-repo-check", "hello"], { KEY: "made-up" });
  return { ...made, codex };
}

test("a steer is in the next request, a follow-up after the stop", async () => {
  const { codex, holding, run, cwd } = await project(async (n, run) => {
    if (n > 1) return;
    await run.send(followup("then write the docs"));
    await run.send(steer("use the staging database"));
    return "tool";
  });
  expect((await codex()).code).toBe(0);
  expect([holding("use the staging database"), holding("then write the docs")]).toEqual([[2, 3], [3]]);
  const labels = { harness: "codex", directory: cwd, name: "shop" };
  expect(await (await run()).run()).toMatchObject({ status: Status.COMPLETED, closed: true, labels });
});

test("a long steer is whole in the file that the model is told to read", async () => {
  const [fitting, long] = ["é".repeat(4945), `${"ü".repeat(40_000)}the end`];
  const { codex, requests } = await project(async (n, run) => {
    if (n === 1) for (const body of [fitting, long]) await run.send(steer(body));
    return n < 3 ? "tool" : undefined;
  });
  await codex();
  expect(requests[1]).toContain(fitting);
  expect(requests[2]).toContain("read the file that holds all of it");
  expect(readFileSync(/saved to: (.*?\.txt)/.exec(requests[2])[1], "utf8")).toContain(long);
});

test("a turn that fails is reported when the session ends", async () => {
  const { codex, run } = await project(() => "fail");
  await codex();
  expect(await (await run()).conditions()).toEqual(["failed"]);
});

test("it works on when the server is down", async () => {
  const { codex, requests, server } = await project((n) => (n === 1 ? "tool" : undefined));
  await server.stop();
  expect([(await codex()).code, requests.length]).toEqual([0, 2]);
});
