import { expect, test } from "vitest";
import { collectWeb } from "../../../src/watches/collect/collect-web.ts";
import { webSourceConfig } from "../../../src/watches/collect/config.ts";
import { extractInWorker } from "../../../src/watches/collect/extract-in-worker.ts";
import { html, job, rss, site } from "./sources.ts";

const never = new AbortController().signal;
const collect = (source, signal = never) => collectWeb(webSourceConfig.parse({ timeout: "50s", ...source }), signal);

test("each kind is read, and one bad source fails alone", async () => {
  const bodies = {
    "/new/feed": rss("<title>Down</title><link>incident/1</link>"),
    "/page?token=abc": html("<h1>Major outage</h1>"),
    "/json": '{"status":{"indicator":"major"}}',
    "/deep": "[".repeat(1_000_000),
  };
  const { url } = await site((response, request) =>
    request.url === "/feed"
      ? response.writeHead(301, { location: "/new/feed" }).end()
      : response.end(bodies[request.url]),
  );
  const collected = await Promise.all([
    collect({ json: `${url}/deep` }),
    collect({ feed: `${url}/feed` }),
    collect({ page: `${url}/page?token=abc` }),
    collect({ json: `${url}/json`, path: "status" }),
  ]);
  expect(collected).toEqual([
    { error: "is nested too deeply" },
    { items: [{ title: "Down", text: "", url: `${url}/new/incident/1` }] },
    { items: [{ title: "Status", text: "Major outage", url: `${url}/page` }] },
    { items: [{ title: "", text: "indicator: major", url: `${url}/json` }] },
  ]);
});

test("a failed fetch is an answer", async () => {
  const { url } = await site((response) => response.writeHead(404).end());
  expect(await collect({ page: url })).toEqual({ error: "answered 404 Not Found" });
});

test("a signal ends a fetch, and prevents the next", async () => {
  const stop = new AbortController();
  const { url, requests } = await site(() => stop.abort());
  expect(await collect({ page: url }, stop.signal)).toEqual({ error: "was cancelled" });
  expect(await collect({ page: url }, stop.signal)).toEqual({ error: "was cancelled" });
  expect(requests).toHaveLength(1);
});

test("a worker is stopped at its limits or by a signal, and the next one runs", async () => {
  const heavy = job("json", `[${"[],".repeat(1_500_000)}0]`);
  const stop = new AbortController();
  const outcomes = Promise.allSettled([
    extractInWorker(heavy, never, { timeMs: 1, heapMb: 512 }),
    extractInWorker(heavy, never, { timeMs: 50_000, heapMb: 32 }),
    extractInWorker(heavy, stop.signal),
    extractInWorker(job("json", "1"), never),
  ]);
  stop.abort(new Error("stopped"));
  expect((await outcomes).map(({ reason, value }) => reason?.message ?? value.items[0].text)).toEqual([
    "takes longer than 1ms to parse",
    "takes more than 32 MiB to parse",
    "stopped",
    "1",
  ]);
});
