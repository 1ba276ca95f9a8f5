/** Its message is for people, and holds no URL, header or fetched text. No other error's message may be shown. */
export class SourceError extends Error {}
