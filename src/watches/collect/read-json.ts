// A syntax tree rather than JSON.parse, which rounds long numbers and turns version 1.10 into 1.1.
import { type Node, type ParseError, parseTree } from "jsonc-parser";
import type { Item } from "../item.ts";
import { readDate } from "./read-date.ts";
import { SourceError } from "./source-error.ts";

/** A longer list is one item, so that none of it is lost. */
const MAX_ITEMS = 1000;
/** Each line repeats its keys, so the text can be far longer than the document. */
const MAX_TEXT_CHARS = 10_000_000;

const TITLE_KEYS = ["title", "name"];
const LINK_KEYS = ["html_url", "shortlink", "link", "url"];
const DATE_KEYS = ["published_at", "created_at", "date", "updated_at"];

/** A line for each value, as `status.indicator: major`, with keys in order so that equal data gives equal text. */
export function readJson(json: string, path: string | undefined): Item[] {
  const steps = path?.match(/[^.[\]]+/g) ?? [];
  const part = steps.reduce(stepInto, parse(json));
  let roomChars = MAX_TEXT_CHARS;

  function write(node: Node, name: string, lines: string[]): string[] {
    const members = membersOf(node);
    for (const [key, value] of members) write(value, name ? `${name}.${key}` : key, lines);
    if (members.length > 0) return lines;
    const line = name ? `${name}: ${leafText(node, json)}` : leafText(node, json);
    roomChars -= line.length;
    if (roomChars < 0) throw new SourceError("gives too much text: choose a part of it with path");
    lines.push(line);
    return lines;
  }

  const list = part.type === "array" ? (part.children as Node[]) : undefined;
  if (!list || list.length > MAX_ITEMS) {
    // A lone "true" says nothing without its name.
    const text = write(part, part.children?.length ? "" : steps.join("."), []).join("\n");
    return [{ title: "", text, url: "", dateMs: undefined }];
  }
  return list.map((element) => ({
    title: firstString(element, TITLE_KEYS),
    text: write(element, "", []).join("\n"),
    url: firstString(element, LINK_KEYS),
    dateMs: readDate(firstString(element, DATE_KEYS)),
  }));
}

function parse(json: string): Node {
  const errors: ParseError[] = [];
  const root = parseTree(json, errors, { allowTrailingComma: true });
  if (root && !errors[0]) return root;
  throw new SourceError(`is not valid JSON, at line ${json.slice(0, errors[0]?.offset).split("\n").length}`);
}

function stepInto(node: Node, step: string, index: number): Node {
  const member = membersOf(node).findLast(([key]) => key === step);
  if (!member) throw new SourceError(`has nothing at step ${index + 1} of its path`);
  return member[1];
}

function membersOf({ type, children = [] }: Node): [key: string, value: Node][] {
  if (type === "array") return children.map((element, index) => [String(index), element]);
  return children
    .map((property): [string, Node] => {
      const [key, value] = property.children as [Node, Node];
      return [key.value, value];
    })
    .sort(([a], [b]) => Number(a > b) - Number(a < b));
}

function leafText({ type, value, offset, length }: Node, json: string): string {
  if (type === "array") return "[]";
  if (type === "object") return "{}";
  return type === "string" ? value : json.slice(offset, offset + length);
}

function firstString(node: Node, keys: readonly string[]): string {
  const members = new Map(membersOf(node));
  return keys.map((key) => members.get(key)).find((value) => value?.type === "string")?.value ?? "";
}
