// Holds every answer that a client got against the journal as it ended.
import { Decision, Fate, Status } from "../../src/client/index.ts";
import { demand } from "./world.ts";

export function checkCalls(history, ending) {
  const { world, models } = ending;
  const firsts = new Set();
  const once = (what) => {
    demand(!firsts.has(what), () => `two callers were each told that they were the first for ${what}`);
    firsts.add(what);
  };
  for (const call of history) {
    if (call.code) world.count(call.code);
    if (call.reply || call.code) CHECKS[call.method]?.(call, models.get(call.request.runId), { ...ending, once });
  }
}

const CHECKS = {
  admit(call, run, { world, capacity, once }) {
    const { request, reply, code } = call;
    const { id, payloadJson, targetLineageId } = request.notification;
    const name = `${id} of ${run.runId}`;
    const stored = run.admissions.get(id);
    const isOurs = JSON.stringify(stored?.payload) === payloadJson && stored.targetLineageId === targetLineageId;
    const wasEver = (test) => run.during(call).some(test) && !(stored?.seq <= call.fromSeq);
    if (code === "notification_id_reused") return demand(stored && !isOurs, () => `${name} was wrongly called reused`);
    if (code)
      return demand(
        wasEver(({ closed }) => closed),
        () => `${name} was wrongly told that its run is closed`,
      );

    const decision = Decision[reply.decision].toLowerCase();
    world.count(reply.duplicate ? "duplicate admission" : decision.replace("_", "-"));
    if (reply.decision === Decision.REJECTED_FULL) {
      return demand(
        wasEver(({ size }) => size >= capacity),
        () => `${name} was wrongly told that the queue is full`,
      );
    }
    const isKept = isOurs && stored.seq === Number(reply.seq) && stored.decision === decision;
    demand(
      isKept,
      () => `${name} was acknowledged as ${decision} at seq ${reply.seq}, and the journal does not have that`,
    );
    if (!reply.duplicate) once(name);
  },

  drain({ request, reply }, run, { world, once }) {
    const boundary = `${request.targetLineageId} ${request.boundary}`;
    const name = `boundary ${boundary} of ${run.runId}`;
    const ids = reply.notifications.map(({ id }) => id);
    const stored = run.drains.get(boundary);
    const isKept = stored?.seq === Number(reply.seq) && stored.ids.join() === ids.join();
    demand(isKept, () => `${name} was handed [${ids}] at seq ${reply.seq}, and the journal does not have that`);
    for (const { id, payloadJson } of reply.notifications) {
      demand(payloadJson === JSON.stringify(run.admissions.get(id).payload), () => `${name} was handed ${id} changed`);
    }
    if (reply.duplicate) world.count("duplicate drain");
    else once(name);
  },

  withdraw(call, run) {
    checkFate(call, run);
  },

  getNotification(call, run, { world }) {
    checkFate(call, run);
    world.count(`fate ${Fate[call.reply.fate]}`);
  },

  pending({ reply }, run) {
    const [listed, left] = [reply.items.map((item) => item.notification), run.pending].map((all) =>
      all.map(({ id }) => id),
    );
    demand(
      listed.join() === left.join(),
      () => `${run.runId} lists [${listed}] as pending, and [${left}] have no fate`,
    );
  },

  reportStatus({ request, reply }, run) {
    const type = `control.run.${Status[request.status].toLowerCase().replace("_", "-")}`;
    const entry = run.entries[reply.seq];
    const isKept = entry?.type === type && (entry.payload.lineageId ?? run.runId) === request.lineageId;
    demand(isKept, () => `${request.reportId} was acknowledged as ${run.runId}#${reply.seq}, which is not that report`);
  },

  append({ request, reply }, run) {
    const [{ eventType }] = request.entries;
    const seqs = run.entries.filter(({ type }) => type === eventType).map(({ seq }) => seq);
    const [{ seq }] = reply.receipts;
    demand(seqs.join() === `${seq}`, () => `${eventType} was acknowledged as ${run.runId}#${seq}, and is at [${seqs}]`);
  },

  closeRun(call, run, { world }) {
    const { closed, undelivered } = call.reply;
    const fits = (moment) =>
      closed ? moment.closed?.join() === undelivered.join() : moment.hasOrders && !call.request.force;
    demand(
      run.during(call).some(fits),
      () => `closing ${run.runId} answered ${closed} [${undelivered}], which never held`,
    );
    world.count(closed ? "closed run" : "close refused");
  },

  createSilence({ request }, _, { silences }) {
    demand(
      silences.some(({ comment }) => comment === request.comment),
      () => `${request.comment} was acknowledged and is lost`,
    );
  },

  redeliver({ reply }, _, { world }) {
    if (reply.redelivered > 0) world.count("redelivery");
  },

  tick({ reply, step }, _, { world, receivers }) {
    for (const [outcome, alerts] of Object.entries(reply)) if (alerts.length > 0) world.count(`tick says ${outcome}`);
    for (const { alertId } of [...reply.delivered, ...reply.suppressed]) {
      const wasTaken = receivers.some((receiver) => receiver.took("page", alertId)?.step < step);
      demand(wasTaken, () => `Tick said that ${alertId} was delivered before any channel had taken it`);
    }
  },
};

function checkFate({ request, reply, fromSeq }, run) {
  const { notificationId: id } = request;
  const name = `${id} of ${run.runId}`;
  const admission = run.admissions.get(id);
  if (!reply) return demand(!(admission?.seq <= fromSeq), () => `${name} was called unknown after its admission`);
  const fate = admission && (run.fates.get(id) ?? "PENDING");
  demand(Fate[reply.fate] === fate, () => `${name} was said to be ${Fate[reply.fate]}, and it ended ${fate}`);
}
