import { compile, type SelectorDefinition } from "html-to-text";
import { parseHTML } from "linkedom";

/** As much of the DOM as is used here. The project has no DOM types, so that server code cannot lean on a browser. */
export interface DomNode {
  readonly textContent: string | null;
  readonly parentNode: DomNode | null;
  readonly attributes: Iterable<{ readonly name: string; readonly value: string }>;
  querySelector(selector: string): DomNode | null;
  querySelectorAll(selector: string): DomNode[];
  matches(selector: string): boolean;
  remove(): void;
  toString(): string;
}

const NEVER_SHOWN = "script, style, template, noscript, iframe, datalist, svg desc, dialog:not([open])";
const HIDING_STYLE = /(^|;)\s*(display\s*:\s*none|visibility\s*:\s*(hidden|collapse))\b/i;

const BLOCKS =
  "address blockquote caption dd details dl dt fieldset figcaption figure h1 h2 h3 h4 h5 h6 hr li ol summary table tr ul";

const formatAs = (format: string, tags: string): SelectorDefinition[] =>
  tags.split(" ").map((selector) => ({ selector, format }));

/** Words alone: no bullets, addresses or capitals are added, since a quote must stand in the text as the page has it. */
export const textOfHtml: (html: string) => string = compile({
  wordwrap: false,
  // The whole document, because browsers also show what stands outside the body.
  baseElements: { selectors: [] },
  formatters: {
    alt: (element, _walk, builder) => builder.addInline(` ${element.attribs?.alt ?? ""} `),
    apart: (element, walk, builder) => {
      builder.addInline(" ");
      walk(element.children, builder);
      builder.addInline(" ");
    },
  },
  selectors: [
    ...formatAs("block", BLOCKS),
    ...formatAs("inline", "a"),
    ...formatAs("apart", "td th button label option"),
    ...formatAs("alt", "img"),
    ...formatAs("skip", "title"),
  ],
});

/** Parses HTML and removes what its markup hides. No script runs, and no style sheet is applied. */
export function visibleDocument(html: string): DomNode {
  const { document } = parseHTML(html) as unknown as { document: DomNode };
  for (const element of document.querySelectorAll(NEVER_SHOWN)) element.remove();
  for (const element of document.querySelectorAll("*")) if (isHidden(element)) element.remove();
  return document;
}

function isHidden({ attributes }: DomNode): boolean {
  return [...attributes].some(
    ({ name, value }) => /^hidden$/i.test(name) || (/^style$/i.test(name) && HIDING_STYLE.test(value)),
  );
}
