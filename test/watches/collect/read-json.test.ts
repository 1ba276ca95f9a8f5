import { expect, test } from "vitest";
import { read } from "./sources.ts";

const textsOf = async (body, path) => (await read("json", body, { path })).items.map(({ text }) => text);

test("order and spacing do not change the text, and numbers stay as written", async () => {
  const text = "a.id: 12345678901234567890\na.list.0: 1.10\na.list.1: null\nb: café\nc: []";
  expect(await textsOf('{"a":{"id":12345678901234567890,"list":[1.10,null]},"b":"café","c":[]}')).toEqual([text]);
  expect(await textsOf('{"c":[ ],"b":"caf\\u00e9",\r\n"a":{"list":[1.10,null],"id":12345678901234567890}}')).toEqual([
    text,
  ]);
});

test("a list gives an item for each element", async () => {
  const body = JSON.stringify([{ name: "v9", html_url: "/v9", published_at: "2025-01-02" }, "plain"]);
  expect((await read("json", body)).items).toEqual([
    {
      title: "v9",
      text: "html_url: /v9\nname: v9\npublished_at: 2025-01-02",
      url: "https://status.example/v9",
      dateMs: Date.UTC(2025, 0, 2),
    },
    { title: "", text: "plain", url: "https://status.example/a/b" },
  ]);
});

test("a very long list is one item, with nothing lost", async () => {
  const texts = await textsOf(JSON.stringify([...Array(1000).fill("up"), "down"]));
  expect(texts).toEqual([expect.stringMatching(/^0: up\n.*\n1000: down$/s)]);
});

test.each([
  ["parts", ["up: true", "up: false"]],
  ["parts.1.up", ["parts.1.up: false"]],
  ["parts[1].up", ["parts.1.up: false"]],
  ["none", []],
])("the path %s", async (path, texts) => {
  expect(await textsOf('{"parts":[{"up":true},{"up":false}],"none":[]}', path)).toEqual(texts);
});

test.each([
  ["has nothing at step 2 of its path", '{"a":{}}', "a.constructor"],
  ["is not valid JSON, at line 2", '{\n"a": s3cret}'],
  ["is not valid JSON, at line 1", '{"a": [1, 2'],
  ["gives too much text: choose a part of it with path", JSON.stringify({ ["k".repeat(1e5)]: Array(1e4).fill(0) })],
])("JSON that %s fails", async (error, body, path = undefined) => {
  expect(await read("json", body, { path })).toEqual({ error });
});
