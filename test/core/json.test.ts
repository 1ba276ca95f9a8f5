import fc from "fast-check";
import { expect, test } from "vitest";
import { canonicalJson, checkPayload, memberText } from "../../src/core/json.ts";

const SEEDED = { seed: 1, numRuns: 500 };
const nested = (depth) => "[".repeat(depth) + "]".repeat(depth);

test.each([
  ['{ "b" : [ 1 , true , null ] , "a" : { } }', '{"a":{},"b":[1,true,null]}'],
  ['{"9":0,"10":0,"\\u20ac":0,"😀":0,"\\ufb33":0}', '{"10":0,"9":0,"€":0,"😀":0,"\ufb33":0}'],
  ['{"__proto__":{"a":1},"":[]}', '{"":[],"__proto__":{"a":1}}'],
  ['"\\u0041\\/\\u000A\\u001F\\\\"', '"A/\\n\\u001f\\\\"'],
  ['"\\uD800"', '"\\ud800"'],
  ["[1.0,1e2,-0,0.10,1E21,1e-7,0e999]", "[1,100,0,0.1,1e+21,1e-7,0]"],
  [
    "[9223372036854775807,0.1000000000000000000001,1e999,1e-999]",
    "[9223372036854775807,0.1000000000000000000001,1e999,1e-999]",
  ],
  ["[9007199254740992,9007199254740993]", "[9007199254740992,9007199254740993]"],
])("the canonical form of %s", (text, canonical) => {
  expect(canonicalJson(text)).toBe(canonical);
});

test.each([
  ["", "is required"],
  [" ", "must be JSON"],
  ["{", "must be JSON"],
  ["\ufeff1", "must be JSON"],
  ['{"a":1,"\\u0061":1}', "must not repeat a key in one object"],
  [nested(256), "must nest at most 255 containers"],
  [nested(400_000), "must nest at most 255 containers"],
  [`"${"é".repeat(512 * 1024)}"`, "must be at most 1 MiB of UTF-8"],
])("payload %# is refused by its path", (text, problem) => {
  expect(() => checkPayload(text, "p")).toThrow(`request_invalid: p ${problem}`);
});

test.each([
  nested(255),
  `"${"x".repeat(1024 * 1024 - 2)}"`,
  `1${"0".repeat(1_000_000)}1`,
  `"${'\\"'.repeat(500_000)}"`,
])("payload %# is within the limits, and is kept as it is", (text) => {
  expect(checkPayload(text, "p")).toMatchObject({ text, canonical: text });
});

test("a raw lone surrogate is stored as its escape", () => {
  expect(checkPayload('"a\ud800😀"', "p")).toMatchObject({ text: '"a\\ud800😀"', canonical: '"a\\ud800😀"' });
});

test("the canonical form keeps the value and ignores the layout", () => {
  const keepsValue = fc.property(fc.json({ stringUnit: "binary" }), (text) => {
    const canonical = canonicalJson(text);
    expect(JSON.parse(canonical)).toEqual(JSON.parse(text));
    expect(canonicalJson(JSON.stringify(JSON.parse(text), null, "\t"))).toBe(canonical);
    expect(canonicalJson(canonical)).toBe(canonical);
  });
  fc.assert(keepsValue, SEEDED);
});

test("a member's text comes out as it went in", () => {
  const findsText = fc.property(fc.json(), fc.json(), (before, wanted) => {
    expect(memberText(` { "a" : ${before} , "b" : ${wanted}\n,"c":{"b":0}}`, "b")).toBe(wanted);
  });
  fc.assert(findsText, SEEDED);
  expect(memberText(`{"a":${nested(100_000)},"b":1}`, "b")).toBe("1");
  expect(memberText("{}", "b")).toBeUndefined();
});
