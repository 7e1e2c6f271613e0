// Runs in the page's own world, and tells whether a short timer is still pending.
// A debounced field has sent no request yet, but its page is not settled.

(() => {
  const LONGEST_DELAY = 1000;
  // A timer that keeps setting the next one is a clock or a poll.
  const LONGEST_CHAIN = 3;

  /** @type {Set<number>} */
  const pending = new Set();
  let chain = 0;

  /** @type {(handler: (...parameters: unknown[]) => unknown, length: number, done: () => void) => (...parameters: unknown[]) => void} */
  const tracked = (handler, length, done) => (...parameters) => {
    done();
    chain = length;
    try {
      handler.apply(window, parameters);
    } finally {
      chain = 0;
    }
  };

  window.setTimeout = new Proxy(setTimeout, {
    apply(original, self, [handler, delay, ...rest]) {
      /** @type {number} */
      const id = Reflect.apply(original, self, [typeof handler === "function" ? tracked(handler, chain + 1, () => pending.delete(id)) : handler, delay, ...rest]);
      if (typeof handler === "function" && chain < LONGEST_CHAIN && !(delay > LONGEST_DELAY)) pending.add(id);
      return id;
    },
  });
  window.setInterval = new Proxy(setInterval, {
    apply: (original, self, [handler, ...rest]) => Reflect.apply(original, self, [typeof handler === "function" ? tracked(handler, LONGEST_CHAIN, () => {}) : handler, ...rest]),
  });
  window.clearTimeout = new Proxy(clearTimeout, {
    apply(original, self, [id]) {
      pending.delete(id);
      Reflect.apply(original, self, [id]);
    },
  });

  addEventListener("proofrun-timers", (event) => pending.size > 0 && event.preventDefault());
})();
