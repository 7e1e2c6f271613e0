// What an element is called, apart from the text that it shows.

const NAMED_BY_CONTENT = new Set([
  "button",
  "checkbox",
  "heading",
  "link",
  "menuitem",
  "option",
  "radio",
  "switch",
  "tab",
]);
const NAMED_BY_HEADING = new Set(["dialog", "form", "region"]);

/**
 * Asking each field for its labels searches the whole page each time, so they are listed once.
 * @type {Map<Document | ShadowRoot, Map<Element, HTMLLabelElement[]>>}
 */
const labelsByRoot = new Map();

/** @param {Element} element @returns {HTMLLabelElement[]} */
function labelsOf(element) {
  const root = rootOf(element);
  let byControl = labelsByRoot.get(root);
  if (!byControl) {
    byControl = new Map();
    for (const label of root.querySelectorAll("label")) {
      if (label.control) byControl.set(label.control, [...(byControl.get(label.control) ?? []), label]);
    }
    labelsByRoot.set(root, byControl);
  }
  return byControl.get(element) ?? [];
}

/** @param {Element} element @returns {Element[]} */
function labellersOf(element) {
  const ids = element.getAttribute("aria-labelledby")?.split(/\s+/) ?? [];
  return ids.flatMap((id) => rootOf(element).getElementById(id) ?? []);
}

/** @param {Element} element @param {string} role @returns {string[]} */
function namesOf(element, role) {
  const labellers = labellersOf(element).map(
    (labeller) => labeller.getAttribute("aria-label") || spokenText(labeller, element),
  );
  const names = [labellers.join(" "), element.getAttribute("aria-label"), element.getAttribute("title")];
  if (role !== "generic") {
    // A dropdown often lists its label and then its current choice.
    names.push(labellers[0] ?? null, ...labelsOf(element).map((label) => spokenText(label, element)));
    names.push(
      ...["placeholder", "aria-placeholder", "data-placeholder", "alt"].map((name) => element.getAttribute(name)),
    );
    if (NAMED_BY_CONTENT.has(role)) names.push(spokenText(element, null).trim() || generatedText(element));
    // A code editor goes by the names of its input, and of the text area that it replaces.
    const keyboard = role === "textbox" ? keyboardOf(element) : null;
    const replaced =
      keyboard && element.previousElementSibling instanceof HTMLTextAreaElement ? [element.previousElementSibling] : [];
    for (const part of keyboard ? [...replaced, keyboard] : []) names.push(...namesOf(part, "textbox"));
    const caption = captionOf(element, role);
    if (caption) names.push(spokenText(caption, null));
  }
  return [...new Set(names.map((name) => tidy(name ?? "")).filter(Boolean))];
}

/** @param {Element} element @param {string} role @returns {Element | null} */
function captionOf(element, role) {
  if (NAMED_BY_HEADING.has(role)) {
    const heading = [...element.querySelectorAll("h1, h2, h3, h4, h5, h6, [role=heading]")].find((found) =>
      found.checkVisibility(),
    );
    // The heading of an inner section does not name the outer one.
    const owner = heading?.closest("section, article, aside, dialog, [role=region], [role=dialog]");
    if (heading && (role === "dialog" || !owner || owner.contains(element))) return heading;
  }
  const hasCaption = ["table", "fieldset", "details", "svg"].includes(element.localName);
  return hasCaption ? element.querySelector(":scope > :is(caption, legend, summary, title)") : null;
}

/**
 * An element's content as a screen reader would say it.
 * @param {Element} element
 * @param {Element | null} control The control that is being named, which is no part of its name.
 * @returns {string}
 */
function spokenText(element, control) {
  if (element instanceof HTMLInputElement) return buttonCaption(element);
  let text = "";
  for (const child of drawnChildren(element)) {
    if (child instanceof Text) text += child.data;
    if (
      !(child instanceof Element) ||
      child === control ||
      child.matches("select, textarea, input, style, script, desc, [aria-hidden=true]")
    )
      continue;
    const style = getComputedStyle(child);
    const { display, visibility } = style;
    if ((display === "none" && child.localName !== "title") || visibility !== "visible" || isTransparent(style))
      continue;
    const stated = child.getAttribute("aria-label") ?? child.getAttribute("alt");
    const own = stated ?? (spokenText(child, control) || (child.getAttribute("title") ?? ""));
    const runsOn =
      stated === null &&
      !isIconFont(style) &&
      child.localName !== "br" &&
      (display === "inline" || display === "contents");
    text += runsOn ? own : ` ${own} `;
  }
  return text;
}

/** @param {HTMLInputElement} input @returns {string} */
function buttonCaption(input) {
  if (input.type === "submit" || input.type === "reset")
    return input.getAttribute("value") ?? (input.type === "submit" ? "Submit" : "Reset");
  return input.type === "button" ? input.value : "";
}

/**
 * Text that a style sheet puts into an otherwise empty control, such as `×`.
 * @param {Element} element @returns {string}
 */
function generatedText(element) {
  const contents = ["::before", "::after"].map(
    (part) => /^"(.*)"$/.exec(getComputedStyle(element, part).content)?.[1] ?? "",
  );
  // Icon fonts draw private characters, which nobody can type.
  return contents.join("").replace(/\p{Co}/gu, "");
}

/**
 * A few words by which a person can find an element that is in the way.
 * @param {Element} element @returns {string}
 */
function describe(element) {
  /** @type {(candidate: Element) => string} */
  const words = (candidate) =>
    tidy(candidate.getAttribute("aria-label") ?? (candidate instanceof HTMLElement ? candidate.innerText : ""));
  const tag = element.localName;
  const id = element.getAttribute("id");
  const selector = id ? `${tag}#${id}` : [tag, ...[...element.classList].slice(0, 2)].join(".");
  const text = words(element);
  return text
    ? `"${text.length > 80 ? `${text.slice(0, 80)}…` : text}" (${selector})`
    : `an element with no text (${selector})`;
}
