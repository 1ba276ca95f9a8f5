import { createHash } from "node:crypto";

/** The key itself if it is printable ASCII and short enough, and otherwise its hash. */
export function fitKey(key: string, maxChars: number): string {
  return key.length <= maxChars && /^[!-~]+$/.test(key) ? key : hashKey(key);
}

export function hashKey(key: string): string {
  return `sha256:${createHash("sha256").update(key).digest("hex")}`;
}
