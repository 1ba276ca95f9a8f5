// Noise alone seldom gets past a parser's first check, so most input here is valid input with a few things changed.
import fc from "fast-check";

/** `FUZZ=20` tries twenty times as many cases, and `FUZZ_SEED` tries others. A failure prints its smallest case. */
export function fuzz(cases, property) {
  const { FUZZ = 1, FUZZ_SEED = 1 } = process.env;
  return fc.assert(property, { seed: Number(FUZZ_SEED), numRuns: cases * Number(FUZZ) });
}

export const FUZZ_TIMEOUT_MS = 60_000 * Number(process.env.FUZZ ?? 1);

const ODD_NUMBERS = [0, -1, 1, 0.5, 2 ** 31, 2 ** 52, 2 ** 53 - 1, 1 - 2 ** 53, 2 ** 63, 8.64e15, 1e308];
const ODD_STRINGS = [
  "",
  " ",
  "\0",
  "a\0b",
  "\ud800",
  "😀",
  "%",
  "__proto__",
  "constructor",
  "turnbox/health",
  "é".repeat(1025),
];
const ODD_TOKENS = [...'{}[]",:\\-+.eE0 \t\r\n\0\ufeff\u2028\ud800', "\\u", "\\ud800", "1e999", "null", '"a":1,'];

const oddNumber = fc.constantFrom(...ODD_NUMBERS);
const oddString = fc.oneof(fc.constantFrom(...ODD_STRINGS), fc.string({ unit: "binary" }));
export const oddValue = fc.oneof(oddNumber, oddString, fc.jsonValue({ maxDepth: 2 }));

/** One change to a JSON value, for `edited`. */
export const valueEdit = fc.record({
  place: fc.noBias(fc.nat()),
  how: fc.constantFrom("keep the type", "keep the type", "keep the type", "replace", "remove", "add"),
  number: oddNumber,
  string: oddString,
  value: oddValue,
});

export function edited(original, { place, how, number, string, value }) {
  const root = { copy: structuredClone(original) };
  const places = placesIn(root);
  const [parent, key] = places[place % places.length];
  const ofSameType = { number, string, boolean: !parent[key] }[typeof parent[key]];
  const set = (name, to) => Object.defineProperty(parent, name, { value: to, enumerable: true, configurable: true });
  if (how === "remove" && parent !== root) delete parent[key];
  else if (how === "add") set(string, value);
  else set(key, how === "keep the type" ? (ofSameType ?? value) : value);
  return root.copy;
}

/** The value with each of its fields in turn removed, null, or set to each odd value of its type. */
export function* everyEdit(original) {
  for (const [place, [parent, key]] of placesIn({ copy: original }).entries()) {
    yield edited(original, { place, how: "remove", value: {} });
    const odd = { number: ODD_NUMBERS, string: ODD_STRINGS }[typeof parent[key]] ?? [];
    for (const value of [null, ...odd]) yield edited(original, { place, how: "replace", value });
  }
}

function placesIn(container) {
  if (typeof container !== "object" || container === null) return [];
  return Object.keys(container).flatMap((key) => [[container, key], ...placesIn(container[key])]);
}

const splice = (insert) => fc.record({ place: fc.noBias(fc.nat()), cut: fc.constantFrom(0, 0, 1, 1, 2, 40), insert });

export function mutatedText(texts) {
  const apply = (text, { place, cut, insert }) => {
    const at = place % (text.length + 1);
    return text.slice(0, at) + insert + text.slice(at + cut);
  };
  const splices = fc.array(splice(fc.constantFrom("", ...ODD_TOKENS)), { maxLength: 3 });
  return fc.tuple(texts, splices).map(([text, edits]) => edits.reduce(apply, text));
}

export function mutatedBytes(texts) {
  const apply = (bytes, { place, cut, insert }) => {
    const at = place % (bytes.length + 1);
    return Buffer.concat([bytes.subarray(0, at), insert, bytes.subarray(at + cut)]);
  };
  const splices = fc.array(splice(fc.uint8Array({ maxLength: 3 })), { maxLength: 1 });
  return fc.tuple(mutatedText(texts), splices).map(([text, edits]) => edits.reduce(apply, Buffer.from(text)));
}
