// Filters, the copy buttons and links to steps. The page can be read without any of it.

const words = /** @type {HTMLInputElement | null} */ (document.querySelector("#words"));
const verdict = /** @type {HTMLSelectElement | null} */ (document.querySelector("#verdict"));

const scenarios = [.../** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(".scenario"))].map((card) => {
  const parts = card.querySelectorAll(":scope > summary, .cause, .clues");
  return { card, text: Array.from(parts, (part) => part.textContent.toLowerCase()).join(" ") };
});

/** @type {Element | undefined} Kept in view while pictures above it load, until the reader takes over. */
let linked;

/** @returns {void} */
function filter() {
  const wanted = words?.value.toLowerCase().split(/\s+/) ?? [];
  let count = 0;
  for (const { card, text } of scenarios) {
    const hasVerdict = !verdict?.value || card.dataset.verdict === verdict.value;
    card.hidden = !(hasVerdict && wanted.every((word) => text.includes(word)));
    count += Number(!card.hidden);
  }
  const note = count === scenarios.length ? "" : `${count} of ${scenarios.length} shown`;
  document.querySelector("#shown")?.replaceChildren(note);
}

/** @returns {void} */
function followLink() {
  const target = document.getElementById(location.hash.slice(1));
  if (!target) return;
  if (target.closest("[hidden]") && words && verdict) {
    words.value = verdict.value = "";
    filter();
  }
  for (let outer = target.closest("details"); outer; outer = outer.parentElement?.closest("details") ?? null)
    outer.open = true;
  linked = target;
  target.scrollIntoView();
  target.querySelector("summary")?.focus({ preventScroll: true });
}

/** @param {HTMLButtonElement} button @returns {Promise<void>} */
async function copyCommand(button) {
  const command = button.previousElementSibling;
  if (!command) return;
  // Plain HTTP has no clipboard, so the command is selected in any case.
  getSelection()?.selectAllChildren(command);
  button.textContent = await Promise.resolve()
    .then(() => navigator.clipboard.writeText(command.textContent))
    .then(
      () => "Copied",
      () => "Selected",
    );
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

addEventListener("input", filter);
addEventListener("pageshow", filter);
addEventListener("hashchange", followLink);
addEventListener("click", ({ target }) => {
  if (target instanceof HTMLButtonElement) copyCommand(target);
  // A link to where the address already points changes no hash.
  if (target instanceof HTMLAnchorElement && target.href === location.href) followLink();
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || !words || event.target === words || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  words.focus();
});
for (const type of ["keydown", "pointerdown", "wheel"]) addEventListener(type, () => (linked = undefined));
new ResizeObserver(() => linked?.scrollIntoView()).observe(document.body);
followLink();

export {};
