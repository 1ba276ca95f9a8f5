import { isDeepStrictEqual } from "node:util";
import jsonc, { type FormattingOptions, type JSONPath, type Node, type ParseError } from "jsonc-parser";
import type { JsonObject } from "../../core/json.ts";
import { SetupError } from "../../core/setup-error.ts";

/** The harnesses read plain JSON. */
const STRICT = { disallowComments: true, allowTrailingComma: false };

/**
 * Puts one handler under each event, in the place of one that `isOurs` or else at the end. It edits the text, so the
 * rest keeps its order, layout and numbers. Errors name the line and never quote it: settings hold secrets.
 */
export function mergeHooks(
  file: string,
  before: string,
  handlers: ReadonlyMap<string, JsonObject>,
  isOurs: (handler: unknown) => boolean,
): string {
  const formattingOptions = layoutOf(before);
  let text = before.trim() === "" ? `{}${formattingOptions.eol}` : before;
  const put = (path: JSONPath, value: unknown): void => {
    text = jsonc.applyEdits(text, jsonc.modify(text, path, value, { formattingOptions }));
  };

  // No edit moves what a later one aims at, so all are planned on the text as it came.
  const groupsAt = readHooks(file, text);
  for (const [event, handler] of handlers) {
    const ours = groupsAt(event)
      .flatMap((group) => jsonc.findNodeAtLocation(group, ["hooks"])?.children ?? [])
      .filter((node) => isOurs(jsonc.getNodeValue(node)));
    if (ours.length === 0) put(["hooks", event, -1], { hooks: [handler] });
    for (const node of ours) {
      if (!isDeepStrictEqual(structuredClone(jsonc.getNodeValue(node)), handler)) put(jsonc.getNodePath(node), handler);
    }
  }
  return text;
}

/** Returns how to find an event's groups of handlers. */
function readHooks(file: string, text: string): (event: string) => Node[] {
  const refuse = (offset: number, problem: string): never => {
    const line = text.slice(0, offset).split(/\r\n?|\n/).length;
    throw new SetupError(`${file}:${line}: ${problem}. The file was left as it is.`);
  };
  const member = (object: Node | undefined, key: string, type: "object" | "array"): Node | undefined => {
    const [first, second] = object?.children?.filter(({ children }) => children?.[0]?.value === key) ?? [];
    if (second) refuse(second.offset, `"${key}" is there twice`);
    const value = first?.children?.[1];
    return !value || value.type === type ? value : refuse(value.offset, `"${key}" must be an ${type}`);
  };

  const errors: ParseError[] = [];
  const root = jsonc.parseTree(text, errors, STRICT);
  const [error] = errors;
  if (error) refuse(error.offset, `this is not JSON (${inWords(error)})`);
  if (root?.type !== "object") refuse(root?.offset ?? 0, "the settings must be an object");
  const hooks = member(root, "hooks", "object");
  return (event: string): Node[] => member(hooks, event, "array")?.children ?? [];
}

function inWords({ error }: ParseError): string {
  return jsonc
    .printParseErrorCode(error)
    .replace(/\B[A-Z]/g, " $&")
    .toLowerCase();
}

function layoutOf(text: string): FormattingOptions {
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  const insertSpaces = !indent.startsWith("\t");
  return { insertSpaces, tabSize: insertSpaces ? indent.length : 4, eol: text.includes("\r\n") ? "\r\n" : "\n" };
}
