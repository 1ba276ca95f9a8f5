import type { Entry } from "../../client/api.ts";

export type Fields = Readonly<Record<string, unknown>>;

const payloads = new WeakMap<Entry, Fields>();

/** For the words around an entry. Parsing rounds large integers, so a payload itself is shown as its stored text. */
export function payloadOf(entry: Entry): Fields {
  const payload = payloads.get(entry) ?? parseFields(entry.payloadJson);
  payloads.set(entry, payload);
  return payload;
}

/** The type of a record that turnbox wrote. A host may use the same types, but not the same sources. */
export function ownTypeOf({ sourceId, eventType }: Entry): string | undefined {
  return sourceId.startsWith("/turnbox/") ? eventType : undefined;
}

export function parseFields(json: string): Fields {
  try {
    return fieldsOf(JSON.parse(json));
  } catch {
    return {};
  }
}

export function fieldsOf(value: unknown): Fields {
  return typeof value === "object" && value !== null ? (value as Fields) : {};
}

export function textOf(value: unknown): string {
  return typeof value === "string" ? value : "";
}

export function textsOf(value: unknown): string[] {
  return Array.isArray(value) ? value.map(textOf) : [];
}
