/** A producer's name for an entry, unique in its run. */
export interface Identity {
  readonly sourceId: string;
  readonly sourceSeq: number;
}

/** An entry before it has a place in a journal. */
export interface Draft {
  readonly sourceId: string;
  /** Undefined: the entry has no identity. */
  readonly sourceSeq: number | undefined;
  readonly eventType: string;
  readonly payloadJson: string;
}

export interface Entry extends Draft {
  readonly seq: number;
  readonly emittedAtMs: number;
  readonly metaJson: string;
}

/** The seq of a run that has no entry. */
export const NO_SEQ = -1;
export const NO_META = "null";

const ENTRY_OVERHEAD_BYTES = 64;

export function identityKey({ sourceId, sourceSeq }: Pick<Draft, "sourceId" | "sourceSeq">): string {
  return `${sourceSeq}:${sourceId}`;
}

export function hasIdentity<Some extends Draft>(draft: Some): draft is Some & Identity {
  return draft.sourceSeq !== undefined;
}

/** Hosts cannot write under these sources, so a record found there is ours. */
export function isReservedSource(sourceId: string): boolean {
  return sourceId.startsWith("/notifications/") || sourceId.startsWith("/turnbox/");
}

export function entryBytes({ sourceId, eventType, payloadJson, metaJson }: Entry): number {
  return ENTRY_OVERHEAD_BYTES + Buffer.byteLength(payloadJson) + Buffer.byteLength(sourceId + eventType + metaJson);
}
