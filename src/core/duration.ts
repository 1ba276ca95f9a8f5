import parseDuration from "parse-duration";
import { z } from "zod";

// The parser skips what it does not know and reads a bare number as milliseconds. A delay must mean what it says.
const WITH_UNITS =
  /^\s*(\d+(\.\d+)?\s*(ms|(milli)?seconds?|secs?|s|minutes?|mins?|m|hours?|hrs?|h|days?|d|weeks?|w)\s*)+$/i;
const EXPECTED = "must be a duration with a unit, such as 500ms, 30s, 15m or 1h30m";

/** Reads "15m" as whole milliseconds. */
export const duration: z.ZodType<number, string> = z
  .string(EXPECTED)
  .max(64, { error: EXPECTED, abort: true })
  .regex(WITH_UNITS, EXPECTED)
  .transform((text) => Math.round(parseDuration(text) as number))
  .pipe(z.int("is too long"));

export const positiveDuration: z.ZodType<number, string> = duration.refine((ms) => ms > 0, "must be longer than 0");
