// Keeps the thread and the checks current. The form is outside them, so typing is never lost.

const PAUSE_MS = 700;

/**
 * The markup that each entry last had on the server. The page's own copy differs as soon as
 * the reader unfolds something.
 * @type {Map<string, string>}
 */
const served = new Map();

/**
 * Touches only the entries that changed, so selections and unfolded details survive in the rest.
 * @param {HTMLElement} timeline
 * @param {string} html
 */
function update(timeline, html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  const entries = Array.from(template.content.children);

  for (const shown of Array.from(timeline.children)) {
    if (!entries.some((entry) => entry.id === shown.id)) shown.remove();
  }
  entries.forEach((entry, position) => {
    if (served.get(entry.id) === entry.outerHTML) return;
    served.set(entry.id, entry.outerHTML);
    document.getElementById(entry.id)?.remove();
    timeline.insertBefore(entry, timeline.children.item(position));
  });
}

/**
 * @param {HTMLElement} timeline
 * @param {HTMLElement} stoppedNotice
 */
async function follow(timeline, stoppedNotice) {
  for (const entry of Array.from(timeline.children)) served.set(entry.id, entry.outerHTML);
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
    try {
      const reply = await fetch(timeline.dataset["source"] ?? "");
      if (reply.ok) update(timeline, await reply.text());
      stoppedNotice.hidden = true;
    } catch {
      stoppedNotice.hidden = false;
    }
  }
}

const timeline = document.getElementById("timeline");
const stoppedNotice = document.getElementById("stopped");
if (timeline && stoppedNotice) void follow(timeline, stoppedNotice);

export {};
