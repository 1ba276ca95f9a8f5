import { createHash } from "node:crypto";

/** Seeded choices. Each name has its own series, so one actor's pace does not change what another does. */
export class Dice {
  #prefix;
  #throws = 0;

  constructor(seed, name) {
    this.#prefix = `${seed}:${name}:`;
  }

  /** A whole number from `least` to `most`. */
  between(least, most) {
    const digest = createHash("sha256")
      .update(`${this.#prefix}${this.#throws++}`)
      .digest();
    return least + (digest.readUInt32BE() % (most - least + 1));
  }

  oneIn(count) {
    return this.between(1, count) === 1;
  }

  pick(choices) {
    return choices[this.between(0, choices.length - 1)];
  }
}
