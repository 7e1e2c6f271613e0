// Runs in the page's own world, and tells whether a short timer is still pending.
// A debounced field has sent no request yet, but its page is not settled.

(() => {
  const IMMINENT = 100;
  const LONGEST_DELAY = 1500;
  const LONGEST_BACKOFF = 10_000;
  // A timer that keeps setting the next one is a clock or a poll.
  const LONGEST_CHAIN = 3;

  /** @type {Map<number, boolean>} Whether each is short. */
  const pending = new Map();
  /** @type {Set<number>} Those that may fire within a few frames, clocks included. */
  const imminent = new Set();
  let chain = 0;

  /** @type {(handler: (...parameters: unknown[]) => unknown, length: number, done: () => void) => (...parameters: unknown[]) => void} */
  const tracked =
    (handler, length, done) =>
    (...parameters) => {
      done();
      chain = length;
      try {
        handler.apply(window, parameters);
      } finally {
        chain = 0;
      }
    };

  /**
   * An interval is short until its first tick, since some debounces are intervals that tick once.
   * It is pending for as long as a chain would be.
   * @template {Function} T @param {T} set @param {boolean} repeats @returns {T}
   */
  const watchSetting = (set, repeats) =>
    new Proxy(set, {
      apply(original, self, [handler, delay, ...rest]) {
        if (typeof handler !== "function") return Reflect.apply(original, self, [handler, delay, ...rest]);
        let ticksLeft = repeats ? LONGEST_CHAIN : 1;
        const watched = tracked(handler, repeats ? LONGEST_CHAIN : chain + 1, () => {
          if (--ticksLeft > 0 && pending.has(id)) pending.set(id, false);
          else pending.delete(id);
          if (!repeats) imminent.delete(id);
        });
        /** @type {number} */
        const id = Reflect.apply(original, self, [watched, delay, ...rest]);
        if (chain < LONGEST_CHAIN && !(delay > LONGEST_BACKOFF)) pending.set(id, !(delay > LONGEST_DELAY));
        if (!(delay > IMMINENT)) imminent.add(id);
        return id;
      },
    });

  /** @template {Function} T @param {T} clear @returns {T} */
  const watchClearing = (clear) =>
    new Proxy(clear, {
      apply(original, self, [id]) {
        pending.delete(id);
        imminent.delete(id);
        Reflect.apply(original, self, [id]);
      },
    });

  window.setTimeout = watchSetting(setTimeout, false);
  window.setInterval = watchSetting(setInterval, true);
  window.clearTimeout = watchClearing(clearTimeout);
  window.clearInterval = watchClearing(clearInterval);

  addEventListener("proofrun-short-timers", (event) => pending.forEach((isShort) => isShort && event.preventDefault()));
  addEventListener("proofrun-imminent-timers", (event) => imminent.size > 0 && event.preventDefault());
  addEventListener("proofrun-timers", (event) => pending.size > 0 && event.preventDefault());
})();
