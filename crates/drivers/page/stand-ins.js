// Controls that are hidden or transparent, and count through what is drawn for them.

/**
 * What to point at in place of a control that cannot be hit itself.
 * @type {WeakMap<Element, Element>}
 */
const standIns = new WeakMap();

/**
 * Adds the unseen controls that have a stand-in to the tree of what is seen.
 * @param {Walk} walk @returns {void}
 */
function adoptRestyledControls(walk) {
  /** @type {Set<Element>} */
  const controls = new Set(walk.unseenControls.keys());
  for (const { element } of walk.seen.values()) {
    const control = element instanceof HTMLLabelElement && element.control;
    if (control && isOftenRestyled(control) && !walk.seen.has(control)) controls.add(control);
  }
  for (const control of controls) {
    const label = labelsOf(control)
      .map((found) => walk.seen.get(found))
      .find(Boolean);
    const neighbours = [control.nextElementSibling, control.previousElementSibling].flatMap(
      (found) => (found && walk.seen.get(found)) ?? [],
    );
    const widget = control instanceof HTMLSelectElement ? replacementOf(control, neighbours, walk) : undefined;
    if (widget) {
      widget.lentNames = namesOf(control, "combobox");
      continue;
    }
    // A form may keep an unseen twin of a control that it draws, only to submit its value.
    if (
      isTickBox(control) &&
      neighbours.some((found) => ["checkbox", "radio", "switch"].includes(found.role) && !isTickBox(found.element))
    )
      continue;
    const transparentBox = walk.unseenControls.get(control);
    // A field with a floating label may be transparent until it has the focus or a value.
    const isUnderLabel =
      transparentBox && label && isTextInput(control) && hasArea(intersect(label.box, transparentBox));
    const beneath =
      transparentBox && (drawnBeneath(control, transparentBox, walk) ?? (isUnderLabel ? label : undefined));
    const drawnBox =
      isTickBox(control) && control.checkVisibility() ? neighbours.find((found) => isTickSized(found)) : undefined;
    // A drawn slider keeps its input, squeezed to nothing, inside its thumb.
    const thumb =
      roleOf(control) === "slider" && control.checkVisibility()
        ? walk.seen.get(drawnParent(control) ?? control)
        : undefined;
    const standIn = beneath ?? thumb ?? (isOftenRestyled(control) ? (label ?? drawnBox) : undefined);
    if (!standIn) continue;
    standIns.set(control, (label && isOftenRestyled(control) ? label : standIn).element);
    const home = beneath ? walk.seen.get(drawnParent(control) ?? control) : undefined;
    insertInOrder(home ?? standIn, control, beneath ? transparentBox : standIn.box, walk);
  }
}

/**
 * The combobox that a library drew in place of a `<select>`. It takes over the select's names.
 * @param {Element} select @param {Seen[]} neighbours @param {Walk} walk @returns {Seen | undefined}
 */
function replacementOf(select, neighbours, walk) {
  /** @type {(found: Seen) => Seen | undefined} */
  const within = (found) =>
    found.role === "combobox" && found.element.localName !== "select"
      ? found
      : found.children.map(within).find(Boolean);
  const parent = walk.seen.get(drawnParent(select) ?? select);
  return parent?.role === "combobox" ? parent : neighbours.map(within).find(Boolean);
}

/**
 * What shows through a transparent input: a neighbour in the same place, or a parent that is
 * painted and not much larger.
 * @param {Element} control @param {Box} box @param {Walk} walk @returns {Seen | undefined}
 */
function drawnBeneath(control, box, walk) {
  const [parent, grandparent] = lineage(control)
    .slice(1)
    .flatMap((ancestor) => walk.seen.get(ancestor) ?? []);
  if (!parent) return undefined;
  const neighbour = parent.children.find(
    (found) => !found.collapsed && hasArea(intersect(found.box, box)) && !isTextInput(found.element),
  );
  if (neighbour) return isOftenRestyled(control) ? neighbour : parent;
  if (roleOf(control) === "combobox" && isTextInput(control)) return grandparent ?? parent;
  const fits =
    parent.box.right - parent.box.left <= 2 * (box.right - box.left) &&
    parent.box.bottom - parent.box.top <= 2 * (box.bottom - box.top);
  return fits && (parent.lastRun > parent.firstRun || isPainted(parent.element)) ? parent : undefined;
}

/** @param {Element} element @returns {boolean} */
function isPainted(element) {
  const style = getComputedStyle(element);
  const hasFace =
    !isClear(style.backgroundColor) ||
    style.backgroundImage !== "none" ||
    style.boxShadow !== "none" ||
    parseFloat(style.borderTopWidth) > 0;
  return hasFace || ["::before", "::after"].some((part) => getComputedStyle(element, part).content !== "none");
}

/** @param {Seen} found @returns {boolean} */
function isTickSized({ box, firstRun, lastRun, role }) {
  return firstRun === lastRun && role === "generic" && box.right - box.left <= 80 && box.bottom - box.top <= 48;
}

/** @param {Seen} parent @param {Element} control @param {Box} box @param {Walk} walk @returns {void} */
function insertInOrder(parent, control, box, walk) {
  const earlier = parent.children.filter(
    (child) => child.element.compareDocumentPosition(control) & Node.DOCUMENT_POSITION_FOLLOWING,
  );
  const run = earlier.at(-1)?.lastRun ?? parent.firstRun;
  const found = walk.record(control, getComputedStyle(control), box, run);
  found.lastRun = run;
  parent.children.splice(earlier.length, 0, found);
  walk.seen.set(control, found);
}

/**
 * Many dropdowns draw their choice beside a borderless input, which stays empty.
 * @param {Element} input @param {Walk} walk @returns {string | undefined}
 */
function drawnChoice(input, walk) {
  const WIDEST_BOX = 4;
  if (!(input instanceof HTMLInputElement) || input.value) return undefined;
  const [{ borderBottomWidth, color }, line] = [getComputedStyle(input), input.getBoundingClientRect()];
  const boxes = lineage(input)
    .slice(1, WIDEST_BOX)
    .filter((outer) => outer.querySelectorAll("input:not([type=hidden]), textarea").length === 1);
  const box =
    parseFloat(borderBottomWidth) === 0 ? boxes.flatMap((outer) => walk.seen.get(outer) ?? []).at(-1) : undefined;
  /** @type {(found: Seen) => string[]} */
  const textsIn = (found) => {
    const isPlaceholder = found.element.matches("[class*=placeholder i]") && found.style.color !== color;
    const isOnLine = found.box.top < line.bottom - 2 && found.box.bottom > line.top + 2;
    if (isPlaceholder || !isOnLine || ["button", "label", "listbox"].includes(found.role)) return [];
    const runs = walk.reading.runs.slice(found.firstRun, found.lastRun);
    return found.children.length > 0 ? found.children.flatMap(textsIn) : runs.map((run) => tidy(run.written));
  };
  return box && textsIn(box).join(", ");
}
