// What an open modal hides, whether or not it says that it is one.

/**
 * The topmost thing that covers the window and would take a click anywhere in it.
 * @returns {Element | undefined}
 */
function findCover() {
  const [x, y] = [innerWidth / 2, innerHeight / 2];
  /** @type {Set<Document | ShadowRoot>} */
  const roots = new Set([document]);
  // A dialog's backdrop may be in the shadow tree of whatever holds the middle or a corner.
  for (const element of [elementAt(x, y), elementAt(1, 1)].flatMap(lineage)) roots.add(rootOf(element));
  for (const root of [...roots].reverse()) {
    const cover = root
      .elementsFromPoint(x, y)
      .find((element) => element.matches("dialog:modal") || coversWindow(element));
    if (cover) return cover;
  }
  return [...document.querySelectorAll("dialog:modal")].at(-1);
}

/** @param {Element} element @returns {boolean} */
function coversWindow(element) {
  const { position } = getComputedStyle(element);
  if (position !== "fixed" && position !== "absolute") return false;
  const box = element.getBoundingClientRect();
  // The slack is for a scroll bar.
  return box.left <= 1 && box.top <= 1 && box.right >= innerWidth - 20 && box.bottom >= innerHeight - 20;
}

/**
 * Marks what is behind `cover`, and calls what is over it a dialog. An app that fills the window
 * has nothing behind it, and a wallpaper has everything over it, so neither is a modal.
 * @param {Seen} page @param {Element} cover @returns {void}
 */
function markModal(page, cover) {
  const ancestors = new Set(lineage(cover));
  const isNative = cover.matches("dialog:modal");
  /** @type {Seen[]} */
  const over = [];
  /** @type {Seen[]} */
  const behind = [];
  let hidesSomething = isNative;
  /** @type {(found: Seen) => boolean} */
  const hasText = (found) => found.lastRun > found.firstRun;
  // Some libraries switch the pointer off for the page behind, and then no hit test finds it.
  const isPageSwitchedOff = getComputedStyle(document.body ?? cover).pointerEvents === "none";
  /** @type {(found: Seen, parentIsBehind: boolean) => void} */
  const sort = (found, parentIsBehind) => {
    if (found.element === cover) return void over.push(found);
    const sharesLayer = parentIsBehind && found.style.position === "static" && found.style.zIndex === "auto";
    const order =
      isNative || sharesLayer ? "behind" : ancestors.has(found.element) ? undefined : paintOrder(found, cover);
    if (order === "over") return void over.push(found);
    if (!ancestors.has(found.element)) {
      behind.push(found);
      const isContent = found.children.length === 0 && (hasText(found) || CONTROL_ROLES.has(found.role));
      hidesSomething ||=
        isContent && (order === "behind" || isPageSwitchedOff || found.element.closest("[inert]") !== null);
    }
    for (const child of found.children) sort(child, order === "behind");
  };
  sort(page, false);
  if (!hidesSomething) return;
  for (const found of behind) found.behindModal = true;

  /** @type {(found: Seen) => boolean} */
  const holdsDialog = (found) => found.role === "dialog" || found.children.some(holdsDialog);
  if (over.some(holdsDialog) || [...ancestors].some((element) => roleOf(element) === "dialog")) return;
  /** @type {(found: Seen) => number} */
  const area = ({ box }) => (box.right - box.left) * (box.bottom - box.top);
  const panel = over.filter(hasText).sort((a, b) => area(b) - area(a))[0];
  if (panel && ["generic", "form", "region"].includes(panel.role)) panel.isOverBackdrop = true;
}

/**
 * @param {Seen} found @param {Element} cover
 * @returns {"over" | "behind" | undefined} Nothing where the element takes no clicks in the window.
 */
function paintOrder({ element, box }, cover) {
  const inWindow = intersect(box, windowBox());
  if (!hasArea(inWindow)) return undefined;
  const stack = rootOf(element).elementsFromPoint(
    (inWindow.left + inWindow.right) / 2,
    (inWindow.top + inWindow.bottom) / 2,
  );
  const own = stack.indexOf(element);
  if (own < 0) return undefined;
  // From outside its shadow tree, the cover shows as its host.
  const covers = [cover];
  for (let root = rootOf(cover); root instanceof ShadowRoot; root = rootOf(root.host)) covers.push(root.host);
  const its = stack.findIndex((other) => covers.includes(other));
  return its < 0 || own < its ? "over" : "behind";
}
