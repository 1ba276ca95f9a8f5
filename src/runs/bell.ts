import type { Clock } from "./clock.ts";

/** Wakes one waiter. A ring while nobody waits is kept, and many are one, so nothing is missed and nothing piles up. */
export class Bell {
  readonly #clock: Clock;
  #hasRung = false;
  #wake: (() => void) | undefined;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Whether the next ring is the one that ends a wait. */
  get isAwaited(): boolean {
    return this.#wake !== undefined && !this.#hasRung;
  }

  readonly ring = (): void => {
    this.#hasRung = true;
    this.#wake?.();
  };

  /** Resolves true if the bell rang, and false if the time ran out first. */
  async wait(limitMs: number): Promise<boolean> {
    if (!this.#hasRung) {
      let cancel = (): void => {};
      await new Promise<void>((wake) => {
        this.#wake = wake;
        cancel = this.#clock.after(limitMs, wake);
      });
      cancel();
      this.#wake = undefined;
    }
    const hasRung = this.#hasRung;
    this.#hasRung = false;
    return hasRung;
  }
}
