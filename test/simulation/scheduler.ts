/** Virtual time. All that happens in a simulation is an event here, and events run one at a time. */
export class Scheduler {
  nowMs = 0;
  steps = 0;
  /** Latest first. */
  #events = [];

  /** Events of one instant run in the order that they were asked for. Returns how to cancel. */
  after(delayMs, action) {
    const event = { atMs: this.nowMs + delayMs, action };
    const index = this.#events.findLastIndex(({ atMs }) => atMs > event.atMs) + 1;
    this.#events.splice(index, 0, event);
    return () => {
      const at = this.#events.lastIndexOf(event);
      if (at >= 0) this.#events.splice(at, 1);
    };
  }

  sleep(delayMs) {
    return new Promise((resolve) => this.after(delayMs, resolve));
  }

  /** Runs the next event, and every promise callback that follows from it. */
  step() {
    const { atMs, action } = this.#events.pop();
    this.nowMs = atMs;
    this.steps++;
    action();
    // A tick that is asked for from a promise callback waits until there are no more of those.
    return new Promise(process.nextTick);
  }
}
