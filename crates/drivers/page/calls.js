// What the driver calls. Where the browser allows it, these scripts run in a world of their own, out of the page's reach.

/** @type {Record<string, (...parameters: never[]) => unknown>} */
const CALLS = {
  aim,
  aimThrough,
  boxOf,
  catchUp,
  centreOf,
  hideCaret,
  chooseOption,
  clearSessionStorage: () => sessionStorage.clear(),
  conceal,
  dragByEvents,
  expectAnyPress,
  expectPress,
  finishPress,
  focusOn,
  frameAt,
  framePlacement,
  giveFile,
  insertText,
  inspect,
  isAboutToChange,
  lettering,
  looks,
  nextFrame,
  nextTask,
  ownOrigin: () => window.origin,
  readStorage,
  recentre,
  reveal,
  scrollOn,
  setPicker,
  snapshot,
  windowBox,
  writeStorage,
  writtenText,
};

/**
 * Half of a surrogate pair is valid in a page and not in UTF-8. False is every flag's default.
 * @param {unknown} result @returns {string}
 */
function toJson(result) {
  // A replacer function would take several times as long. Inside a string, every quote is escaped.
  return JSON.stringify(result)
    .replace(/,"\w+":false/g, "")
    .replace(/\\\\|\\ud[89a-f]../g, (escape) => (escape.length > 2 ? "\ufffd" : escape));
}

Object.assign(globalThis, {
  proofrun: {
    elementOf,
    startRecording,
    /** @param {string} name @param {never[]} parameters @returns {Promise<string>} */
    async call(name, parameters) {
      return toJson((await CALLS[name]?.(...parameters)) ?? null);
    },
  },
});
