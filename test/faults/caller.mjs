import { setTimeout as sleep } from "node:timers/promises";
import { Code, errorInfo, isTransient } from "../../dist/src/client/index.js";

const TRY_TIMEOUT_MS = 4000;
const RETRY_MS = 100;

/** Repeats a call, on any server, until it is answered. An error that a retry cannot mend fails the run. */
export class Caller {
  /** Every write with its answer, in the order of the answers. */
  history = [];
  answeredIds = new Set();
  #cluster;
  #dice;
  /** As a balancer would, it avoids a server for a while after a timeout. */
  #avoidedUntilMs = new WeakMap();

  constructor(cluster, dice) {
    this.#cluster = cluster;
    this.#dice = dice;
  }

  async write(service, method, request) {
    const startedAtMs = performance.now();
    const { reply, tries, server } = await this.#call(service, method, request);
    if (reply.seq !== undefined && !reply.duplicate) server.acknowledged++;
    if (method === "admit") this.answeredIds.add(reply.notificationId);
    this.history.push({ method, request, reply, tries, startedAtMs, answeredAtMs: performance.now() });
    return reply;
  }

  async read(service, method, request) {
    return (await this.#call(service, method, request)).reply;
  }

  async #call(service, method, request) {
    for (let tries = 1; ; tries++) {
      const server = this.#choose(await this.#cluster.atLeast(1));
      const outcome = this.#try(server, service, method, request);
      // A drain that waits is idle for most of its time, so it is nothing to aim at.
      if (!request.waitMs) server.inFlight.set(outcome, request);
      const reply = await outcome.finally(() => server.inFlight.delete(outcome));
      if (reply) return { reply, tries, server };
      await sleep(RETRY_MS);
    }
  }

  #choose(servers) {
    const trusted = servers.filter((server) => (this.#avoidedUntilMs.get(server) ?? 0) < performance.now());
    return this.#dice.pick(trusted.length > 0 ? trusted : servers);
  }

  /** Undefined: it failed, and may or may not have taken effect. */
  async #try(server, service, method, request) {
    const sentAtMs = performance.now();
    try {
      const reply = await server.client[service][method](request, { timeoutMs: TRY_TIMEOUT_MS });
      if (!request.waitMs) server.latencyMs = performance.now() - sentAtMs;
      return reply;
    } catch (error) {
      if (errorInfo(error)?.reason === "JOURNAL_UNAVAILABLE") server.outages.push(error.rawMessage);
      if (error.code === Code.DeadlineExceeded) this.#avoidedUntilMs.set(server, performance.now() + TRY_TIMEOUT_MS);
      else if (!isTransient(error)) throw new Error(`${server.name} refused ${method}`, { cause: error });
      return undefined;
    }
  }
}
