import { Kind, Status } from "../../src/client/index.ts";
import { SECOND } from "./world.ts";

const SUBAGENT = "sub";
const TROUBLES = ["WAITING_APPROVAL", "FAILED", "STALLED", "QUOTA_PARKED"];
const STATUSES = [...TROUBLES, ...TROUBLES, "RUNNING", "RUNNING", "RUNNING", "IDLE", "COMPLETED"];
/** Enough to make the run take a snapshot. */
const LARGE_PAYLOAD = JSON.stringify("x".repeat(33_000));

const WEIGHTS = {
  admit: 10,
  reuseId: 1,
  drain: 7,
  withdraw: 2,
  report: 8,
  append: 1,
  close: 1,
  tick: 2,
  tickDue: 1,
  silence: 1,
  acknowledge: 1,
  redeliver: 2,
};
const ACTIONS = Object.entries(WEIGHTS).flatMap(([action, weight]) => Array(weight).fill(action));

/** What senders, hosts and operators do. Ids, lineages and keys are few, so that their calls meet. */
export class Clients {
  #world;
  #dice;
  #network;
  #serial = 0;
  #turn = 0;
  #sentIds = new Map();
  #lastSeqs = new Map();

  constructor(world, network) {
    this.#world = world;
    this.#dice = world.dice;
    this.#network = network;
  }

  /** Resolves once the action has had its answer. */
  actOn(runId) {
    return this[this.#dice.pick(ACTIONS)](runId);
  }

  async admit(runId, id = `n${++this.#serial}`) {
    const kind = this.#dice.pick([Kind.STEER, Kind.STEER, Kind.FOLLOWUP, Kind.SYSTEM_EVENT, Kind.SYSTEM_EVENT]);
    const notification = {
      id,
      kind,
      targetLineageId: this.#lineageOf(runId),
      coalescingKey: kind === Kind.SYSTEM_EVENT ? this.#dice.pick(["k", "k", "", undefined]) : undefined,
      payloadJson: `{"number":${++this.#serial}}`,
    };
    this.#sentIds.set(runId, [id, ...(this.#sentIds.get(runId) ?? [])].slice(0, 3));
    const receipt = await this.#network.call("admit", { runId, notification });
    if (receipt?.seq !== undefined) this.#lastSeqs.set(runId, receipt.seq);
  }

  reuseId(runId) {
    return this.admit(runId, this.#recentId(runId));
  }

  /** Now and then it is a second host that reaches the last boundary again, with other fields. */
  drain(runId) {
    const dice = this.#dice;
    const manner = dice.pick([
      {},
      {},
      { cutoffSeq: this.#lastSeqs.get(runId) },
      { waitMs: dice.between(1, 5 * SECOND) },
    ]);
    return this.#network.call("drain", {
      runId,
      targetLineageId: this.#lineageOf(runId),
      boundary: `turn-${dice.chance(0.25) ? this.#turn : ++this.#turn}`,
      wouldIdle: dice.chance(0.6),
      ...manner,
    });
  }

  withdraw(runId) {
    return this.#network.call("withdraw", { runId, notificationId: this.#recentId(runId) });
  }

  report(runId) {
    const status = Status[this.#dice.pick(STATUSES)];
    const reportId = `report-${++this.#serial}`;
    return this.#network.call("reportStatus", { runId, lineageId: this.#lineageOf(runId), status, reportId });
  }

  append(runId) {
    const entry = { eventType: `note-${++this.#serial}`, payloadJson: LARGE_PAYLOAD, sourceSeq: BigInt(this.#serial) };
    return this.#network.call("append", { runId, entries: [entry] });
  }

  close(runId) {
    return this.#network.call("closeRun", { runId, force: this.#dice.chance(0.5) });
  }

  tick(runId) {
    return this.#network.call("tick", { runId }, 2);
  }

  tickDue() {
    return this.#network.call("tickDue", {}, 1);
  }

  async silence(runId) {
    const dice = this.#dice;
    const durationMs = BigInt(dice.between(5 * SECOND, 40 * SECOND));
    const comment = `silence-${++this.#serial}`;
    const { silence } = await this.#network.call("createSilence", {
      runId: dice.pick([runId, ""]),
      durationMs,
      comment,
    });
    if (dice.chance(0.5)) return;
    await this.#world.scheduler.sleep(dice.between(0, 15 * SECOND));
    await this.#network.call("expireSilence", { id: silence.id });
  }

  acknowledge(runId) {
    return this.#network.call("acknowledge", { filter: { runId }, actor: "operator" });
  }

  redeliver() {
    return this.#network.call("redeliver", {}, 2);
  }

  #lineageOf(runId) {
    return this.#dice.chance(0.25) ? SUBAGENT : runId;
  }

  #recentId(runId) {
    return this.#dice.pick(this.#sentIds.get(runId) ?? ["n0"]);
  }
}
