import { expect, test } from "vitest";
import { html, read, rss } from "./sources.ts";

const TOKEN = "Zk3v9Qw7Lp2Xr8Tb5Nm1";

test.each([
  ["https://me:pw@a.example/status?t=x#top", "https://a.example/status"],
  [`https://a.example/private/${TOKEN}/status`, "https://a.example/"],
  ["https://a.example/123e4567-e89b-12d3-a456-426614174000", "https://a.example/"],
  ["https://a.example/WiseLibs/better-sqlite3/releases", "https://a.example/WiseLibs/better-sqlite3/releases"],
])("the page %s links to %s", async (url, link) => {
  expect((await read("page", html("up"), { url })).items[0].url).toBe(link);
});

test.each([
  ["#1", "https://a.example/feed#1"],
  ["/1?t=x&amp;id=7", "https://a.example/1?id=7"],
  ["/1?renamed=s3cr%2bet", "https://a.example/1"],
  ["/1#hunter2", "https://a.example/1"],
  [`https://b.example/${TOKEN}/1`, "https://b.example/"],
  [`https://${TOKEN}.example/1`, ""],
  ["https://them:theirs@b.example/1?q=a%20b", "https://b.example/1?q=a%20b"],
])("the entry's link %s becomes %s", async (written, link) => {
  const source = { url: "https://me:hunter2@a.example/feed?t=x&token=s3cr+et", headers: { "X-Id": TOKEN } };
  expect((await read("feed", rss(`<title>a</title><link>${written}</link>`), source)).items[0].url).toBe(link);
});

test("secrets that a source repeats are hidden, and what was searched for is not", async () => {
  const url = "https://me:p%40ssword@a.example/?api_key=opensesame&q=outage";
  const headers = { Authorization: "Bearer letmein", Cookie: "id=biscuit; b=1" };
  const echo = `p@ssword p%40ssword ${btoa("me:p@ssword")} opensesame letmein biscuit outage`;
  const hidden = `${"[secret] ".repeat(6)}outage`;
  const { items } = await read("feed", rss(`<title>${echo}</title><description>${echo}</description>`), {
    url,
    headers,
  });
  expect(items).toMatchObject([{ title: hidden, text: hidden }]);
});
