import type { Fold } from "./fold.ts";

interface Slot {
  readonly fold: Fold;
  readonly bytes: number;
  index: number;
}

/**
 * Folds that are true to the journal as of some commit, bounded in bytes. It evicts at random: under LRU, a supervisor
 * that sweeps one run more than fits would miss every time.
 */
export class FoldCache {
  readonly #maxBytes: number;
  readonly #random: () => number;
  readonly #byRun = new Map<string, Slot>();
  readonly #slots: Slot[] = [];
  #bytes = 0;

  constructor(maxBytes: number, random: () => number) {
    this.#maxBytes = maxBytes;
    this.#random = random;
  }

  /** Hands the fold over. Whoever changes it puts it back only once the change is durable. */
  take(runId: string): Fold | undefined {
    const slot = this.#byRun.get(runId);
    if (!slot) return undefined;
    this.#byRun.delete(runId);
    this.#bytes -= slot.bytes;
    const last = this.#slots.pop() as Slot;
    if (last !== slot) {
      last.index = slot.index;
      this.#slots[slot.index] = last;
    }
    return slot.fold;
  }

  put(fold: Fold): void {
    const { bytes } = fold;
    while (this.#bytes + bytes > this.#maxBytes && this.#slots.length > 0) {
      const victim = this.#slots[Math.floor(this.#random() * this.#slots.length)] as Slot;
      this.take(victim.fold.state.runId);
    }
    const slot = { fold, bytes, index: this.#slots.length };
    this.#slots.push(slot);
    this.#byRun.set(fold.state.runId, slot);
    this.#bytes += bytes;
  }
}
