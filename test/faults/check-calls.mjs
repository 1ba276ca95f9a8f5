// Holds every answer that a client got against the journal.
import { isDeepStrictEqual } from "node:util";
import { Decision, ErrorReason, Kind } from "../../dist/src/client/index.js";
import { statusName } from "./setting.mjs";

const TAGS = { [Kind.STEER]: "human-steer", [Kind.FOLLOWUP]: "human-followup", [Kind.SYSTEM_EVENT]: "system-event" };
const CHECKS = { drain: checkDrain, withdraw: checkWithdrawal, reportStatus: checkReport, createSilence: checkSilence };

export function* checkCalls({ history, runs, fates }) {
  const callsById = new Map();
  for (const call of admissionsIn(history)) {
    const { id } = call.request.notification;
    callsById.set(id, [...(callsById.get(id) ?? []), call]);
  }
  for (const [id, calls] of callsById) yield* checkAdmission(id, calls, runs.get(calls[0].request.runId));
  for (const call of history) yield* CHECKS[call.method]?.(call, runs.get(call.request.runId), runs) ?? [];
  yield* checkFirstAnswers(history);

  for (const [runId, run] of runs) {
    for (const [id, { seq, fate, fateSeq, boundary = "", replacedBy = "" }] of run.admissions) {
      const isAlert = id.startsWith(`alert:${runId}:`);
      if (!isAlert && callsById.get(id)?.[0].request.runId !== runId)
        yield `${runId} holds ${id}, which nobody sent it`;
      yield* differences(`GetNotification of ${id}`, fates.get(id), { seq, fate, fateSeq, boundary, replacedBy });
    }
  }
}

/** Those of batches too, as if each had been a call. One that failed within its batch has `error` and no `reply`. */
export function admissionsIn(history) {
  return history.flatMap((call) => {
    if (call.method !== "admitBatch") return call.method === "admit" ? [call] : [];
    return call.request.admissions.map((request, index) => {
      const { case: kind, value } = call.reply.results[index].outcome;
      return { ...call, request, reply: undefined, [kind === "receipt" ? "reply" : "error"]: value };
    });
  });
}

function* checkAdmission(id, calls, run) {
  const stored = run.admissions.get(id);
  const receipts = calls.filter(({ reply }) => reply && reply.decision !== Decision.REJECTED_FULL);
  for (const { error } of calls) {
    if (error && error.reason !== ErrorReason.JOURNAL_UNAVAILABLE) yield `${id} failed in its batch: ${error.message}`;
  }
  if (!stored) {
    if (receipts.length > 0) yield `LOST: ${id} was acknowledged at seq ${receipts[0].reply.seq}`;
    return;
  }

  // A try that got no answer may have taken effect, even after a later one was turned away.
  const isInDoubt = calls.some(({ tries, error }) => tries > 1 || error);
  if (receipts.length === 0 && !isInDoubt) yield `${id} is stored, though it only ever got rejected-full`;
  if (calls.some((call) => !receipts.includes(call) && call.reply && call.startedAtMs > receipts[0]?.answeredAtMs)) {
    yield `${id} got rejected-full after it was acknowledged`;
  }
  const decision = Decision[stored.decision.toUpperCase()];
  for (const { reply } of receipts) yield* differences(`the receipt of ${id}`, reply, { seq: stored.seq, decision });
  yield* checkContent(`${id} as it was sent`, calls[0].request.notification, stored.notification);
}

function* checkDrain({ request: { targetLineageId, boundary }, reply }, run) {
  const stored = run.drains.get(`${targetLineageId} ${boundary}`);
  if (!stored) return yield `LOST: the drain ${boundary} was acknowledged at seq ${reply.seq}`;
  yield* differences(
    `an answer to ${boundary}`,
    { ids: reply.notifications.map(({ id }) => id), seq: reply.seq },
    stored,
  );
  for (const handed of reply.notifications) {
    const admission = run.admissions.get(handed.id);
    if (admission) yield* checkContent(`${handed.id} as ${boundary} got it`, handed, admission.notification);
  }
}

function* checkWithdrawal({ request: { notificationId }, reply }, run) {
  yield* differences(`the withdrawal of ${notificationId}`, reply, { fate: run.admissions.get(notificationId)?.fate });
}

function* checkReport({ request: { reportId, status }, reply }, run) {
  const { sourceId, payload } = run.entries.get(reply.seq) ?? {};
  if (sourceId !== `/host/status/${reportId}` || payload.status !== statusName(status)) {
    yield `LOST: the report ${reportId} was acknowledged at seq ${reply.seq}`;
  }
}

function* checkSilence({ reply: { silence } }, _run, runs) {
  const entries = [...runs.get("turnbox/silences").entries.values()];
  if (!entries.some(({ payload }) => payload.id === silence.id)) yield `LOST: the silence ${silence.id}`;
}

/** Of all who are told of one record, at most one hears that it is new. */
function* checkFirstAnswers(history) {
  const told = new Set();
  for (const { request, reply } of [...admissionsIn(history), ...history.filter(({ method }) => method === "drain")]) {
    if (reply?.seq === undefined || reply.duplicate) continue;
    const place = `seq ${reply.seq} of ${request.runId}`;
    if (told.has(place)) yield `${place} was acknowledged as new twice`;
    told.add(place);
  }
}

function* checkContent(what, { kind, targetLineageId, coalescingKey, payloadJson }, stored) {
  const seen = { _tag: TAGS[kind], targetLineageId, coalescingKey, payload: JSON.parse(payloadJson) };
  if (Object.entries(seen).some(([key, value]) => !isDeepStrictEqual(value, stored[key]))) {
    yield `${what} differs from its record`;
  }
}

function* differences(what, told, recorded) {
  for (const [key, value] of Object.entries(recorded)) {
    if (!isDeepStrictEqual(told?.[key], value)) yield `${what} has ${key} ${told?.[key]}, but the journal ${value}`;
  }
}
