export type KeyPath = readonly PropertyKey[];

/** Something wrong with one key. Its text never holds the key's value, which may be a secret. */
export interface Problem {
  readonly path: KeyPath;
  readonly text: string;
}
