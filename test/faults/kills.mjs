// Three ways to aim a SIGKILL. Each resolves once a kill has cut something short.
import { setTimeout as sleep } from "node:timers/promises";
import { until } from "./until.mjs";

const MAX_AIM_MS = 50;
const FREEZE_MS = 30;
const HUNT_MS = 4000;

export function killDuringCalls(scene) {
  return until("a kill to cut a call short", () => tryToKill(scene, "SIGKILLs with calls in flight"), 1);
}

/** The moment between a commit and its reply is brief. If it is not caught in time, any call in flight will do. */
export async function killAfterCommit(scene) {
  const { caller, cluster } = scene;
  const isWanted = ({ notification }) => notification && !caller.answeredIds.has(notification.id);
  const isRipe = ({ runId, notification }, victim) =>
    cluster.ready
      .find((witness) => witness !== victim)
      .client.notifications.getNotification({ runId, notificationId: notification.id }, { timeoutMs: HUNT_MS })
      .catch(() => false);
  for (const giveUpAtMs = performance.now() + HUNT_MS; performance.now() < giveUpAtMs; await sleep(1)) {
    if (await tryToKill(scene, "SIGKILLs between a commit and its reply", { isWanted, isRipe })) return;
  }
  await killDuringCalls(scene);
}

export async function killDuringSend({ cluster, webhook, bites, count }) {
  const { victim, key } = await until("a send to cut short", async () => {
    const { sender, key } = await webhook.nextNews();
    const victim = cluster.ready.find(({ name }) => name === sender);
    return victim && { victim, key };
  });
  await cluster.kill(victim);
  bites.cutSends.push(key);
  count("SIGKILLs between a send and its record");
}

/** It freezes the victim first, to tell calls that are in flight from those whose replies are already on their way. */
async function tryToKill({ cluster, dice, count }, name, { isWanted = () => true, isRipe = () => true } = {}) {
  const busy = cluster.ready.filter(({ inFlight }) => [...inFlight.values()].some(isWanted));
  if (busy.length === 0) return false;
  const victim = dice.pick(busy);
  await sleep(dice.between(0, Math.min(Math.ceil(victim.latencyMs), MAX_AIM_MS)));
  const calls = [...victim.inFlight].filter(([, request]) => isWanted(request));
  if (calls.length === 0) return false;

  victim.child.kill("SIGSTOP");
  await sleep(FREEZE_MS);
  // If this process was late, the timer above has fired before its sockets were read.
  await sleep(5);
  const [outcome, request] = calls.find(([outcome]) => victim.inFlight.has(outcome)) ?? [];
  if (!outcome || !(await isRipe(request, victim)) || !victim.inFlight.has(outcome)) {
    victim.child.kill("SIGCONT");
    return false;
  }
  await cluster.kill(victim);
  const hasBitten = (await outcome) === undefined;
  count(hasBitten ? name : "SIGKILLs that missed");
  // The next try needs a witness.
  if (!hasBitten) await cluster.atLeast(2);
  return hasBitten;
}
