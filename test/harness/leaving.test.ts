// A harness never asks twice, so a reply that it does not wait for must not cost a message.
import { once } from "node:events";
import { request } from "node:http";
import { expect, test } from "vitest";
import { steer } from "../../src/client/index.ts";
import { RUN, session } from "./session.ts";

/** A hook that hangs up just before the journal's next `method`, which then goes ahead at once. */
async function leaveDuring(method) {
  let leave = async () => {};
  const wrapJournal = (journal) => {
    const original = journal[method].bind(journal);
    journal[method] = async (...args) => {
      await leave();
      return original(...args);
    };
    return journal;
  };
  const started = await session({ wrapJournal });
  // The first sweep loads and commits too, and must not be taken for the hook.
  await started.server.service.engine.paging.swept;
  await started.send(steer("do not lose me"), { id: "a" });

  const url = `${started.server.url}/hooks/claude-code`;
  const hook = request(url, { method: "POST", headers: { "content-type": "application/json" } });
  leave = async () => {
    leave = async () => {};
    hook.destroy();
    if (method === "load") await expect.poll(started.openHooks, { timeout: 30_000 }).toBe(0);
  };
  await once(hook.end(JSON.stringify({ session_id: RUN, hook_event_name: "Stop" })), "error");
  await expect.poll(started.metrics, { timeout: 30_000 }).toContain("/hooks/claude-code");
  return started;
}

test("a hook that leaves before the drain records no delivery", async () => {
  const { fate, metrics } = await leaveDuring("load");
  expect(await metrics()).toMatch(/hooks\/claude-code.*"cancelled"/);
  expect(await fate("a")).toBe("PENDING");
});

test("a hook that leaves during the commit has its messages queued again", async () => {
  const { pending, tools } = await leaveDuring("commit");
  expect(await pending()).toEqual(["a:again"]);
  expect(await tools()).toMatch(/do not lose me$/);
});
