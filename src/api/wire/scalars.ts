import { NO_SEQ } from "../../core/entry.ts";

/** Pairs our names with an enum's numbers, in both directions. */
export class EnumMap<Name extends string, Value extends number> {
  readonly #values: Readonly<Record<Name, Value>>;
  readonly #names: ReadonlyMap<number, Name>;

  constructor(values: Readonly<Record<Name, Value>>) {
    this.#values = values;
    this.#names = new Map(Object.entries<Value>(values).map(([name, value]) => [value, name as Name]));
  }

  toWire(name: Name): Value {
    return this.#values[name];
  }

  fromWire(value: number): Name | undefined {
    return this.#names.get(value);
  }
}

export function toInt64(value: number | undefined): bigint | undefined {
  return value === undefined ? undefined : BigInt(value);
}

export function fromInt64(value: bigint | undefined): number | undefined {
  return value === undefined ? undefined : Math.min(Number(value), Number.MAX_SAFE_INTEGER);
}

/** Seqs start at 0, so "none" is absence on the wire. */
export function toSeq(seq: number): bigint | undefined {
  return seq === NO_SEQ ? undefined : BigInt(seq);
}

export function fromSeq(seq: bigint | undefined): number {
  return fromInt64(seq) ?? NO_SEQ;
}
