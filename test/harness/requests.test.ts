import { once } from "node:events";
import { request } from "node:http";
import { expect, test } from "vitest";
import { clientOf, serve } from "../support/serve.ts";
import { hooksOf, session, viewOf } from "./session.ts";

const STOP = { hook_event_name: "Stop" };

test.each([
  ["", "{", "body must be a JSON object"],
  ["", "[]", "body must be a JSON object"],
  ["", {}, "hook_event_name must be a string"],
  ["", { ...STOP, session_id: "" }, "session_id is required"],
  ["", { ...STOP, agent_id: "\0" }, "agent_id must not hold a NUL"],
  ["", { hook_event_name: "SubagentStop" }, "agent_id is required"],
  ["", { hook_event_name: "PostToolBatch", tool_calls: [{}] }, "tool_calls[0].tool_use_id must be a string"],
  ["?prefix=turnbox/", STOP, "source_reserved"],
  ["?away=10", STOP, "away must be a duration"],
  ["?away=2h", STOP, "away must be a duration"],
  ["?token=s3cret", STOP, "a token goes in the Authorization header"],
])("%s %j is refused: %s", async (query, body, problem) => {
  const { post, entries } = await session({ query });
  const response = await post(body);
  expect([response.status, await response.text()]).toEqual([400, expect.stringContaining(problem)]);
  expect(await entries()).toEqual([]);
});

test("only JSON of a bounded size is taken", async () => {
  const { server, post } = await session();
  expect((await post(STOP, { headers: { "content-type": "text/plain" } })).status).toBe(415);
  expect((await post(STOP, { headers: { "content-type": "Application/JSON; charset=utf-8" } })).status).toBe(200);

  const headers = { "content-type": "application/json", "content-length": 32 * 1024 * 1024 + 1 };
  const large = request(`${server.url}/hooks/codex`, { method: "POST", headers });
  large.flushHeaders();
  const [response] = await once(large, "response");
  large.destroy();
  expect(response.statusCode).toBe(413);
});

test("a body that proves too large while the server stops is refused, and nothing throws", async () => {
  const server = await serve();
  const headers = { "content-type": "application/json", expect: "100-continue" };
  const large = request(`${server.url}/hooks/codex`, { method: "POST", headers });
  large.flushHeaders();
  await once(large, "continue");
  server.service.gate.stop();
  large.write(Buffer.alloc(32 * 1024 * 1024 + 1));
  const [response] = await once(large, "response");
  large.destroy();
  expect(response.statusCode).toBe(413);
});

test("a hook needs the host role, and a token's run prefix in its URL", async () => {
  const [host, sender] = ["h".repeat(32), "s".repeat(32)];
  const tokens = {
    host: { token: host, roles: ["host"], runPrefix: "ci/" },
    sender: { token: sender, roles: ["send"] },
  };
  const server = await serve({ auth: { tokens } });
  const statusOf = async (options) => (await hooksOf(server, options).post(STOP)).status;
  expect(await statusOf({})).toBe(401);
  expect(await statusOf({ token: sender })).toBe(403);
  expect(await statusOf({ token: host })).toBe(403);
  expect(await statusOf({ token: host, query: "?prefix=ci%2F" })).toBe(200);
  const entries = await viewOf(clientOf(server, { token: host }), "ci/s1").entries();
  expect(entries.map((entry) => entry.metaJson)).toEqual(['{"token":"host"}', '{"token":"host"}']);
});
