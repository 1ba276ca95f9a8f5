/** The part of a pino logger that the service uses. */
export type Log = Record<"info" | "warn" | "error", (fields: object, message: string) => void>;
