import type { Collected } from "../item.ts";
import { kindOf, urlOf, type WebSource } from "./config.ts";
import { extractInWorker } from "./extract-in-worker.ts";
import { SourceError } from "./source-error.ts";

/** Fetches a source and reads it. It never throws. */
export async function collectWeb(source: WebSource, signal: AbortSignal): Promise<Collected> {
  try {
    const { fetchSource } = await import("./fetch-source.ts");
    const fetched = await fetchSource(source, signal);
    const { path, headers } = source;
    return await extractInWorker({ kind: kindOf(source), url: urlOf(source).href, path, headers, fetched }, signal);
  } catch (error) {
    if (signal.aborted) return { error: "was cancelled" };
    return { error: error instanceof SourceError ? error.message : "could not be read" };
  }
}
