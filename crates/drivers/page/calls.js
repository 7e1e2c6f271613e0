// What the driver calls. These scripts run in a world of their own, out of the page's reach.

/** @type {Record<string, (...parameters: never[]) => unknown>} */
const CALLS = {
  aim,
  aimThrough,
  chooseOption,
  expectPress,
  finishPress,
  focusOn,
  framePlacement,
  inspect,
  isAboutToChange,
  nextFrame,
  nextTask,
  readStorage,
  reveal,
  setPicker,
  snapshot,
  writeStorage,
};

Object.assign(globalThis, {
  proofrun: {
    elementOf,
    /** @param {string} name @param {never[]} parameters @returns {Promise<string>} */
    async call(name, parameters) {
      const result = (await CALLS[name]?.(...parameters)) ?? null;
      // Half of a surrogate pair is valid in a page and not in UTF-8. False and empty are defaults.
      return JSON.stringify(result, (key, value) =>
        typeof value === "string" ? value.toWellFormed() : key && value === false ? undefined : value,
      );
    },
  },
});
