// Runs in the page's own world, and tells whether its scripts may do something by the next frame.
// Where they cannot, waiting for that frame would show nothing new.

(() => {
  let hasAsked = false;
  let isUnpredictable = false;

  /** @param {object | undefined} owner @param {string} name @param {() => void} hear */
  const watch = (owner, name, hear) => {
    const original = owner && Reflect.get(owner, name);
    if (!original) return;
    /** @type {ProxyHandler<() => unknown>} */
    const handler = { apply: (call, self, parameters) => (hear(), Reflect.apply(call, self, parameters)) };
    Reflect.set(owner, name, new Proxy(original, handler));
  };

  const ask = () => (hasAsked = true);
  for (const name of ["requestAnimationFrame", "requestIdleCallback"]) watch(window, name, ask);
  for (const name of ["postTask", "yield"]) watch(Reflect.get(window, "Scheduler")?.prototype, name, ask);
  watch(MessagePort.prototype, "postMessage", ask);
  for (const type of ["message", "scroll", "resize"]) addEventListener(type, ask, true);

  // Observers are called as a frame is drawn, and what is animated in a shadow root is not listed.
  const giveUp = () => (isUnpredictable = true);
  for (const { prototype } of [ResizeObserver, IntersectionObserver]) watch(prototype, "observe", giveUp);
  watch(Element.prototype, "attachShadow", giveUp);
  // These answer at any moment.
  watch(Worker.prototype, "postMessage", giveUp);
  watch(WebSocket.prototype, "send", giveUp);
  watch(IDBFactory.prototype, "open", giveUp);

  // Whoever is told so waits for a frame, by which time what was asked for has run.
  addEventListener("proofrun-calm", (event) => {
    if (!hasAsked && !isUnpredictable) event.preventDefault();
    hasAsked = false;
  });
})();
