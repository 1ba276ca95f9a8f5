import { unescape as percentDecode } from "node:querystring";

const MAX_LINK_CHARS = 2048;
/** Anything shorter turns up in honest text by chance. */
const MIN_SECRET_CHARS = 6;
const SECRET_NAME = /(token|secret|pass(word)?|sig(nature)?|auth(orization)?|cookie|session|(^|api|[-_])key)$/i;
const TOKEN = /[a-z\d]{20}|[a-f\d]{12}|^(?=.*\d)[a-z\d]{16,}$/i;
const MIXED_TOKEN = /^(?=.*[a-z])(?=.*[A-Z])(?=.*\d)[\w+=-]{16,}$/;

/** Keeps a source's secrets out of its items, since a private feed often repeats its token in every link. */
export class Secrets {
  readonly #source: URL;
  /** Longest first, so that none is left half hidden. */
  readonly #values: readonly string[];

  constructor(sourceUrl: string, headers: Readonly<Record<string, string>>) {
    this.#source = new URL(sourceUrl);
    const { username, password, pathname, search, searchParams } = this.#source;
    const named = [...searchParams, ...Object.entries(headers)];
    const login = percentDecode(`${username}:${password}`);
    const found = [
      // A user name that stands alone is a token.
      percentDecode(password || username),
      password || username ? Buffer.from(login).toString("base64") : "",
      ...named.filter(([name]) => SECRET_NAME.test(name)).flatMap(([name, value]) => partsOf(name, value)),
      ...[username, ...pathname.split(/[/.]/), ...search.split(/[?&=]/)].map(percentDecode).filter(looksLikeToken),
      ...named.map(([, value]) => value).filter(looksLikeToken),
    ];
    this.#values = found
      .filter((value) => value.length >= MIN_SECRET_CHARS)
      // A query reads a plus as a space.
      .flatMap((value) => [value, value.replaceAll(" ", "+")])
      .flatMap((value) => [value, encodeURIComponent(value.toWellFormed())])
      .sort((a, b) => b.length - a.length);
  }

  hideIn(text: string): string {
    return this.#values.reduce((hidden, value) => hidden.replaceAll(value, "[secret]"), text);
  }

  /** The source's own address, with no login or query. */
  linkToSource(): string {
    return this.linkTo(this.#source.origin + this.#source.pathname, this.#source.origin) ?? "";
  }

  /** Undefined: it is no http or https link, or it cannot do without a secret. */
  linkTo(link: string, base: string): string | undefined {
    const url = link.trim() ? URL.parse(link, base.replace(/[?#].*/, "")) : null;
    if (!url || !/^https?:$/.test(url.protocol)) return undefined;
    url.username = url.password = "";
    url.search = url.search
      .slice(1)
      .split("&")
      .filter((pair) => !this.#isIn(pair) && !this.#isConfigured(pair))
      .join("&");
    if (this.#isIn(url.hash)) url.hash = "";
    if (!this.#isIn(url.href) && url.href.length <= MAX_LINK_CHARS) return url.href;
    return this.#isIn(url.origin) || url.origin.length > MAX_LINK_CHARS ? undefined : `${url.origin}/`;
  }

  #isIn(part: string): boolean {
    const decoded = percentDecode(part).toLowerCase();
    return this.#values.some((value) => decoded.includes(value.toLowerCase()));
  }

  /** Any parameter of the source's query may be a token, however it looks. */
  #isConfigured(pair: string): boolean {
    return [...new URLSearchParams(pair)].some(([name, value]) => this.#source.searchParams.has(name, value));
  }
}

function looksLikeToken(text: string): boolean {
  return TOKEN.test(text) || MIXED_TOKEN.test(text);
}

/** The secret in a value, without the "Bearer" or the cookie's name before it. */
function partsOf(name: string, value: string): string[] {
  if (/^cookie$/i.test(name)) return value.split(";").map((cookie) => cookie.replace(/^[^=]*=/, "").trim());
  return [/authorization$/i.test(name) ? value.replace(/^\S+ +/, "") : value];
}
