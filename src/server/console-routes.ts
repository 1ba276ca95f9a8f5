import { hash } from "node:crypto";
import { readFile } from "node:fs/promises";
import type { HttpReply, HttpRequest, HttpRoute } from "../api/http-route.ts";

/** Where the build puts the console, seen from dist/src/server/ and, in tests, from src/server/. */
const FOLDER = new URL(import.meta.url.endsWith(".ts") ? "../../dist/console/" : "../../console/", import.meta.url);

const FILES = [
  { path: "/", name: "index.html", type: "text/html; charset=utf-8" },
  { path: "/console.js", name: "console.js", type: "text/javascript; charset=utf-8" },
  { path: "/console.css", name: "console.css", type: "text/css; charset=utf-8" },
  { path: "/icon.svg", name: "icon.svg", type: "image/svg+xml" },
];

/** Nothing inline and nothing from elsewhere, so a payload that slipped into the page could neither run nor call out. */
const CONTENT_SECURITY_POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
].join("; ");

/** The files hold no data, and are open so that the page can ask for a token. All that it shows comes through the API. */
export function consoleRoutes(): HttpRoute[] {
  return FILES.map(({ path, name, type }) => ({
    method: "GET",
    path,
    rule: "open",
    handle: async (request: HttpRequest): Promise<HttpReply> => {
      const body = await readFile(new URL(name, FOLDER));
      // Each page that is followed opens a new tab, which then need not fetch the script again.
      const etag = `"${hash("sha256", body, "base64url")}"`;
      const headers = {
        "content-type": type,
        "content-security-policy": CONTENT_SECURITY_POLICY,
        "referrer-policy": "no-referrer",
        "cache-control": "no-cache",
        etag,
      };
      return request.headers["if-none-match"]?.includes(etag) ? { status: 304, headers, body: "" } : { headers, body };
    },
  }));
}
