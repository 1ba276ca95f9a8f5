/** All the chance in a simulation. It is a counter passed through MurmurHash3's finalizer, so any seed is a good one. */
export class Dice {
  #state;

  constructor(seed) {
    this.#state = mix(seed);
  }

  /** From 0 up to 1, like `Math.random`. */
  random = () => {
    this.#state = (this.#state + 0x9e3779b9) | 0;
    return (mix(this.#state) >>> 0) / 2 ** 32;
  };

  chance(probability) {
    return this.random() < probability;
  }

  /** Both ends included. */
  between(least, most) {
    return least + Math.floor(this.random() * (most - least + 1));
  }

  pick(choices) {
    return choices[this.between(0, choices.length - 1)];
  }
}

function mix(bits) {
  const once = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return twice ^ (twice >>> 16);
}
