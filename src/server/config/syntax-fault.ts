import { type Document, isScalar, visit, type YAMLError } from "yaml";
import { shown } from "./problem.ts";

export interface SyntaxFault {
  readonly offset: number;
  readonly text: string;
}

/** The first thing that keeps a file from being read as YAML, in words that quote none of its values. */
export function syntaxFaultIn(document: Document, source: string): SyntaxFault | undefined {
  const [error] = [...document.errors, ...document.warnings];
  if (error) return { offset: error.pos[0], text: wordError(error, document, source) };

  let fault: SyntaxFault | undefined;
  const anchors = new Set<string | undefined>();
  visit(document, {
    Value: (_, { anchor }) => void anchors.add(anchor),
    Alias(_, { source: anchor, range }) {
      if (anchors.has(anchor)) return;
      fault ??= { offset: range?.[0] ?? 0, text: "a value that starts with * needs quotes, or an anchor of that name" };
    },
  });
  return fault;
}

function wordError({ code, message, pos: [offset] }: YAMLError, document: Document, source: string): string {
  if (code === "MULTIPLE_DOCS") return "a second YAML document starts here, and a config is one";
  if (code === "DUPLICATE_KEY") return `${shown(keyAt(document, offset))} is given twice`;
  if (code === "TAG_RESOLVE_FAILED") return "a value that starts with ! needs quotes";
  if (source.startsWith("${", offset - 1)) return "a variable inside { } or [ ] needs quotes around its value";
  // The parser puts what it stumbled on after a colon or in quotes.
  return message.replace(/: .*| "[^"]*"$/s, "").replace(/(escape sequence) .*/s, "$1");
}

function keyAt(document: Document, offset: number): string {
  let name = "a key";
  visit(document, {
    Pair(_, { key }) {
      if (isScalar(key) && key.range?.[0] === offset) name = String(key.value);
    },
  });
  return name;
}
