import { expect, test } from "vitest";
import { readDate } from "../../../src/watches/collect/read-date.ts";
import { html, read, rss } from "./sources.ts";

const itemsOf = async (body) => (await read("feed", body)).items;
const NOON_MS = Date.UTC(2025, 0, 2, 12);

test.each([
  [
    "RSS",
    rss(`<title>API &amp; Vec&lt;T&gt;</title><guid>1</guid><link>../i/1</link><pubDate>Thu, 02 Jan 2025 13:00:00 +0100</pubDate>
      <description><![CDATA[<p>Is <b>down</b><script>no()</script></p><p hidden>no</p><p>since&nbsp;noon</p>]]></description>`),
  ],
  [
    "RDF",
    `<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://purl.org/rss/1.0/"
      xmlns:dc="http://purl.org/dc/elements/1.1/"><channel><title>Status</title></channel>
      <item><title>API &amp; Vec&lt;T&gt;</title><link>/i/1</link><dc:date>2025-01-02T12:00:00Z</dc:date>
      <description>Is down&lt;br&gt;since noon</description></item></rdf:RDF>`,
  ],
  [
    "Atom",
    `<feed xmlns="http://www.w3.org/2005/Atom" xml:base="/i/"><entry><id>1</id><title>API &amp; Vec&lt;T&gt;</title>
      <link rel="edit" href="edit"/><link href="1"/><updated>2025-01-02T12:00:00Z</updated><summary>Is down</summary>
      <content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml"><p>Is down</p>since noon</div></content></entry></feed>`,
  ],
  [
    "JSON Feed",
    `{"version":"https://jsonfeed.org/version/1.1","title":"Status","items":[{"id":"1","title":"API & Vec<T>",
      "url":"/i/1","summary":"Is down","content_html":"<p>since noon</p>","date_published":"2025-01-02T12:00:00Z"}]}`,
  ],
])("%s gives plain text, a whole link and a date", async (format, body) => {
  const id = format === "RDF" ? undefined : "1";
  expect(await itemsOf(body)).toEqual([
    { id, title: "API & Vec<T>", text: "Is down\nsince noon", url: "https://status.example/i/1", dateMs: NOON_MS },
  ]);
});

test("only http links are kept, and a guid serves if it is one", async () => {
  const links = [
    "<link>javascript:alert(1)</link>",
    "<link>http://[</link>",
    "<guid>17</guid>",
    '<guid isPermaLink="false">https://a.example/1</guid>',
    "<guid>https://a.example/1</guid>",
  ];
  const items = await itemsOf(rss(...links.map((link) => `<title>a</title>${link}`)));
  expect(items.map(({ url }) => url)).toEqual(["", "", "", "", "https://a.example/1"]);
});

test("the newest 100 are kept, and an update counts", async () => {
  const entry = (year, more = "") => `<entry><title>${year}</title><published>${year}-01-01</published>${more}</entry>`;
  const entries = Array.from({ length: 150 }, (_, index) => entry(1851 + index)).join("");
  const items = await itemsOf(`<feed xmlns="http://www.w3.org/2005/Atom"><entry><title>undated</title></entry>
    ${entry(1800, "<updated>2025-01-01</updated>")}${entries}</feed>`);
  const titles = items.map(({ title }) => title);
  expect([titles.length, ...titles.slice(0, 4), titles.at(-1)]).toEqual([
    100,
    "undated",
    "1800",
    "2000",
    "1999",
    "1903",
  ]);
});

test("a feed with no entries is read, and a page is no feed", async () => {
  expect(await itemsOf(rss())).toEqual([]);
  expect(await read("feed", html("Sign in"))).toEqual({ error: "is not a valid RSS, Atom or JSON feed" });
});

test("entities are not expanded", async () => {
  const levels = Array.from({ length: 9 }, (_, n) => `<!ENTITY e${n + 1} "${`&e${n};`.repeat(10)}">`).join("");
  const items = await itemsOf(`<!DOCTYPE rss [<!ENTITY e0 "ha">${levels}]>${rss("<title>&e9;</title>")}`);
  expect(items.map(({ title }) => title)).toEqual(["&e9;"]);
});

test.each([
  ["2025-01-02T12:00:00", NOON_MS],
  ["2025-01-02 12:00", NOON_MS],
  ["2025-01-02T14:00:00.000+02:00", NOON_MS],
  ["Thu, 02 Jan 2025 04:00:00 PST", NOON_MS],
  ["Thu, 02 Jan 2025 12:00:00", NOON_MS],
  ["2025-01-02", Date.UTC(2025, 0, 2)],
  ["build 7", undefined],
])("the date %s", (text, dateMs) => expect(readDate(text)).toBe(dateMs));
