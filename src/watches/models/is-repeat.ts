// An embedding tells the topic, and hardly the particulars: "version 9 is out" lies closer to "version 10 is out" than
// to most of its own rewordings. So the particulars are compared apart. Each rule can only keep two findings distinct.
import type { Embedding } from "../judge.ts";
import { isSimilar } from "./similarity.ts";

const SAME_EVENT_MS = 3_600_000;
const DAY_CHARS = "2030-01-01".length;

const WORD = /[\p{L}\p{N}]+/gu;
const NUMBER = /\p{N}+(?:[.,:]\p{N}+)*/gu;
/** A word with a capital that does not merely open a sentence, or one with a digit, `_` or `/`, such as eu-west-1. */
const NAME = /(?<=[^.!?:\s]\s*|\p{L})\p{Lu}[\p{L}\p{N}]*|(?<!\S)\S*[\d_/]\S*/gu;

/** English words that turn a finding into another. Two findings must use the same groups. */
const TURNS = [
  /\b(no|not|never|cannot|without)\b|n['’]t\b/,
  /\b(resolved|restored|recovered|fixed|mitigated|ended|operational|resumed|back (up|online|to normal))\b/,
  /\b(again|another|recurr\w+|second|third)\b/,
  /\b(will|scheduled|planned|plans|upcoming)\b/,
  /\b(cancell?ed|postponed|delayed|withdrawn|yanked|reverted|rolled back)\b/,
  /\b(fail\w*|down|outages?|unavailable|offline|unreachable)\b/,
  /\b(rais\w+|rose|increas\w+|higher|above|more)\b/,
  /\b(cuts?|lower\w*|fell|drop\w*|decreas\w+|reduc\w+|below|less)\b/,
  /\b(alpha|beta|preview|candidate)\b/,
];

export interface Comparable {
  readonly summary: string;
  /** In ISO 8601. Empty: unknown. */
  readonly date: string;
  /** Of the summary. */
  readonly embedding: Embedding | undefined;
}

/** Whether one finding only rewords the other. In doubt it does not: a repeat costs a page, a false one an alert. */
export function isRepeat(a: Comparable, b: Comparable, threshold?: number): boolean {
  if (!a.embedding || !b.embedding || !isSimilar(a.embedding, b.embedding, threshold)) return false;
  return datesAgree(a.date, b.date) && particularsAgree(a.summary.normalize("NFKC"), b.summary.normalize("NFKC"));
}

function datesAgree(a: string, b: string): boolean {
  if (a === "" || b === "") return true;
  if (a.length === DAY_CHARS || b.length === DAY_CHARS) return a.slice(0, DAY_CHARS) === b.slice(0, DAY_CHARS);
  return Math.abs(Date.parse(a) - Date.parse(b)) <= SAME_EVENT_MS;
}

function particularsAgree(a: string, b: string): boolean {
  return (
    String(a.match(NUMBER)) === String(b.match(NUMBER)) &&
    hasNamesOf(a, b) &&
    hasNamesOf(b, a) &&
    TURNS.every((turn) => turn.test(a.toLowerCase()) === turn.test(b.toLowerCase()))
  );
}

function hasNamesOf(text: string, other: string): boolean {
  const known = new Set(words(text));
  return (other.match(NAME) ?? []).flatMap(words).every((word) => known.has(word));
}

function words(text: string): string[] {
  return text.toLowerCase().match(WORD) ?? [];
}
