// Any part of a source but its host may be a secret, so no message repeats a value.
import { z } from "zod";
import { headers, httpUrl, timeout } from "../../channels/settings.ts";

const KINDS = ["feed", "page", "json"] as const;
const PATH = /^(?!\$[.[])([^.[\]*]+|\[\d+\])(\.[^.[\]*]+|\.?\[\d+\])*$/;
const NOT_A_PATH = "must be keys and list positions joined by dots, such as components.0.status";

const path = z.string(NOT_A_PATH).trim().max(256, { error: NOT_A_PATH, abort: true }).regex(PATH, NOT_A_PATH);

export const webSourceConfig = z
  .strictObject({
    feed: httpUrl.optional(),
    page: httpUrl.optional(),
    json: httpUrl.optional(),
    path: path.optional(),
    headers,
    timeout,
  })
  .refine((source) => KINDS.filter((kind) => source[kind] !== undefined).length === 1, {
    error: "must have exactly one of feed, page and json",
  })
  .refine((source) => source.path === undefined || source.json !== undefined, {
    error: "is only for a json source",
    path: ["path"],
  });

export type WebSource = z.output<typeof webSourceConfig>;
export type SourceKind = (typeof KINDS)[number];

export function kindOf(source: WebSource): SourceKind {
  return KINDS.find((kind) => source[kind] !== undefined) as SourceKind;
}

export function urlOf(source: WebSource): URL {
  return new URL(source[kindOf(source)] as string);
}

/** A name for people, such as "feed status.example". */
export function describeSource(source: WebSource): string {
  return `${kindOf(source)} ${urlOf(source).host}`;
}
