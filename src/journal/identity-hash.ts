import { hash } from "node:crypto";
import { type Identity, identityKey } from "../core/entry.ts";

/**
 * What the index holds in place of an identity, which may be kilobytes long: 47 bits of its SHA-256. A lookup still
 * compares the identity itself, so a collision costs one more row. Stored journals depend on this exact function.
 */
export function identityHash(identity: Identity): number {
  return Math.floor(Number.parseInt(hash("sha256", identityKey(identity)).slice(0, 12), 16) / 2);
}
