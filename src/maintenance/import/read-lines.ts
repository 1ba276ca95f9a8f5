import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { SetupError } from "../../core/setup-error.ts";
import { MAX_ROW_BYTES } from "./row.ts";

const NEWLINE = 0x0a;

/** Calls `onLine` for each line of a text, whatever its line ends. Errors start with `name` and the line's number. */
export async function readLines(
  input: AsyncIterable<Buffer>,
  name: string,
  onLine: (line: string, number: number) => void,
): Promise<void> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let line = "";
  let number = 1;
  let isAfterReturn = false;

  function decode(bytes: Buffer, stream: boolean): string {
    decoder ??= new TextDecoder(getBOMEncoding(bytes) ?? "utf-8", { fatal: true });
    try {
      return decoder.decode(bytes, { stream });
    } catch {
      throw new SetupError(
        `${name}:${number}: this is not UTF-8 text. If it is compressed, unpack it; else save it as UTF-8`,
      );
    }
  }

  function take(text: string): void {
    if (text === "") return;
    const parts = (isAfterReturn ? text.replace(/^\n/, "") : text).split(/\r\n?|\n/);
    isAfterReturn = text.endsWith("\r");
    for (const [index, part] of parts.entries()) {
      line += part;
      if (line.length > MAX_ROW_BYTES) throw new SetupError(`${name}:${number}: the line is longer than 32 MiB`);
      if (index === parts.length - 1) return;
      onLine(line, number++);
      line = "";
    }
  }

  for await (const chunk of input) {
    // The decoder gets a line at a time, so that bad bytes are blamed on the right one.
    for (let start = 0; start < chunk.length; ) {
      const end = chunk.indexOf(NEWLINE, start) + 1 || chunk.length;
      take(decode(chunk.subarray(start, end), true));
      start = end;
    }
  }
  take(decode(Buffer.alloc(0), false));
  if (line !== "") onLine(line, number);
}
