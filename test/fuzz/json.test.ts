import fc from "fast-check";
import { expect, test } from "vitest";
import { canonicalJson, checkPayload, isObject, memberText, parseJson } from "../../src/core/json.ts";
import { FUZZ_TIMEOUT_MS, fuzz, mutatedText } from "./mutations.ts";

// JSON as JSON.stringify never writes it: with any spacing, escapes, forms of numbers and repeated keys.
const space = fc.constantFrom("", "", " ", "\n", "\t\r");
const piece = fc.constantFrom(
  ..."ab{}[],:é😀\u2028\ud800",
  '\\"',
  "\\\\",
  "\\/",
  "\\n",
  "\\u0061",
  "\\ud800",
  "\\u0000",
);
const string = fc.array(piece, { maxLength: 4 }).map((pieces) => `"${pieces.join("")}"`);
const number = fc.stringMatching(/^-?(0|[1-9]\d{0,20})(\.\d{1,20})?([eE][+-]?\d{1,3})?$/);
const { value: json } = fc.letrec((tie) => {
  const spaced = (inner) => fc.tuple(space, inner, space).map((parts) => parts.join(""));
  const member = fc.tuple(spaced(string), tie("value")).map((parts) => parts.join(":"));
  const array = fc.array(tie("value"), { maxLength: 3 }).map((items) => `[${items.join()}]`);
  const object = fc.array(member, { maxLength: 4 }).map((members) => `{${members.join()}}`);
  const scalar = fc.oneof(string, number, fc.constantFrom("true", "false", "null"));
  return { value: spaced(fc.oneof({ maxDepth: 4 }, scalar, array, object, object)) };
});
const texts = fc.oneof(json, mutatedText(json), fc.string({ unit: "binary" }));

/** Without the sign of a zero, which the canonical form drops. */
const unsigned = (text) => JSON.parse(text, (_, value) => (value === 0 ? 0 : value));

test("the scanner agrees with JSON.parse on any text, or refuses it by its path", { timeout: FUZZ_TIMEOUT_MS }, () => {
  const seen = new Set();
  const agrees = fc.property(texts, (text) => {
    const value = parseJson(text);
    if (isObject(value)) {
      for (const [key, member] of Object.entries(value)) expect(JSON.parse(memberText(text, key))).toEqual(member);
    }
    if (canonicalJson(text) === undefined) {
      const problem = value === undefined ? /^request_invalid: p (must be JSON|is required)$/ : /must not repeat a key/;
      seen.add(value === undefined ? "not JSON" : "repeated key");
      expect(() => checkPayload(text, "p")).toThrow(problem);
      return;
    }
    seen.add("accepted");
    const payload = checkPayload(text, "p");
    expect(payload.text.isWellFormed()).toBe(true);
    expect(unsigned(payload.text)).toEqual(unsigned(text));
    expect(unsigned(payload.canonical)).toEqual(unsigned(text));
    expect(canonicalJson(payload.canonical)).toBe(payload.canonical);
  });
  fuzz(2000, agrees);
  expect(seen).toEqual(new Set(["accepted", "not JSON", "repeated key"]));
});
