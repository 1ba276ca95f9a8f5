// The clients. Each waits for its answer and then rests, so the load cannot pile up while servers are away.
import { setTimeout as sleep } from "node:timers/promises";
import { Kind, Status } from "../../dist/src/client/index.js";
import { Dice } from "./dice.mjs";
import { CAPACITY, RUN_IDS, SUBAGENT } from "./setting.mjs";

const KINDS = [Kind.STEER, Kind.STEER, Kind.FOLLOWUP, Kind.SYSTEM_EVENT, Kind.SYSTEM_EVENT];
const STUCK = [Status.WAITING_APPROVAL, Status.STALLED, Status.QUOTA_PARKED];

/** `stop` resolves once every call has had its answer. */
export function startLoad(caller, seed) {
  let isOver = false;
  async function act(name, actor, run, restMs) {
    const dice = new Dice(seed, name);
    for (let turn = 0; !isOver; turn++) {
      await actor({ caller, dice, name: `${name}.${turn}`, run });
      await sleep(dice.between(restMs / 4, restMs));
    }
  }
  const runs = RUN_IDS.map((runId) => ({ runId, sent: [], admitted: [], drains: [], seq: 0n, isStuck: false }));
  const actors = [
    ...runs.flatMap((run) => [
      act(`${run.runId}.sender`, send, run, 400),
      act(`${run.runId}.host`, drain, run, 300),
      act(`${run.runId}.status`, report, run, 2000),
    ]),
    act("batch", (turn) => sendBatch(turn, runs), undefined, 800),
    act("silence", silence, undefined, 8000),
  ];
  return {
    stop() {
      isOver = true;
      return Promise.all(actors);
    },
  };
}

function lineageIn({ runId }, dice) {
  return dice.oneIn(3) ? SUBAGENT : runId;
}

function newAdmission(run, id, dice) {
  const kind = dice.pick(KINDS);
  const notification = {
    id,
    kind,
    targetLineageId: lineageIn(run, dice),
    coalescingKey: kind === Kind.SYSTEM_EVENT ? dice.pick(["build", "build", "review", undefined]) : undefined,
    // Some are longer than a page of either database.
    payloadJson: JSON.stringify({ body: `${id} `.repeat(dice.oneIn(20) ? 600 : 1) }),
  };
  return { runId: run.runId, notification };
}

async function send({ caller, dice, name, run }) {
  if (run.admitted.length > 0 && dice.oneIn(6)) {
    const notificationId = dice.pick(run.admitted.slice(-CAPACITY / 2));
    return caller.write("notifications", "withdraw", { runId: run.runId, notificationId });
  }
  const isRepeat = run.sent.length > 0 && dice.oneIn(8);
  const admission = isRepeat ? dice.pick(run.sent) : newAdmission(run, name, dice);
  if (!isRepeat) run.sent.push(admission);
  const { notificationId, seq } = await caller.write("notifications", "admit", admission);
  if (seq !== undefined) run.admitted.push(notificationId);
}

function sendBatch({ caller, dice, name }, runs) {
  const length = dice.between(2, 8);
  const admissions = Array.from({ length }, (_, index) => newAdmission(dice.pick(runs), `${name}.${index}`, dice));
  return caller.write("notifications", "admitBatch", { admissions });
}

async function drain({ caller, dice, name, run }) {
  // A stuck host seldom reads, so its queue fills and refuses its alerts.
  if (run.isStuck && !dice.oneIn(4)) return;
  const ask = (request) => caller.write("notifications", "drain", request);
  if (run.drains.length > 0 && dice.oneIn(8)) {
    const earlier = dice.pick(run.drains);
    return ask({ ...earlier, wouldIdle: !earlier.wouldIdle });
  }
  const request = {
    runId: run.runId,
    targetLineageId: lineageIn(run, dice),
    boundary: name,
    wouldIdle: !dice.oneIn(4),
    ...dice.pick([{}, {}, { waitMs: 300 }, { cutoffSeq: run.seq }]),
  };
  // Now and then two copies of the host reach the boundary at once.
  const [{ seq }] = await Promise.all([ask(request), dice.oneIn(5) && ask(request)]);
  run.drains.push(request);
  run.seq = seq;
}

async function report({ caller, dice, name, run }) {
  const tell = (fields) => caller.write("runs", "reportStatus", { runId: run.runId, reportId: name, ...fields });
  if (dice.oneIn(8)) return tell({ lineageId: SUBAGENT, status: Status.COMPLETED });
  run.isStuck = dice.oneIn(run.isStuck ? 4 : 2);
  await tell({ status: run.isStuck ? dice.pick(STUCK) : Status.RUNNING });
}

function silence({ caller, dice }) {
  return caller.write("alerts", "createSilence", { runId: dice.pick(RUN_IDS), durationMs: 4000n });
}
