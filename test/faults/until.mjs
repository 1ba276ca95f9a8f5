import { setTimeout as sleep } from "node:timers/promises";

const PATIENCE_MS = 120_000;

/** Resolves with the first truthy answer. A fault that never bites, or a server that never recovers, fails here. */
export async function until(what, look, everyMs = 20) {
  const giveUpAtMs = performance.now() + PATIENCE_MS;
  while (performance.now() < giveUpAtMs) {
    const answer = await look();
    if (answer) return answer;
    await sleep(everyMs);
  }
  throw new Error(`waited ${PATIENCE_MS / 1000} s in vain for ${typeof what === "function" ? what() : what}`);
}
