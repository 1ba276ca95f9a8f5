import { hash } from "node:crypto";

/** A short name for a value, from which the value cannot be read back. */
export function digest(...parts: unknown[]): string {
  return hash("sha256", JSON.stringify(parts), "base64url").slice(0, 22);
}
