import { isUtf8 } from "node:buffer";
import { MIMEType } from "node:util";
import { labelToName, legacyHookDecode } from "@exodus/bytes/encoding.js";
import sniffEncoding from "html-encoding-sniffer";
import type { SourceKind } from "./config.ts";
import type { Fetched } from "./fetch-source.ts";
import { SourceError } from "./source-error.ts";

const HEAD_BYTES = 1024;
const XML_DECLARATION = /^\s*<\?xml[^>]*\sencoding\s*=\s*["']([^"']+)/i;

/** A BOM decides, then the header's charset, then what the document declares, and last whether it is valid UTF-8. */
export function decode({ bytes, contentType }: Fetched, kind: SourceKind): { text: string; mediaType: string } {
  const type = parseType(contentType);
  const charset = labelToName(type?.params.get("charset") ?? "");
  const defaultEncoding = declaredInXml(bytes) ?? (isUtf8(bytes) ? "UTF-8" : "windows-1252");
  // In a feed or in JSON, a meta tag is only quoted.
  const encoding = charset ?? (kind === "page" ? sniffEncoding(bytes, { defaultEncoding }) : defaultEncoding);
  const text = legacyHookDecode(bytes, encoding);
  if (text.startsWith("%PDF-") || text.slice(0, HEAD_BYTES).includes("\0")) throw new SourceError("is not text");
  return { text, mediaType: type?.essence ?? "" };
}

function parseType(contentType: string): MIMEType | undefined {
  try {
    return new MIMEType(contentType);
  } catch {
    return undefined;
  }
}

function declaredInXml(bytes: Uint8Array): string | undefined {
  const label = XML_DECLARATION.exec(Buffer.from(bytes.subarray(0, HEAD_BYTES)).toString("latin1"))?.[1];
  const name = labelToName(label ?? "");
  // A declaration that could be read byte by byte is not in UTF-16, whatever it says.
  return name && !name.startsWith("UTF-16") ? name : undefined;
}
