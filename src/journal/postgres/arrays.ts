const BYTEA_OID = 17;
const TEXT_OID = 25;
const HEADER_BYTES = 20;
const NULL_LENGTH = -1;

/** A `text[]` parameter. */
export function texts(values: readonly (string | undefined)[]): Buffer {
  return binaryArray(TEXT_OID, values);
}

/** A `bytea[]` parameter, for what is only looked up: unlike text it may hold a NUL, so no id can fail a batch. */
export function utf8s(values: readonly string[]): Buffer {
  return binaryArray(BYTEA_OID, values);
}

/** An array parameter of integers or booleans. */
export function scalars(values: readonly (number | boolean | undefined)[]): string {
  return `{${values.map((value) => value ?? "NULL").join()}}`;
}

/** The binary form, because the textual one has both sides escape every quote of every payload. */
function binaryArray(elementOid: number, values: readonly (string | undefined)[]): Buffer {
  let bytes = HEADER_BYTES;
  for (const value of values) bytes += 4 + Buffer.byteLength(value ?? "");
  const buffer = Buffer.allocUnsafe(bytes);
  let at = 0;
  // Dimensions, whether there may be nulls, the type, the length and the first index.
  for (const field of [1, 1, elementOid, values.length, 1]) at = buffer.writeInt32BE(field, at);
  for (const value of values) {
    const length = value === undefined ? 0 : buffer.write(value, at + 4);
    at = buffer.writeInt32BE(value === undefined ? NULL_LENGTH : length, at) + length;
  }
  return buffer;
}
