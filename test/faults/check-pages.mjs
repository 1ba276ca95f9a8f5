// Holds what the webhook received against the journal and the list of alerts.
import { AlertState } from "../../dist/src/client/index.js";

export function* checkPages({ runs, alerts, posts, bites }) {
  const lives = new Map();
  for (const { entries } of runs.values()) {
    for (const { eventType, payload } of entries.values()) {
      if (eventType === "turnbox.alerts.raised") {
        if (lives.has(payload.alert.alertId)) yield `${payload.alert.alertId} was raised twice`;
        lives.set(payload.alert.alertId, { records: [], posts: [] });
      } else if (eventType.startsWith("turnbox.alerts.")) {
        lives.get(payload.alertId)?.records.push({ type: eventType.split(".").at(-1), ...payload });
      }
    }
  }
  for (const post of posts) {
    if (lives.has(post.alertId)) lives.get(post.alertId).posts.push(post);
    else yield `the webhook got ${post.key}, which was never raised`;
  }

  const states = new Map(alerts.map(({ alert, state }) => [alert.alertId, state]));
  for (const alertId of states.keys()) if (!lives.has(alertId)) yield `${alertId} is listed, but was never raised`;
  for (const [alertId, life] of lives) {
    const state = states.get(alertId);
    for (const problem of [...checkOrder(life, bites.paused), ...checkEnding(life, state)]) {
      const seen = life.posts.map(
        ({ notice, sender, isTaken }) => `${notice} from ${sender}${isTaken ? "" : " (failed)"}`,
      );
      yield `${alertId}, ${AlertState[state]}: ${problem}. Records: ${life.records.map(({ type }) => type)}. Posts: ${seen}`;
    }
  }
  for (const key of bites.cutSends) {
    if (posts.filter((post) => post.key === key).length < 2) yield `${key} was not sent again after its sender's death`;
  }
}

function* checkOrder({ posts }, paused) {
  const firstResolve = posts.findIndex(({ notice }) => notice === "resolve");
  if (firstResolve < 0) return;
  if (!posts.slice(0, firstResolve).some(({ isTaken }) => isTaken)) yield "its resolve overtook its page";
  // No lease can stop a process that was frozen between its last look at the clock and its write to the socket.
  if (posts.slice(firstResolve).some(({ notice, sender }) => notice === "page" && !paused.has(sender))) {
    yield "its page was repeated after its resolve";
  }
}

function* checkEnding({ records, posts }, state) {
  const has = (type) => records.some((record) => record.type === type);
  const isTaken = (notice) => posts.some((post) => post.notice === notice && post.isTaken);
  const wasHeld = (reason) => records.findLast(({ type }) => type === "held")?.reason === reason && !has("owed");
  const endings = {
    [AlertState.FIRING]: isTaken("page") && !has("cleared"),
    [AlertState.RESOLVED]: isTaken("page") && has("cleared") && isTaken("resolve"),
    [AlertState.DEAD]: has("cleared") && has("abandoned") && posts.length > 0,
    [AlertState.CLEARED_WHILE_REFUSED]: has("cleared") && wasHeld("refused") && posts.length === 0,
    [AlertState.CLEARED_WHILE_SILENCED]: has("cleared") && wasHeld("silenced") && posts.length === 0,
  };
  if (!endings[state]) yield "it is not accounted for";
  if (isTaken("resolve") && !has("cleared")) yield "it was resolved while open";
  for (const notice of ["page", "resolve"]) {
    const recorded = records.filter((record) => record.type === "sent" && record.notice === notice).length;
    if (recorded > (isTaken(notice) ? 1 : 0)) yield `its ${notice} is recorded as sent ${recorded} times`;
  }
}
