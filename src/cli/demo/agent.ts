import { setTimeout as sleep } from "node:timers/promises";
import { type Notification, Status, type Turnbox } from "../../client/index.ts";
import type { Style } from "../terminal.ts";

const TURN_MS = 3000;
const LONGEST_WAIT_MS = 600_000;

export interface Stage {
  readonly client: Turnbox;
  readonly speed: number;
  narrate(runId: string, text: string, style?: Style): void;
}

/** A tool's name, and what it was called on. */
export type Step = readonly [tool: string, input: string];

/** A host as any would be written, with a script in place of the model: work, drain at the boundary, report. */
export class Agent {
  readonly runId: string;
  readonly #stage: Stage;
  readonly #lineageId: string;
  #turn = 0;

  constructor(stage: Stage, runId: string, lineageId: string = "") {
    this.#stage = stage;
    this.runId = runId;
    this.#lineageId = lineageId;
  }

  async report(status: Status, detail: string, labels: Record<string, string> = {}): Promise<void> {
    await this.#stage.client.runs.reportStatus({ ...this.#names, status, detail, labels });
  }

  narrate(text: string, style?: Style): void {
    this.#stage.narrate(this.runId, text, style);
  }

  pause(ms: number): Promise<void> {
    return sleep(ms / this.#stage.speed);
  }

  /** One turn for each step. A steer that is read at a boundary gets a turn of its own. */
  async work(steps: readonly Step[]): Promise<void> {
    for (const [tool, input] of steps) {
      await this.#record("agent.tool", { tool, text: input });
      await this.pause(TURN_MS);
      for (const order of await this.#drain({})) await this.obey(order);
    }
  }

  /** Reads what was queued for when the work is done, and does not wait for more. */
  async catchUp(): Promise<void> {
    for (const order of await this.#drain({ wouldIdle: true })) await this.obey(order);
  }

  /** Sleeps until something is due, or for `forMs`. Unless it is idle, only a steer wakes it. */
  async listen({ isIdle = false, forMs = Infinity } = {}): Promise<string[]> {
    const waitMs = Math.ceil(Math.min(forMs / this.#stage.speed, LONGEST_WAIT_MS));
    for (;;) {
      const orders = await this.#drain({ wouldIdle: isIdle, waitMs });
      if (orders.length > 0 || forMs !== Infinity) return orders;
    }
  }

  async obey(order: string): Promise<void> {
    this.narrate(`read "${order}" and is on it`, "cyan");
    await this.report(Status.RUNNING, `On it: ${order}`.slice(0, 200).toWellFormed().replaceAll("\0", ""));
    await this.reply(`Understood: ${order}`.slice(0, 1000));
    await this.pause(TURN_MS);
  }

  reply(text: string): Promise<void> {
    return this.#record("agent.message", { text });
  }

  async delegate(lineageId: string, task: string, steps: readonly Step[]): Promise<void> {
    const subagent = new Agent(this.#stage, this.runId, lineageId);
    await subagent.report(Status.RUNNING, task);
    await subagent.work(steps);
    await subagent.report(Status.COMPLETED, "");
  }

  /** A message that arrives at the last moment keeps the run open, and is read. */
  async finish(detail: string): Promise<void> {
    for (;;) {
      await this.report(Status.COMPLETED, detail);
      if ((await this.#stage.client.runs.closeRun({ runId: this.runId })).closed) return;
      await this.catchUp();
      await this.pause(TURN_MS);
    }
  }

  get #names(): { runId: string; lineageId: string } {
    return { runId: this.runId, lineageId: this.#lineageId };
  }

  async #drain(options: { wouldIdle?: boolean; waitMs?: number }): Promise<string[]> {
    const boundary = `turn-${++this.#turn}`;
    const request = { runId: this.runId, targetLineageId: this.#lineageId, boundary, ...options };
    return (await this.#stage.client.notifications.drain(request)).notifications.map(orderIn);
  }

  async #record(eventType: string, fields: object): Promise<void> {
    const payloadJson = JSON.stringify({ ...fields, lineageId: this.#lineageId || undefined });
    await this.#stage.client.journal.append({ runId: this.runId, entries: [{ eventType, payloadJson }] });
  }
}

function orderIn({ item, payloadJson }: Notification): string {
  return item?.value.case === "message" ? item.value.value.body : payloadJson;
}
