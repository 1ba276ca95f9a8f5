import { type AtomFeed, type JsonFeed, parseFeed, type RssFeed } from "feedsmith";
import type { Item } from "../item.ts";
import { textOfHtml, visibleDocument } from "./html-text.ts";
import { readDate } from "./read-date.ts";
import { SourceError } from "./source-error.ts";

const MAX_ENTRIES = 100;
/** RSS does not say whether a text is HTML, and "Vec<T>" in a title is not. */
const MARKUP = /<\/[a-z]|<(br|hr|img|li|p)\b|&#?\w+;/i;

interface Text {
  readonly value?: string | undefined;
  readonly type?: string | undefined;
}

/** What the formats have in common. */
interface Entry {
  readonly id: string | undefined;
  readonly title: Text | undefined;
  readonly summary: Text | undefined;
  readonly content: Text | undefined;
  readonly link: string | undefined;
  /** The values of xml:base, outermost first. */
  readonly bases: readonly (string | undefined)[];
  readonly published: string | undefined;
  readonly updated: string | undefined;
}

export function readFeed(text: string, feedUrl: string): Item[] {
  return newestFirst(entriesOf(parse(text)))
    .slice(0, MAX_ENTRIES)
    .map((entry) => ({
      id: entry.id,
      title: plain(entry.title),
      text: bodyOf(entry),
      url: linkOf(entry, feedUrl),
      dateMs: readDate(entry.published) ?? readDate(entry.updated),
    }));
}

type Parsed = ReturnType<typeof parseFeed<string>>;

function parse(text: string): Parsed {
  try {
    return parseFeed(text);
  } catch {
    throw new SourceError("is not a valid RSS, Atom or JSON feed");
  }
}

function entriesOf({ format, feed }: Parsed): Entry[] {
  if (format === "json") return (feed.items ?? []).map(fromJson);
  if (format === "atom") return (feed.entries ?? []).map((entry) => fromAtom(entry, feed.xml?.base));
  return (feed.items ?? []).map((item) => fromRss(item, feed.xml?.base));
}

function fromAtom(entry: AtomFeed.Entry<string>, base: string | undefined): Entry {
  const { id, title, summary, content, links, media, published, updated, xml } = entry;
  return {
    id,
    title,
    summary: summary ?? media?.groups?.[0]?.description,
    content,
    link: links?.find(({ rel = "alternate" }) => rel === "alternate")?.href,
    bases: [base, xml?.base],
    published,
    updated,
  };
}

function fromRss(item: RssFeed.Item<string>, base: string | undefined): Entry {
  const { title, description, content, link, guid, pubDate, dc, atom, xml } = item;
  const permalink = guid?.isPermaLink !== false && URL.canParse(guid?.value ?? "") ? guid?.value : undefined;
  return {
    id: guid?.value,
    title: { value: title },
    summary: { value: description },
    content: { value: content?.encoded, type: "html" },
    link: link ?? permalink,
    bases: [base, xml?.base],
    published: pubDate ?? dc?.dates?.[0],
    updated: atom?.updated,
  };
}

function fromJson(item: JsonFeed.Item<string>): Entry {
  return {
    id: item.id,
    title: { value: item.title, type: "text" },
    summary: { value: item.summary, type: "text" },
    content: item.content_html
      ? { value: item.content_html, type: "html" }
      : { value: item.content_text, type: "text" },
    link: item.url ?? item.external_url,
    bases: [],
    published: item.date_published,
    updated: item.date_modified,
  };
}

/** An update makes an old entry new. One without a date stays behind the entry that it follows in the feed. */
function newestFirst(entries: readonly Entry[]): Entry[] {
  let latestMs = Number.MAX_SAFE_INTEGER;
  return entries
    .map((entry) => {
      const datesMs = [entry.published, entry.updated].flatMap((date) => readDate(date) ?? []);
      if (datesMs.length > 0) latestMs = Math.max(...datesMs);
      return { entry, latestMs };
    })
    .sort((a, b) => b.latestMs - a.latestMs)
    .map(({ entry }) => entry);
}

function bodyOf(entry: Entry): string {
  const [summary, content] = [plain(entry.summary), plain(entry.content)];
  return content.includes(summary) ? content : `${summary}\n${content}`;
}

function plain({ value = "", type }: Text = {}): string {
  const isHtml = type === undefined ? MARKUP.test(value) : /html/i.test(type);
  return isHtml ? textOfHtml(visibleDocument(`<html><body>${value}</body></html>`).toString()) : value;
}

function linkOf({ link, bases }: Entry, feedUrl: string): string {
  if (!link) return "";
  const start = feedUrl.replace(/[?#].*/, "");
  const base = bases.reduce<string>((outer, inner) => URL.parse(inner ?? "", outer)?.href ?? outer, start);
  return URL.parse(link, base)?.href ?? "";
}
